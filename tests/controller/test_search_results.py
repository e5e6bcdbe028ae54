"""The files that a search leaves, and its closing words."""

import itertools
import json

import pytest
import yaml

from plugins.plugin_utils.search import records
from plugins.plugin_utils.search.results import write_results
from plugins.plugin_utils.search.space import variables_of, with_candidate
from tests.unit.conftest import node, prepared_node
from tests.unit.node_steps import plan

from .fake_fleet import FakeFleet
from .searched import search, space_of, won_by

__all__ = ["node", "prepared_node"]
SEARCH = {"thp": ["never"], "swappiness": [30], "smt": [False]}
PASSWORD = "hunter2"


def written_for(directory, finished):
    text = write_results(str(directory), finished)
    folder = directory / "search"
    return text, json.loads((folder / "result.json").read_text()), (folder / "policy.yml").read_text()


def test_a_winner_is_given_with_its_gain_and_the_command_to_roll_it_out(node, tmp_path):
    def benchmark(changes):
        return (records.CRASHED, "exit 1") if "smt" in changes else (110 if "thp" in changes else 100, 300)

    finished = search(space_of(node, SEARCH), benchmark, budget=24)
    text, result, policy = written_for(tmp_path / "my reports", finished)
    assert (result["format"], result["policy"], result["reboots"]) == (1, {"thp": "never"}, finished.reboots)
    assert 0.08 < result["gain_low"] < result["gain"] < result["gain_high"] < 0.12
    assert (result["runs"], result["meter"], result["finalist"]["energy"]) == (len(finished.runs), None, None)
    assert [each["setting"] for each in result["effects"] if each["gain"] is None] == ["smt"]
    assert yaml.safe_load(policy) == {"node_tuning_thp": "never"}
    assert "A search for speed" in policy
    assert "2 x Xeon Gold 6248" in policy
    assert f"speed by {result['gain']:+.1%} (95% interval {result['gain_low']:+.1%} to" in text
    assert "\n  thp=never (today always)\n" in text
    assert "none is estimated" in text
    assert f"hpc.node_tuning.rollout -e '@{tmp_path}/my reports/search/policy.yml'" in text


def test_a_finalist_that_fails_in_its_fresh_runs_is_named(node, tmp_path):
    calls = itertools.count()

    def benchmark(changes):
        is_late = next(calls) >= 18
        return (records.CRASHED, "exit 1") if changes and is_late else (110 if changes else 100, 300)

    finished = search(space_of(node, {"thp": "never"}), benchmark, budget=24)
    text, result, _ = written_for(tmp_path, finished)
    crashes = sum(run.outcome == records.CRASHED for run in finished.runs)
    assert (result["policy"], "Nothing beats today's policy." in text) == ({}, True)
    assert f"The best candidate was thp=never. It is not proposed, since {crashes} of its" in text


def test_the_least_energy_is_told_as_less_energy(node, tmp_path):
    def benchmark(changes):
        return (98, 245) if "thp" in changes else (100, 300)

    finished = search(space_of(node, SEARCH), benchmark, meter="RAPL", goal=records.LEAST_ENERGY, speed_loss=0.05)
    text, result, _ = written_for(tmp_path, finished)
    assert (result["gain"], result["finalist"]["speed"]) == pytest.approx((1 / 6, -0.02), abs=0.01)
    assert f"the energy for the same work by {-result['gain']:+.1%}" in text
    assert "It changes speed by -" in text
    assert "Energy was read from RAPL." in text


@pytest.mark.parametrize(
    ("result", "stopped", "words"),
    [
        ((100, 300), None, "Nothing beats today's policy.\n"),
        ((100, 300), "it was told to", "The search ended early: it was told to.\nNothing beats today's policy so far"),
        ((records.CRASHED, "exit 1"), None, "No run of the benchmark gave a score"),
    ],
)
def test_without_a_winner_the_policy_is_empty_also_after_an_earlier_search(node, tmp_path, result, stopped, words):
    made = space_of(node, SEARCH)
    written_for(tmp_path, won_by(made, (1, 0, 0)))
    text, result, policy = written_for(tmp_path, search(made, lambda _: result, budget=16)._replace(stopped=stopped))
    assert [result[key] for key in ("policy", "gain", "gain_low", "gain_high")] == [{}, 0, 0, 0]
    assert (text.startswith(words), "rollout" in text, yaml.safe_load(policy)) == (True, False, {})


def test_a_finalist_that_did_not_win_is_named_and_not_proposed(node, tmp_path):
    finished = won_by(space_of(node, SEARCH), (1, 0, 0))
    answer = finished.answer._replace(winner=(0, 0, 0), gain=records.Estimate(0.01, -0.0004, 0.02))
    text, result, _ = written_for(tmp_path, finished._replace(answer=answer))
    assert "The best candidate was thp=never." in text
    assert "-0.04% to +2.0%), and that shows no gain." in text
    assert (result["policy"], result["finalist"]["policy"]) == ({}, {"thp": "never"})


def test_a_winner_is_offered_as_a_preset_only_if_it_can_be_one(node, tmp_path):
    made = space_of(node, {**SEARCH, "sysctl": {"vm.stat_interval": 5}})
    policy = written_for(tmp_path, won_by(made, (1, 1, 0, 0)))[2]
    offered = yaml.safe_load(policy[policy.index("# node_tuning_presets") :].replace("# ", ""))["node_tuning_presets"]
    assert offered == {"best_speed": {"thp": "never", "swappiness": 30}}
    for winner in ((1, 0, 1, 0), (1, 0, 0, 1)):
        assert "preset" not in written_for(tmp_path, won_by(made, winner))[2]


def test_ansible_makes_exactly_the_winner_of_policy_yml(node, tmp_path):
    """Against a hardware rule, a sysctl for the same file, and values that Jinja or YAML could take for their own."""
    for name in ("core_pattern", "domainname"):
        node.machine.write(f"/proc/sys/kernel/{name}", "none")
    rule = {"name": "ours", "match": {"vendor": ["intel", "amd"]}, "set": {"thp": "madvise", "zone_reclaim": True}}
    today = {
        "bmc_password": PASSWORD,
        "hardware": [{"match": {"vendor": "0x48"}, "set": {"thp": "always"}}, rule],
        "sysctl": {"vm.swappiness": 20, "vm.stat_interval": 5},
        "kernel_args": ["audit=0"],
    }
    texts = {"kernel.core_pattern": "{{ 6 * 7 }} {% x #: '\"", "kernel.domainname": "off"}
    tried = {"thp": "never", "swappiness": 30, "kernel_args": "skew_tick=1", "sysctl": [texts]}
    made, winner = space_of(node, tried, **today), (1, 1, 1, 1)
    policy = written_for(tmp_path, won_by(made, winner, today, hardware="a\nnode_tuning_smt: false"))[2]
    fleet = FakeFleet(tmp_path, {"n1": node}, scheduler="none", **today)
    given = ["-e", f"@{tmp_path}/search/policy.yml"]
    status, output = fleet.run("playbooks/plan.yml", *given)
    assert status == 0, output[-3000:]
    got = json.loads((fleet.reports / "n1.json").read_text())["plan"]
    assert got["settings"] == plan(node, with_candidate(today, variables_of(made, winner)))["settings"]
    wanted = {"thp": "never", "vm.swappiness": "30", "vm.stat_interval": "5", "vm.zone_reclaim_mode": "1", **texts}
    assert {each["name"]: each["wanted"] for each in got["settings"]}.items() >= wanted.items()
    assert (got["kernel_args"], got["hardware_rule"]) == (["audit=0", "skew_tick=1"], "ours")
    assert "thp: always" in policy
    assert not [path for path in (tmp_path / "search").iterdir() if PASSWORD in path.read_text()]


def rules_with_a_secret(holder):
    ours = {"name": "{{ ours", "match": {"vendor": ["intel", "amd"]}, "set": {"thp": "madvise"}}
    return {"hardware": [{"match": {"vendor": "0x48"}, "set": holder}, ours]}


@pytest.mark.parametrize(
    "holder",
    [
        {"node_tuning_health_command": f"check --token {PASSWORD}"},
        {"bios": {"version": "2.1", "command": f"flash --password {PASSWORD}"}},
        {"scheduler_node": PASSWORD},
    ],
    ids=str,
)
def test_rules_with_a_command_or_a_nodes_own_text_are_not_copied(node, tmp_path, holder):
    today = rules_with_a_secret(holder)
    text = written_for(tmp_path, won_by(space_of(node, SEARCH, **today), (1, 0, 0), today))[0]
    assert not [path for path in (tmp_path / "search").iterdir() if PASSWORD in path.read_text()]
    assert ("into hardware rule number 2" in text, "-e @" in text) == (True, False)


def test_a_policy_yml_that_a_rule_would_override_stops_the_playbook(node, tmp_path):
    today = rules_with_a_secret({"health_command": "check"})
    written_for(tmp_path, won_by(space_of(node, SEARCH, **today), (1, 0, 0), today))
    fleet = FakeFleet(tmp_path, {"n1": node}, scheduler="none")
    status, output = fleet.run("playbooks/plan.yml", "-e", f"@{tmp_path}/search/policy.yml")
    assert (status != 0, "into hardware rule number 2" in output) == (True, True), output[-3000:]


def test_a_meter_that_gave_no_figure_is_not_said_to_have_been_read(node, tmp_path):
    text = written_for(tmp_path, won_by(space_of(node, SEARCH), (1, 0, 0), meter="bmc:PowerWatts"))[0]
    assert ("Energy was read" in text, "bmc:PowerWatts gave no figure" in text) == (False, True)


def test_ansible_takes_a_policy_yml_that_changes_nothing(node, tmp_path):
    written_for(tmp_path, won_by(space_of(node, SEARCH), (0, 0, 0)))
    fleet = FakeFleet(tmp_path, {"n1": node}, scheduler="none")
    assert fleet.run("playbooks/plan.yml", "-e", f"@{tmp_path}/search/policy.yml")[0] == 0
    assert json.loads((fleet.reports / "n1.json").read_text())["plan"]["settings"] == plan(node, {})["settings"]

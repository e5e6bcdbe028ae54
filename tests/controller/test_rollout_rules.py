"""A rollout's variables as people type them, its caps, what stops it, its windows and its ledger."""

import datetime
import math

import pytest

from bench import gate_rates
from plugins.module_utils.common import TuningError
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils.rollout.classes import by_class, reason_to_stop
from plugins.plugin_utils.rollout.history import History
from plugins.plugin_utils.rollout.ledger import Ledger
from plugins.plugin_utils.rollout.limits import Caps, Room, agreed_rules, require_groups
from plugins.plugin_utils.rollout.times import Calendar


def rules(**variables):
    return agreed_rules({"n0": resolve(variables).values})


def fleet(count, classes=1):
    entry = {"state": "not reached", "detail": "", "is_out": False, "groups": [], "tolerance": 0.05}
    return {f"n{number}": {**entry, "hardware": number % classes} for number in range(count)}


def stop(nodes, **variables):
    found = reason_to_stop(nodes, by_class(nodes, rules(**variables)), rules(**variables))
    return found and found.reason


def measured(nodes, *shifts, **more):
    for node, shift in zip([node for node in nodes.values() if "shifts" not in node], shifts, strict=False):
        node.update({"state": "done", "has_passed": True, "is_canary": False, "shifts": {"m": [shift, 0.05]}, **more})
    return nodes


def test_an_earlier_failure_is_a_canarys_until_a_node_of_its_class_has_passed():
    nodes = fleet(4, classes=2)
    nodes["n0"]["state"], nodes["n1"]["state"] = "failed", "complies"
    assert stop(nodes, failure_budget=2).startswith("the canary n0 failed")
    nodes["n2"]["state"] = "complies"
    assert stop(nodes, failure_budget=2) is None


def test_one_budget_counts_failed_lost_and_rolled_back_nodes():
    nodes = fleet(100)
    for host, state in zip(nodes, ["done", "failed", "deferred", "already down", "lost", "blocked"], strict=False):
        nodes[host]["state"] = state
    assert stop(nodes, failure_budget="2%") is None
    nodes["n50"]["state"] = "rolled back"
    assert stop(nodes, failure_budget="2%").startswith("3 failed, lost or rolled back")


@pytest.mark.parametrize("news", [{"state": "rolling back", "is_canary": True}, {"state": "scheduler silent"}])
def test_a_canary_or_the_scheduler_stops_it_whatever_the_budget(news):
    nodes = fleet(10)
    nodes["n0"].update(news)
    assert "n0" in stop(nodes, failure_budget="100%")


def test_one_odd_node_does_not_stop_it_and_a_second_does():
    slower = {"state": "rolled back", "has_passed": False, "is_slower": True}
    nodes = measured(measured(fleet(50), 0.01, -0.02, 0), -0.6, **slower)
    assert stop(nodes) is None
    assert stop(measured(nodes, -0.6, **slower)).startswith("1 failed, lost or rolled back")


def test_a_small_loss_on_every_node_stops_it_unless_the_site_accepts_that():
    assert stop(measured(fleet(50), *[-0.08] * 3)) is None
    nodes = measured(fleet(50), *[-0.08] * 12)
    assert stop(nodes).startswith("m is 8.0% worse on average over 12 nodes, past the tolerance of 5.0%")
    assert stop({host: {**node, "tolerance": None} for host, node in nodes.items()}) is None


def test_a_doubtful_canary_is_followed_by_another():
    proven = [
        by_class(measured(fleet(9), *shifts), rules())[0].is_proven for shifts in ([0], [-0.1], [-0.1, -0.02, -0.05])
    ]
    assert proven == [True, False, True]


@pytest.mark.parametrize("metrics", [2, 12])
def test_g4_g5_the_rates_of_whole_rollouts_in_a_small_sample(metrics):
    harmless, large, small, _tolerated = gate_rates.CASES
    # As many as the benchmark draws: fewer cannot tell a rate of 97% from one below the target.
    assert gate_rates.share_of(harmless, metrics, 200, nodes=100) >= 0.95
    assert gate_rates.share_of(large, metrics, 100, nodes=100) >= 0.99
    assert gate_rates.share_of(small, metrics, 20, nodes=200) >= 0.95


def test_caps_follow_slurms_partitions_and_features_which_a_bare_wildcard_leaves_alone():
    nodes = fleet(8)
    for number, node in enumerate(nodes.values()):
        node["groups"] = [f"rack{number // 4}", f"partition:{'gpu' if number % 2 else 'cpu'}", "feature:ib"]
    caps = Caps(nodes, nodes, rules(max_out=8, max_out_by_group={"*": 3, "partition:g*": "25%", "feature:ib": 5}))
    assert {(cap.group, cap.most) for cap in caps.of["n1"]} == {
        *(("", 8), ("rack0", 3), ("partition:gpu", 1), ("feature:ib", 5))
    }
    nodes["n1"]["is_out"] = True
    room = Room(caps, nodes)
    assert (str(room.in_the_way("n5")), room.admits("n2")) == ("the cap of 1 out of service in partition:gpu", True)


def test_two_values_of_a_fleet_wide_variable_are_refused():
    with pytest.raises(TuningError, match="node_tuning_max_out is 5 for n0 and 9 for other"):
        agreed_rules({"n0": resolve({"max_out": 5}).values, "other": resolve({"max_out": 9}).values})


def test_a_misspelt_group_is_refused_and_so_is_a_partition_unless_the_run_is_limited():
    with pytest.raises(TuningError, match=r"rakc\*.*no group"):
        require_groups(["rack*", "rakc*"], ["all", "rack1"], has_every_partition=False)
    require_groups(["partition:gpu"], ["gpu"], has_every_partition=False)
    with pytest.raises(TuningError, match="Slurm has it on none"):
        require_groups(["partition:gpu"], ["gpu"], has_every_partition=True)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("max_out", " 10 % ", "10%"),
        ("max_out", "25", 25),
        ("failure_budget", "0.5%", "0.5%"),
        ("drain_timeout", "48H", 172800),
        ("drain_timeout", "30 min", 1800),
        ("drain_timeout", 0, 0),
        ("drain_method", "Reservation", "reservation"),
    ],
)
def test_values_as_people_type_them(name, typed, value):
    assert resolve({name: typed}).values[name] == value


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        *(("max_out", typed) for typed in (0, "0%", "101%", -1, 0.1, True)),
        *(("drain_timeout", typed) for typed in ("1-00:00:00", "91d", "1.5h")),
        *(("reboot_windows", typed) for typed in ("8-17", "Mon 25:00-26:00", "weekdays", "08:00-08:00", 480, "UTC")),
        *(("reboot_windows", typed) for typed in ("2027-02-30", "Mon 08:00-17:00 CET", ["Mon"] * 101)),
        ("max_out_by_group", ["rack1"]),
        ("scheduler_node", "n[1-2000]"),
        ("slurm_feature", "a,b"),
    ],
)
def test_and_those_that_are_refused(name, typed):
    with pytest.raises(TuningError, match=f"node_tuning_{name} = "):
        resolve({name: typed})


def at(text):
    return datetime.datetime.fromisoformat(f"2027-{text}+00:00").timestamp()


@pytest.mark.parametrize(
    ("typed", "now", "start"),
    [
        # The 8th of January is a Friday.
        ("Mon-Fri 08:00-17:00 UTC", "01-08 12:00", "01-08 12:00"),
        ("Mon-Fri 08:00-17:00 UTC", "01-08 16:58", "01-11 08:00"),
        (" monday \u2013 FRIDAY  8:00 - 17:00 UTC", "01-09 12:00", "01-11 08:00"),
        ("Tues, Thu 22:00-06:00 UTC", "01-08 05:00", "01-08 05:00"),
        ("Sat-Mon UTC", "01-09 23:59", "01-09 23:59"),
        ("Sat UTC; Fri 20:00-24:00 UTC", "01-08 23:58", "01-08 23:58"),
        (["08:00-17:00 Europe/Berlin"], "03-27 17:00", "03-28 06:00"),
        ("2027-06-01 08:00-17:00 America/New_York", "01-08 12:00", "06-01 12:00"),
        ("2027-01-07 UTC", "01-08 12:00", None),
    ],
)
def test_windows(typed, now, start):
    calendar = Calendar(resolve({"reboot_windows": typed}).values["reboot_windows"])
    assert calendar.next_start(at(now)) == (at(start) if start else math.inf)


def test_hours_of_work_are_spread_over_the_windows_and_an_unknown_zone_is_named():
    calendar = Calendar(["Mon-Fri 08:00-17:00 UTC"])
    assert calendar.after_open_seconds(at("01-08 15:00"), 12 * 3600) == at("01-12 09:00")
    with pytest.raises(TuningError, match=r"Europe/Berlni.*no such time zone"):
        Calendar(["Mon Europe/Berlni"])


FIRST = {"state": "draining", "is_out": False, "hardware": ""}


@pytest.mark.parametrize("torn", ['["n1", {"state": "do', "[", "\0\0\0"])
def test_a_torn_line_in_the_ledger_costs_neither_the_entries_before_it_nor_the_next(tmp_path, torn):
    book = Ledger(tmp_path / "nodes.jsonl")
    book.replace({"n1": FIRST})
    with book.path.open("a") as stream:
        stream.write(torn)
    assert book.load()["n1"].items() >= FIRST.items()
    book.append({"n1": {"is_out": True}})
    assert book.load()["n1"].items() >= {**FIRST, "is_out": True}.items()


def test_a_later_releases_ledger_is_refused(tmp_path):
    (tmp_path / "nodes.jsonl").write_text('{"format": 2}\n')
    with pytest.raises(TuningError, match="this release reads format 1"):
        Ledger(tmp_path / "nodes.jsonl").load()


def test_a_long_history_keeps_its_early_days(tmp_path):
    history = History(tmp_path)
    for minute in range(1300):
        history.add("one", [minute * 60, minute], None, None, is_new=True)
    minutes = [count for _at, count in history.read()["samples"]]
    assert (len(minutes) <= 600, minutes[0], minutes[-1], sum(each < 300 for each in minutes) > 50) == (
        True,
        0,
        1299,
        True,
    )
    history.add("another", [0, 7], None, None, is_new=True)
    assert history.read()["samples"] == [[0, 7]]

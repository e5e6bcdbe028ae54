"""Which diagnosed nodes are slow, what sets them apart, and what the summary says of it."""

import json
import os
import random
import re

import pytest

from plugins.module_utils.values.diagnosis import WATCHED
from plugins.plugin_utils.diagnosis import page, phrases
from plugins.plugin_utils.diagnosis.findings import examine
from plugins.plugin_utils.diagnosis.summary import summarise
from plugins.plugin_utils.fleet import page as fleet_page

from . import synthetic_fleet
from .synthetic_diagnoses import BACKUP, RUN, THROTTLED, TICK, VMSTAT, Source, diagnosis, save

OTHER = synthetic_fleet.Kind("Other")
LONG_AGO = {"run": "an earlier run", "read_at": "2020-01-01T00:00:00Z"}


def save_healthy(directory, numbers, **changes):
    for number in numbers:
        save(directory, f"n{number}", diagnosis(TICK, VMSTAT), **changes)


def slow_in(directory):
    return sorted(node.name for node in examine(directory, RUN, []).slow)


def summary_of(directory, *hosts):
    return summarise(examine(directory, RUN, hosts))


@pytest.mark.parametrize(("nodes", "scatter"), [(2, 0.2), (4, 0.2), (10, 0.3), (40, 0.3), (400, 0.6)])
@pytest.mark.parametrize("seed", range(3))
def test_ordinary_scatter_makes_no_node_slow(tmp_path, nodes, scatter, seed):
    chance = random.Random(seed)
    for number in range(nodes):
        found = diagnosis(TICK, VMSTAT, cpus=range(2), scale=chance.lognormvariate(0, scatter))
        save(tmp_path, f"n{number}", found)
    assert summary_of(tmp_path).endswith(f"Slow: none of {nodes} compared")


def test_many_times_nearly_nothing_is_not_slow(tmp_path):
    for number, share in enumerate((0, 0, 0.000001, 0.00005)):
        save(tmp_path, f"n{number}", diagnosis(TICK._replace(share=share)))
    assert slow_in(tmp_path) == []


def test_a_watched_node_is_not_slow_for_the_tick_that_its_idle_peer_lacks(tmp_path):
    save(tmp_path, "idle", diagnosis(mode=WATCHED))
    save(tmp_path, "busy", diagnosis(TICK, mode=WATCHED))
    save(tmp_path, "disturbed", diagnosis(TICK, BACKUP, mode=WATCHED))
    assert slow_in(tmp_path) == ["disturbed"]


def test_a_slow_node_is_named_with_only_the_causes_that_its_peers_lack_or_have_far_less_of(tmp_path):
    save_healthy(tmp_path, range(1, 6))
    save(tmp_path, "n6", diagnosis(TICK, VMSTAT._replace(share=0.02), BACKUP, Source("ipi", "rare", 0.000001)))
    assert summary_of(tmp_path).split("Slow: ")[1].splitlines() == [
        "1 node",
        "  n6: It lost 9.7% of the CPU time, and a typical fast peer 0.22%.",
        "    Processes: rsync (backup.service): 7.5% (fast peers: none)",
        "    Kernel workers: vmstat_update: 2.0% (fast peers: 0.020% on 5 of 5)",
    ]


def test_where_most_nodes_are_slow_the_healthy_one_is_not_blamed(tmp_path):
    save_healthy(tmp_path, [4])
    for number in (1, 2, 3):
        save(tmp_path, f"n{number}", diagnosis(TICK, count=90, stolen_us=4_000_000, longest_us=900, smi_count=90))
    (group,) = examine(tmp_path, RUN, []).slow_groups
    (excess,) = group.found.excesses
    assert (phrases.names(group.found.nodes), excess.slow.cause.kind) == ("n[1-3]", "unexplained")
    assert "90 system management interrupts" in excess.slow.cause.detail


def test_one_taken_cpu_of_many_makes_a_node_slow(tmp_path):
    for name, more in {"n1": [], "n2": [], "n3": [BACKUP._replace(cpus=(70,))]}.items():
        save(tmp_path, name, diagnosis(TICK, *more, cpus=range(128)))
    assert "n3: It lost 30% of one CPU's time, and a typical fast peer 0.20%." in summary_of(tmp_path)


def test_a_slowdown_makes_a_node_slow_unless_every_peer_has_it(tmp_path):
    save(tmp_path, "n1", diagnosis(TICK, THROTTLED))
    save(tmp_path, "n2", diagnosis(TICK, THROTTLED))
    assert slow_in(tmp_path) == []
    assert "Slowdowns:\n  Throttling: thermal throttling, on n[1-2]" in summary_of(tmp_path)
    save_healthy(tmp_path, [3])
    assert "n[1-2]: They have a slowdown that peers lack." in summary_of(tmp_path)


def test_peers_that_are_all_slow_in_their_own_ways_are_named_with_their_slowdowns(tmp_path):
    save(tmp_path, "n1", diagnosis(TICK, THROTTLED))
    save(tmp_path, "n2", diagnosis(TICK, Source("swap", "swapped memory")))
    said = summary_of(tmp_path)
    assert ("Slow: 2 nodes" in said, "No fast peer" in said) == (True, True)
    assert said.endswith("Swapped memory: swapped memory: present (fast peers: not known)")


@pytest.mark.parametrize(
    ("mode", "changes"), [("probed", {"kind": OTHER}), ("probed", {"asked_cpus": "2-3"}), (WATCHED, {})]
)
def test_only_nodes_of_one_class_that_were_traced_alike_are_peers(tmp_path, mode, changes):
    save_healthy(tmp_path, (1, 2))
    save(tmp_path, "n3", diagnosis(TICK, BACKUP, mode=mode), **changes)
    found = examine(tmp_path, RUN, [])
    assert (found.slow, [node.name for node in found.without_peers]) == (set(), ["n3"])


def save_report(directory, name, kind=synthetic_fleet.SMALL, speed=1, bios="1.0"):
    report = synthetic_fleet.measured_node(kind, speed=speed)
    report["facts"]["dmi"]["bios_version"] = bios
    synthetic_fleet.save(directory, name, report)


def test_a_node_that_benchmarks_call_slow_gets_its_settings_and_no_invented_cause(tmp_path):
    save_healthy(tmp_path, (1, 2, 3))
    for name in ("n1", "n2"):
        save_report(tmp_path, name)
    save_report(tmp_path, "n3", speed=0.5, bios="0.9")
    _heading, why, *rest = summary_of(tmp_path).split("Slow: ")[1].splitlines()
    assert why.startswith("  n3: It reached 50% of the fast peers' speed in ")
    assert (why.endswith("as measured on 2026-03-02."), rest) == (True, ["    BIOS: 0.9 (fast peers: 1.0)"])


def test_a_whole_class_that_is_slow_is_set_against_the_fast_nodes_of_its_benchmark(tmp_path):
    save_healthy(tmp_path, (1, 2))
    for name in ("n1", "n2"):
        save_report(tmp_path, name, speed=0.5, bios="0.9")
    save_report(tmp_path, "other", OTHER)
    assert "BIOS: 0.9 (fast peers: 1.0)" in summary_of(tmp_path)


def test_earlier_diagnoses_serve_as_peers_with_their_age_and_stay_out_of_the_totals(tmp_path):
    save_healthy(tmp_path, (1, 2), **LONG_AGO)
    save(tmp_path, "n3", diagnosis(TICK, BACKUP))
    said = summary_of(tmp_path, "n3")
    assert said.startswith("Diagnosed: 1 node (1 probed)\nFrom earlier runs, so compared but not in the totals: n[1-2]")
    assert "vmstat_update" not in said
    (group,) = examine(tmp_path, RUN, []).slow_groups
    assert re.search(r"2 fast peers, 2 of them diagnosed \d+ days ago", phrases.peers(group))


def test_a_host_for_which_the_run_stored_nothing_does_not_pass_for_diagnosed(tmp_path):
    save_healthy(tmp_path, [1], **LONG_AGO)
    assert "Not diagnosed: 2 nodes\n  n[1-2]: This run stored nothing" in summary_of(tmp_path, "n1", "n2")


def _places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 1)):
            yield from _places(value[key], (*path, key))


@pytest.mark.parametrize("damage", [None, "text", -1, 0, 10**99, 10**400, float("nan"), [], [[1]], {}])
def test_a_damaged_value_costs_at_most_its_own_file(tmp_path, damage, monkeypatch):
    # Compiling the template is most of a small page's time.
    environment = fleet_page.templates_of(fleet_page.REPORT_ROLE)
    monkeypatch.setattr(fleet_page, "templates_of", lambda _role: environment)
    save_healthy(tmp_path, (1, 2))
    path = save(tmp_path, "n3", diagnosis(TICK, BACKUP, cpus=range(2, 4), stolen_us=5))
    whole = path.read_text()
    for *parents, last in filter(None, _places(json.loads(whole))):
        document = part = json.loads(whole)
        for key in parents:
            part = part[key]
        part[last] = damage
        path.write_text(json.dumps(document))
        found = examine(tmp_path, RUN, ["n1", "n2", "n3"])
        assert [node.name for node in found.current][:2] == ["n1", "n2"]
        assert "n3" in summarise(found)
        assert b"tick_nohz_handler" in page.render(found)


def test_files_that_cannot_be_read_are_named(tmp_path):
    save_healthy(tmp_path, [1])
    save_healthy(tmp_path, [2], format=2)
    (tmp_path / "diagnosis/n3.json").write_text('{"format": 1, "diag')
    os.mkfifo(tmp_path / "diagnosis/n4.json")
    (tmp_path / "n1.json").write_text("")
    skipped = [each.file for each in examine(tmp_path, RUN, []).skipped]
    assert skipped == ["diagnosis/n2.json", "diagnosis/n3.json", "diagnosis/n4.json", "n1.json"]
    assert "n2: Its file is of no use: it has format 2" in summary_of(tmp_path, "n1", "n2")


def test_a_process_name_cannot_move_the_cursor_or_forge_a_line(tmp_path):
    save(tmp_path, "n1", diagnosis(BACKUP._replace(name="a\x1b[2J\nSlow: no\u202e\udcff")))
    assert "Processes: a\\x1b[2J\\nSlow: no\\u202e\\udcff, on n1" in summary_of(tmp_path)

"""Probes on a made-up machine, with a script in place of the timing program."""

import json

import pytest

from plugins.module_utils.host.tree import Host, Output
from plugins.module_utils.operations.probes import idleness, suite
from plugins.module_utils.operations.probes.launcher import Launcher
from plugins.module_utils.policy.variables import resolve

from .machine import NODE, Machine


class Node(Host):
    def __init__(self, root):
        super().__init__(str(root))
        self.machine = Machine(root)
        self.allowed = {"cpus": "0-7", "nodes": "0-1"}
        self.calls, self.on_call = [], lambda: None

    def which(self, program):
        return program

    def answer(self, argv, *_limits):
        self.calls.append(" ".join(argv))
        self.on_call()
        command, *words = argv[argv.index("probe") + 1 :]
        given = dict(word.split("=") for word in words)
        cpus = given.get("cpus", "").split(",")
        far = {"--membind=0": lambda cpu: int(cpu) >= 4, "--membind=1": lambda cpu: int(cpu) < 4}
        answers = {
            "allowed": lambda: self.allowed,
            "triad": lambda: {"mean_mb_s": 700, "mb_s": 750 if "--membind=1" in argv else 1000},
            "matrix": lambda: {"cells": [{"ns": 150 if far[argv[1]](cpu) else 100, "mb_s": 9} for cpu in cpus]},
            "throughput": lambda: {"compute": 10 * len(cpus), "tlb": 10 * min(len(cpus), 3)},
        }
        return Output(0, json.dumps(answers[command]()))

    def probe(self, name, cpus="2-7", repeats=1, **variables):
        self.measured = suite.run_probes(self, "probe", [name], cpus, repeats, resolve(variables).values)
        return self.measured["probes"][name]


@pytest.fixture
def node(tmp_path, monkeypatch):
    made = Node(tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "probe").touch(mode=0o755)
    monkeypatch.setattr(Launcher, "run", made.answer)
    monkeypatch.setattr(idleness.time, "sleep", lambda _seconds: None)
    return made


def test_the_triad_has_a_thread_on_each_core_and_arrays_of_four_times_the_caches(node):
    result = node.probe("bandwidth", repeats=2)
    assert node.calls[-1] == "probe triad cpus=2,4,6 kib=43691 passes=10"
    assert (result["details"]["array_kib"], result["cores"]) == (4 * 2 * 16384, 3)
    assert result["metrics"] == {"triad_mb_s": {"unit": "MB/s", "better": "higher", "samples": [1000, 1000]}}


def test_the_matrix_and_the_four_bindings(node):
    result = node.probe("numa")
    assert result["details"]["latency_ns"] == [[100, 150], [150, 100]]
    assert [result["metrics"][name]["samples"] for name in ("local_ns", "remote_ns")] == [[100], [150]]
    assert [call.partition(" probe")[0] for call in node.calls[-4:]] == [
        "numactl --all --physcpubind=2-7",
        "numactl --all --physcpubind=2-3 --membind=0",
        "numactl --all --physcpubind=2 --membind=0",
        "numactl --all --physcpubind=2 --membind=1",
    ]
    assert result["details"]["bindings"]["remote"]["relative"] == 0.75
    assert result["details"]["interleaving"]["verdict"] == "no"


def test_a_full_node_is_left_out_of_the_matrix(node):
    node.machine.write(f"{NODE}/node1/meminfo", "Node 1 MemTotal: 16515072 kB\nNode 1 MemFree: 1024 kB")
    result = node.probe("numa")
    assert result["details"]["latency_ns"] == [[100, None], [150, None]]
    assert [result["metrics"][name]["samples"] for name in ("local_ns", "remote_ns")] == [[100], [150]]


def test_copies_fill_the_cores_before_their_siblings(node):
    node.machine.write("proc/cpuinfo", "processor : 0\nvendor_id : GenuineIntel\nmodel name : Xeon @ 2.00GHz")
    details = node.probe("throughput")["details"]
    assert "cpus=2,4,6,3,5,7" in node.calls[-1]
    assert [step["compute_per_core_ghz"] for step in details["steps"]] == pytest.approx([5, 5, 5, 20 / 3, 25 / 3, 10])
    assert [details["smt"][load]["pays_up_to_copies"] for load in ("compute", "tlb")] == [6, 3]


def test_only_cpus_that_jobs_have_are_measured_and_capacity_is_all_of_them(node):
    node.allowed = {"cpus": "4-7", "nodes": "1"}
    node.machine.write(f"{NODE}/node1/hugepages/hugepages-1048576kB/nr_hugepages", 2)
    assert node.probe("bandwidth", cpus="0-5")["cpus"] == "4-5"
    assert node.measured["capacity"] == {"cpus": 4, "memory_kib": 16515072 - (2 << 20)}


def test_the_housekeeping_cpus_are_not_measured_in_place_of_the_jobs(node):
    node.allowed["cpus"] = "0-1"
    node.machine.write("sys/fs/cgroup/jobs.slice/cpuset.cpus.effective", "2-7")
    result = node.probe("bandwidth", cpus="0-7")
    assert (result["status"], "run with become" in result["message"]) == ("unsupported", True)


def test_a_probe_past_its_memory_budget_does_not_start(node):
    result = node.probe("bandwidth", probe_memory="100M")
    assert (result["status"], result["metrics"], node.calls) == ("no_memory", {}, ["probe allowed"])
    assert "it needs 384 MiB, and node_tuning_probe_memory = 100M allows 100 MiB" in result["message"]


@pytest.mark.parametrize(
    ("path", "text"), [("proc/9/cgroup", "0::/jobs.slice/a.service"), ("proc/9/comm", "slurmstepd")]
)
def test_nothing_starts_beside_a_job(node, path, text):
    node.machine.write(path, text)
    assert (node.probe("bandwidth")["status"], node.calls) == ("busy", [])


def test_a_job_that_starts_meanwhile_ends_the_probes(node):
    node.on_call = lambda: len(node.calls) == 2 and node.machine.write("proc/9/comm", "condor_starter")
    result = node.probe("bandwidth", repeats=5)
    assert (result["status"], result["metrics"], len(node.calls)) == ("busy", {}, 2)


@pytest.mark.parametrize(("cpu", "status"), [(3, "busy"), (0, "ok")])
def test_load_counts_only_on_the_measured_cpus(node, monkeypatch, cpu, status):
    ticks = iter(range(0, 10**6, 1000))
    monkeypatch.setattr(
        idleness.time, "sleep", lambda _: node.machine.write("proc/stat", f"cpu{cpu} {next(ticks)} 0 0 5 0 0 0 0")
    )
    next(ticks)
    assert node.probe("bandwidth")["status"] == status


def test_slurms_idle_shepherd_is_no_job(node):
    node.machine.write("proc/9/comm", "slurmstepd")
    node.machine.write("proc/9/cmdline", b"/usr/sbin/slurmstepd\0infinity\0")
    assert node.probe("bandwidth")["status"] == "ok"


def test_a_program_that_may_not_run_names_the_remedy(node, tmp_path):
    (tmp_path / "probe").chmod(0o644)
    assert "ansible_remote_tmp" in node.probe("bandwidth")["message"]

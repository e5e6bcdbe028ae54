"""Which cores and nodes 'node-tuning run' chooses, and whom its helper moves."""

import os
import uuid

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.host.tree import Host, Output
from plugins.module_utils.operations.jobs import admission, binding, slots

from .machine import Machine
from .node_steps import LOW_NOISE, plan, tune


@pytest.fixture
def owner():
    """Names of this test's own. A claim lasts as long as its descriptor."""
    before = set(os.listdir("/proc/self/fd"))
    yield uuid.uuid4().hex
    for descriptor in set(os.listdir("/proc/self/fd")) - before:
        if int(descriptor) >= 100:
            os.close(int(descriptor))


def test_jobs_take_whole_cores_spread_over_the_job_nodes(partitioned, owner):
    cores = binding.cores_across_nodes(partitioned, set(range(2, 8)), {1, 2})
    options = [binding.numactl_options("core", False, slots.take(cores, 1, owner), cores) for _ in range(3)]
    assert options == [
        ["--physcpubind=4-5", "--membind=2"],
        ["--physcpubind=2-3", "--membind=1"],
        ["--physcpubind=6-7", "--membind=2"],
    ]
    assert slots.take(cores, 1, owner) == []


def test_the_other_bindings(partitioned):
    cores = binding.cores_across_nodes(partitioned, set(range(2, 8)), {1, 2})
    assert binding.numactl_options("node", True, cores[:1], cores) == ["--physcpubind=4-7", "--localalloc"]
    assert binding.numactl_options("interleave", False, [], cores) == ["--interleave=1-2"]


def test_two_jobs_that_a_scheduler_gave_one_thread_each_keep_to_it(partitioned, owner):
    taken = [slots.take(binding.cores_across_nodes(partitioned, {cpu}, {1, 2}), 1, owner) for cpu in (4, 5)]
    assert taken == [[((4,), (2,))], [((5,), (2,))]]
    assert slots.take(binding.cores_across_nodes(partitioned, {4, 5}, {1, 2}), 1, owner) == []


def test_several_cores_come_from_one_node_and_a_refusal_holds_none(tmp_path, owner):
    Machine(tmp_path, cores=4, threads=1)
    cores = binding.cores_across_nodes(Host(str(tmp_path)), set(range(8)), {0, 1})
    taken = [[core.cpus[0] for core in slots.take(cores, count, owner)] for count in (2, 2, 5, 3)]
    assert taken == [[0, 1], [4, 5], [], [2, 3, 6]]


def test_a_core_whose_own_memory_is_not_allowed_gets_the_nearest(tmp_path):
    machine = Machine(tmp_path, sockets=3, cores=1, threads=1)
    machine.write("sys/devices/system/node/node0/distance", "10 32 12")
    assert binding.cores_across_nodes(Host(str(tmp_path)), {0}, {1, 2}) == [((0,), (2,))]


def test_under_fake_numa_a_core_has_every_job_slice_of_its_socket(node):
    tune(node, {**LOW_NOISE, "virtual_numa": "fake", "system_memory": "8G"})
    cpus, nodes = node.systemd.allowed("/jobs.slice")
    local = {core.nodes for core in binding.cores_across_nodes(node, cpus, nodes)}
    assert (len(local), sorted(number for each in local for number in each)) == (2, sorted(nodes))


@pytest.mark.parametrize(
    ("cgroup", "uid", "refusal"),
    [
        ("/user.slice/user-7.slice/session-1.scope", 7, None),
        ("/system.slice/pilot.service", 7, None),
        ("/user.slice/user-7.slice/session-1.scope", 0, "not the caller's own"),
        ("/user.slice/user-8.slice/session-2.scope", 7, "memory limit of /user.slice/user-8.slice"),
        ("/system.slice/slurmstepd.scope/job_1", 7, "a job stays"),
        ("/system.slice/pbs.service", 7, "a job stays"),
        ("/htcondor/slot1", 7, "a job stays"),
        ("/jobs.slice/a.scope", 7, "a job stays"),
    ],
)
def test_the_helper_moves_only_its_caller_and_never_out_of_a_limit(node, cgroup, uid, refusal):
    node.machine.write("sys/fs/cgroup/user.slice/user-8.slice/memory.max", 1 << 30)
    pid = node.systemd.spawn("caller", cgroup, uid=uid)
    if refusal:
        with pytest.raises(TuningError, match=refusal):
            admission.require_movable(node, pid, 7)
    else:
        assert admission.require_movable(node, pid, 7) is None


def test_a_move_ends_only_when_the_process_has_the_jobs_cpus(partitioned):
    pid = partitioned.systemd.spawn("caller", "/user.slice/session-1.scope")

    def busctl(node, argv, stdin):
        if "StartTransientUnit" in argv:
            scope = next(word for word in argv if word.endswith(".scope"))
            node.machine.write(f"proc/{pid}/cgroup", f"0::/jobs.slice/{scope}")
        else:
            node.place(pid, *node.systemd.allowed("/jobs.slice"))
        return Output(0, "", "")

    partitioned.programs["busctl"] = busctl
    assert partitioned.cpus_of("caller") == "0-1"
    admission.move(partitioned, pid)
    assert partitioned.cpus_of("caller") == "2-7"


def test_on_cgroup_v1_there_is_no_helper(node):
    node.defaults_to_cgroup_v2 = False
    node.reboot()
    with pytest.raises(TuningError, match="needs cgroup v2"):
        plan(node, {"run_group": "pilots"})
    with pytest.raises(TuningError, match="not on cgroup v2"):
        admission.require_movable(node, node.systemd.spawn("caller", "/", uid=7), 7)


def test_the_helper_alone_is_a_reason_to_install_numactl(node):
    node.machine.write("etc/group", "pilots:x:2000:")
    assert [plan(node, policy)["needs_numactl"] for policy in ({}, {"run_group": "pilots"})] == [False, True]

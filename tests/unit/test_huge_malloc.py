"""Which allocator a node uses, which jobs get it, and the limits that come with it."""

import os

import pytest

from plugins.module_utils.common import Refusal
from plugins.module_utils.drivers import allocator
from plugins.module_utils.operations import cli
from plugins.module_utils.operations.jobs import software
from plugins.module_utils.operations.jobs.hugetlb_keeper import Stalls
from plugins.module_utils.state.changes import Changes

from .fake_dkms import MIMALLOC, FakeDkms
from .node_steps import PARTITIONED, not_passing, only, plan, stage, tune

ON_DEMAND = [{"size": "2M", "overcommit": "50%"}]
FOR_ALL = only(hugepages=ON_DEMAND, huge_malloc="all", slices=True)
ASKS, CGROUP, GIB = {"NODE_TUNING_HUGE_MALLOC": "1"}, "/sys/fs/cgroup", 1 << 30


def use_glibc(monkeypatch, version):
    monkeypatch.setattr(os, "confstr", lambda name: f"glibc {version}")


@pytest.mark.parametrize(
    ("glibc", "method"), [("2.28", "libhugetlbfs"), ("2.33", "libhugetlbfs"), ("2.34", "mimalloc"), ("2.35", "glibc")]
)
def test_the_method_follows_glibc(node, monkeypatch, glibc, method):
    use_glibc(monkeypatch, glibc)
    assert plan(node, FOR_ALL)["generation"]["sections"]["huge_malloc"]["method"] == method


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"huge_malloc_method": "glibc"}, "glibc 2.34; write mimalloc"),
        ({"huge_malloc_method": "libhugetlbfs"}, "glibc 2.34; write mimalloc"),
        ({"hugepages": []}, "no suitable pages are planned"),
        ({"hugepages": [{"size": "1G", "count": 2}]}, "no suitable pages are planned"),
    ],
)
def test_what_cannot_work_is_refused(node, monkeypatch, more, said):
    use_glibc(monkeypatch, "2.34")
    with pytest.raises(Refusal, match=said):
        plan(node, {**FOR_ALL, **more})


def test_el9_gets_mimalloc_only_when_the_site_asks(el, monkeypatch):
    use_glibc(monkeypatch, "2.34")
    FakeDkms(el)
    assert "needs mimalloc here" in " ".join(plan(el, PARTITIONED)["warnings"])
    software.provide(Changes(el), plan(el, FOR_ALL)["generation"])
    stage(el, FOR_ALL)
    assert (allocator.for_job(el, {})["LD_PRELOAD"], not_passing(el)) == (MIMALLOC, {})


@pytest.mark.parametrize(
    ("mode", "switch", "gets_it"),
    [("all", "", True), ("all", "0", False), ("opt_in", "", False), ("opt_in", " Yes", True), ("none", "1", False)],
)
def test_a_site_chooses_for_all_and_a_user_for_one(node, mode, switch, gets_it):
    stage(node, {**FOR_ALL, "huge_malloc": mode})
    wanted = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=2097152"} if gets_it else {}
    assert allocator.for_job(node, {"NODE_TUNING_HUGE_MALLOC": switch}) == wanted


@pytest.fixture
def preloading(node):
    node.machine.write(MIMALLOC, "")
    stage(node, {**FOR_ALL, "huge_malloc_method": "mimalloc"})
    return node


def test_a_users_preload_stays_first_and_is_all_that_a_container_gets(preloading):
    added = allocator.for_job(preloading, {"LD_PRELOAD": "/opt/trace.so"})
    assert (added["LD_PRELOAD"], added["APPTAINERENV_LD_PRELOAD"]) == (f"/opt/trace.so:{MIMALLOC}", "/opt/trace.so")
    assert allocator.for_job(preloading, added) == {}
    assert allocator.for_job(preloading, {})["SINGULARITYENV_LD_PRELOAD"] == ":"
    assert allocator.for_job(preloading, {"SLURM_CONTAINER": "/bundle"}) == {}
    assert allocator.for_job(preloading, {"_SLURM_SPANK_OPTION_pyxis_container_image": "a"}) == {}


def test_the_task_prolog_prints_exports_and_never_fails_a_job(node, monkeypatch, capsys):
    stage(node, FOR_ALL)
    monkeypatch.setenv("GLIBC_TUNABLES", "a=1\nunset PATH")
    assert cli.main(["task-prolog"], node) == 0
    assert capsys.readouterr().out == "export GLIBC_TUNABLES=a=1 unset PATH:glibc.malloc.hugetlb=2097152\n"
    monkeypatch.setenv("NODE_TUNING_HUGE_MALLOC", "maybe")
    assert cli.main(["task-prolog"], node) == 0
    assert capsys.readouterr().out == "print node-tuning: NODE_TUNING_HUGE_MALLOC is 'maybe'; write 1 or 0\n"


def limited(node, cgroup):
    node.machine.write(f"{CGROUP}{cgroup}/memory.max", GIB)
    cli.main(["apply"], node)
    return node.read(f"{CGROUP}{cgroup}/hugetlb.2MB.rsvd.max")


@pytest.mark.parametrize(
    ("cgroup", "pages"),
    [
        ("/system.slice/slurmstepd.scope/job_7", 460),
        ("/system.slice/htcondor/slot1", 460),
        ("/system.slice/docker-1.scope", 460),
        ("/jobs.slice/pilot.service", 460),
        ("/system.slice/openvswitch.service", None),
    ],
)
def test_a_jobs_memory_limit_gets_one_on_huge_pages_and_a_daemons_does_not(node, cgroup, pages):
    stage(node, FOR_ALL)
    assert limited(node, cgroup) == (pages and str(pages << 21))


def test_accounting_comes_and_goes_with_the_overcommit(node):
    stage(node, FOR_ALL)
    assert node.read_int(f"{CGROUP}/jobs.slice/hugetlb.2MB.rsvd.max") > GIB
    assert "memory_hugetlb_accounting" in node.read("/proc/mounts")
    stage(node, only())
    assert "memory_hugetlb_accounting" not in node.read("/proc/mounts")
    assert node.read(f"{CGROUP}/jobs.slice/hugetlb.2MB.rsvd.max") == "max"


def test_accounting_that_was_there_before_stays(node):
    node.machine.write("proc/mounts", f"cgroup2 {CGROUP} cgroup2 rw,memory_hugetlb_accounting 0 0")
    stage(node, FOR_ALL)
    stage(node, only())
    assert "memory_hugetlb_accounting" in node.read("/proc/mounts")


def test_a_pool_is_on_top_of_a_jobs_limit(node):
    both = {**FOR_ALL, "hugepages": [{**ON_DEMAND[0], "count": 100}]}
    assert "past their memory limits" in plan(node, both)["blockers"][0]
    stage(node, {**both, "huge_malloc": "none"})
    assert limited(node, "/jobs.slice/a.scope") == str(560 << 21)
    assert "memory_hugetlb_accounting" not in node.read("/proc/mounts")


def test_neither_the_limits_nor_the_allocator_begin_under_a_running_job(node):
    tune(node, only(slices=True))
    node.systemd.spawn("a-job", "/jobs.slice/a.scope")
    stage(node, FOR_ALL)
    assert not_passing(node) == dict.fromkeys(("hugetlb_limits.jobs", "huge_malloc.heap"), "pending_reboot")
    assert (allocator.for_job(node, ASKS), "accounting" in node.read("/proc/mounts")) == ({}, False)


def test_a_shared_node_that_cannot_limit_them_is_blocked_until_the_site_says_so(node):
    node.defaults_to_cgroup_v2 = False
    node.reboot()
    assert "past their memory limits" in plan(node, FOR_ALL)["blockers"][0]
    assert plan(node, {**FOR_ALL, "hugetlb_limits": False})["blockers"] == []


def test_a_container_step_or_one_that_opts_out_loses_what_its_batch_script_had(preloading):
    inherited = {"LD_PRELOAD": f"/opt/trace.so:{MIMALLOC}"}
    for mark in ({"SLURM_CONTAINER": "/bundle"}, {"NODE_TUNING_HUGE_MALLOC": "0"}):
        assert allocator.for_job(preloading, {**inherited, **mark}) == {"LD_PRELOAD": "/opt/trace.so"}


def test_someone_elses_stricter_limit_stays(node):
    stage(node, FOR_ALL)
    node.machine.write(f"{CGROUP}/system.slice/docker-1.scope/hugetlb.2MB.rsvd.max", 4 << 20)
    cli.main(["apply"], node)
    assert limited(node, "/system.slice/docker-1.scope") == str(4 << 20)


@pytest.mark.parametrize(
    ("later", "is_killed"),
    [
        ({}, True),
        ({"memory.stat": f"inactive_file {GIB >> 4}"}, False),
        ({"memory.current": GIB >> 1}, False),
        ({"memory.events.local": "max 12"}, False),
        ({"hugetlb.2MB.current": 101 << 21}, False),
        ({"hugetlb.2MB.rsvd.current": 100 << 21}, False),
    ],
    ids=["stuck", "has cache", "has room", "idle", "gets pages", "wants no page"],
)
def test_only_a_job_that_is_stuck_on_a_huge_page_meets_the_oom_killer(node, monkeypatch, later, is_killed):
    state = {"memory.max": GIB, "memory.current": GIB - 4096, "memory.stat": "inactive_file 0"}
    state.update({"hugetlb.2MB.current": 100 << 21, "hugetlb.2MB.rsvd.current": 200 << 21})
    stalls, written = Stalls(node, {2048: 0}), []
    monkeypatch.setattr(node, "write_knob", lambda path, value: written.append(int(value)))
    for changes in ({"memory.events.local": "max 10"}, {"memory.events.local": "max 9000", **later}):
        for name, value in {**state, **changes}.items():
            node.machine.write(f"{CGROUP}/jobs.slice/a.scope/{name}", value)
        stalls.end_lasting_ones()
    assert written == [GIB - (12 << 20), GIB] * is_killed

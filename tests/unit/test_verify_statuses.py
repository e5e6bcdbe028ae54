"""What verify says when it cannot simply pass or fail, and the verdicts that other tools get wrong."""

import pytest

from plugins.module_utils.operations import verify

from .fake_kernel import ETHERNET, NVME
from .machine import CPU
from .node_steps import LOW_NOISE, checks, not_passing, only, plan, stage, try_out, tune


def test_a_staged_plan_is_pending_and_neither_passes_nor_fails(node):
    generation, _ = stage(node, LOW_NOISE)
    result = verify.outcome(verify.verify(node, generation, awaits_reboot=True))
    statuses = {check["id"]: check["status"] for check in result["checks"]}
    assert statuses["generation"] == statuses["cpu_isolation.nohz_full"] == "pending_reboot"
    assert statuses["hardware.changes"] == "pass"
    assert (result["passed"], result["faults"]) == (False, [])


def test_a_memory_limit_is_pending_while_jobs_run_under_a_higher_one(node):
    tune(node, only(system_memory="1G"))
    limit = node.read("/sys/fs/cgroup/jobs.slice/memory.max")
    node.systemd.spawn("solver", "/jobs.slice/job-1.scope")
    tune(node, only(system_memory="8G"))
    assert node.read("/sys/fs/cgroup/jobs.slice/memory.max") == limit
    assert not_passing(node) == {"slices.jobs_memory_max": "pending_reboot"}


def test_slices_are_unsupported_on_cgroup_v1_until_the_site_consents(node):
    node.defaults_to_cgroup_v2 = False
    node.reboot()
    tune(node, only(slices=True))
    assert not_passing(node) == {"slices.cgroup_v2": "unsupported"}
    assert not node.exists("/run/systemd/system")
    tune(node, only(slices=True, switch_to_cgroup_v2=True))
    assert not_passing(node) == {}


@pytest.mark.parametrize("policy", [only(thp="never"), LOW_NOISE], ids=["base", "own-entry"])
def test_a_container_is_unsupported(node, policy):
    node.is_booted = False
    generation, _ = stage(node, policy)
    assert [check.status for check in verify.verify(node, generation)] == ["unsupported"]
    assert not_passing(node) == {"generation": "unsupported"}


def test_what_only_root_can_see_is_unknown_to_others(low_noise):
    low_noise.is_root = False
    assert not_passing(low_noise) == {"slices.job_cpus": "unknown", "cpu_isolation.interrupts": "unknown"}


def test_without_numactl_its_checks_are_unknown_and_count_as_faults(partitioned):
    del partitioned.programs["numactl"]
    assert not_passing(partitioned) == {"virtual_numa": "unknown", "slices.job_cpus": "unknown"}
    assert "numactl is not installed" in verify.outcome(verify.verify_running(partitioned))["faults"][0]


def test_an_untuned_node_fails(node):
    assert not_passing(node) == {"generation": "fail"}


@pytest.mark.parametrize(
    ("check_id", "blocks"),
    [("slices.job_cpus", True), ("hugepages.pool.2M", True), ("thp.enabled", False), ("cpu_isolation.rcu", False)],
)
def test_only_placement_and_memory_close_a_node(node, check_id, blocks):
    tune(node, {**LOW_NOISE, "hugepages": [{"size": "2M", "count": 16}]})
    assert verify.is_blocking(checks(node)[check_id]) is blocks


def test_page_counts_must_follow_their_sizes(node):
    tune(node, only(hugepages=[{"size": "2M", "count": 1024}, {"size": "1G", "count": 8}]))
    paired, line = "hugepagesz=1G hugepages=8 hugepagesz=2M hugepages=1024", node.read("/proc/cmdline")
    assert paired in line
    assert not_passing(node) == {}
    node.machine.write("proc/cmdline", line.replace(paired, "hugepagesz=1G hugepagesz=2M hugepages=8 hugepages=1024"))
    assert not_passing(node) == {"hugepages.kernel_args": "fail"}


def test_another_spelling_of_a_cpu_list_passes_and_needs_no_reboot(low_noise):
    low_noise.machine.write("proc/cmdline", low_noise.read("/proc/cmdline").replace("full=2-7", "full=2,3,4,5-7"))
    assert not_passing(low_noise) == {}
    assert plan(low_noise, LOW_NOISE)["reboot_reasons"] == []


def test_nohz_full_fails_where_the_kernel_ignored_the_argument(node):
    node.ignored_arguments = {"nohz_full"}
    try_out(node, LOW_NOISE)
    assert not_passing(node) == {"cpu_isolation.nohz_full": "fail"}
    node.machine.remove(f"{CPU}/nohz_full")
    assert not_passing(node) == {"cpu_isolation.nohz_full": "fail"}


def test_an_interrupt_that_cannot_move_is_listed_and_one_that_can_fails(low_noise):
    check = checks(low_noise)["cpu_isolation.interrupts"]
    assert (check.status, check.hint) == ("pass", "Cannot move: 31 (nvme0q1); Exempt: 32 (mlx5_comp0)")
    assert low_noise.cpus_of_interrupt(NVME) == "7"
    low_noise.route(ETHERNET, {7})
    check = checks(low_noise)["cpu_isolation.interrupts"]
    assert (check.status, check.found) == ("fail", "30 (eth0-rx-0)")


def test_an_interrupt_that_is_still_in_effect_on_a_job_cpu_is_listed(low_noise):
    low_noise.machine.write(f"proc/irq/{ETHERNET}/effective_affinity_list", 7)
    assert "Moving when next raised: 30 (eth0-rx-0)" in checks(low_noise)["cpu_isolation.interrupts"].hint


def test_the_managers_cpu_affinity_shows_in_the_job_probe(low_noise):
    low_noise.machine.write("etc/systemd/system.conf", "[Manager]\nCPUAffinity=0-3")
    low_noise.reboot()
    check = checks(low_noise)["slices.job_cpus"]
    assert (check.status, check.wanted, check.found) == ("fail", "2-7", "2-3")
    assert "CPUAffinity" in check.hint

"""When a node may be confined."""

import pytest

from .planned import add_site_arguments, boot, plan_for, sections_of, set_cgroup_version


def blockers(machine, **variables):
    return " ".join(plan_for(machine, **{"profile": "low_noise", **variables})["blockers"])


def test_without_virtual_numa_only_cpus_are_confined(machine):
    confinement = sections_of(plan_for(machine, profile="low_noise"))["slices"]["at_boot"]
    assert (confinement["job_cpus"], confinement["splits_memory"]) == ("2-7", False)


def test_a_node_with_no_scheduler_needs_an_explicit_none(machine):
    assert "set node_tuning_scheduler=none" in blockers(machine, scheduler="auto")
    assert blockers(machine, scheduler="none") == ""


@pytest.mark.parametrize("declared", ["none", "pbs"])
def test_the_jobs_of_a_scheduler_that_was_not_expected_are_never_confined_with_the_system(machine, declared):
    machine.write("etc/systemd/system/multi-user.target.wants/slurmd.service", "")
    assert "The node has slurm" in blockers(machine, scheduler=declared)
    assert blockers(machine, scheduler=declared, slices=False) == ""
    assert blockers(machine, scheduler=declared, profile="throughput") == ""


def test_auto_takes_one_scheduler_and_not_two(machine):
    machine.write("usr/lib/systemd/system/slurmd.service", "")
    assert (
        sections_of(plan_for(machine, profile="low_noise", scheduler="auto"))["slices"]["at_boot"]["scheduler"]
        == "slurm"
    )
    machine.write("usr/lib/systemd/system/condor.service", "")
    assert "The node has htcondor and slurm" in blockers(machine, scheduler="auto")


def test_a_scheduler_that_is_started_by_hand_counts_until_it_is_masked(machine):
    machine.write("usr/lib/systemd/system/condor.service", "")
    assert "The node has htcondor" in blockers(machine, scheduler="none")
    (machine.root / "etc/systemd/system").mkdir(parents=True, exist_ok=True)
    (machine.root / "etc/systemd/system/condor.service").symlink_to("/dev/null")
    assert blockers(machine, scheduler="none") == ""


def test_isolated_domains_would_confine_a_schedulers_jobs_too(machine):
    assert "htcondor's unpinned jobs" in blockers(machine, scheduler="htcondor", slices=False, isolcpus_domain=True)


def test_a_scheduler_on_a_confined_node_is_told_the_quick_way_out(machine):
    boot(machine, plan_for(machine, profile="low_noise"))
    machine.write("usr/lib/systemd/system/slurmd.service", "")
    assert "confines slurm and its jobs. 'node-tuning apply'" in " ".join(plan_for(machine)["warnings"])


def test_systemds_own_affinity_is_reported(machine):
    machine.write("etc/systemd/system.conf", "[Manager]\n#CPUAffinity=2\nCPUAffinity=0-1")
    (warning,) = plan_for(machine, profile="low_noise")["warnings"]
    assert warning.startswith("CPUAffinity=0-1 in /etc/systemd/system.conf is inherited by jobs")


def test_so_is_one_on_the_command_line(machine):
    add_site_arguments(machine, "systemd.cpu_affinity=0-1")
    (warning,) = plan_for(machine, profile="low_noise")["warnings"]
    assert warning.startswith("systemd.cpu_affinity=0-1 on the kernel's command line is inherited by jobs")


def test_cgroup_v1_is_left_only_with_consent(machine):
    set_cgroup_version(machine, 1)
    assert "node_tuning_switch_to_cgroup_v2=true" in blockers(machine)
    assert (plan_for(machine)["kernel_args"], plan_for(machine)["blockers"]) == ([], [])
    assert plan_for(machine, switch_to_cgroup_v2=True)["kernel_args"] == ["systemd.unified_cgroup_hierarchy=1"]


def test_consent_costs_a_v2_node_no_reboot(machine):
    assert plan_for(machine, switch_to_cgroup_v2=True)["reboot_reasons"] == []

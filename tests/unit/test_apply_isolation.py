"""Interrupts, kernel threads, masks and irqbalance."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations import cli

from .fake_kernel import ETHERNET, INFINIBAND, NEW_INTERRUPTS, WORKQUEUES, WRITEBACK
from .node_steps import LOW_NOISE, not_passing, stage, tune


def irqbalance_environment(node):
    text = node.read(f"/proc/{node.pids['irqbalance']}/environ")
    return dict(setting.split("=", 1) for setting in text.split("\0"))


def test_what_can_move_leaves_the_job_cpus_and_the_data_path_stays(low_noise):
    threads = [low_noise.cpus_of(name) for name in ("kswapd0", "rcuop/5", "ksoftirqd/2", "ptlrpcd_00")]
    assert threads == ["0-1", "0-1", "2", "0-7"]
    assert (low_noise.cpus_of_interrupt(ETHERNET), low_noise.cpus_of_interrupt(INFINIBAND)) == ("0-1", "7")
    assert [low_noise.read(path) for path in (WORKQUEUES, WRITEBACK, NEW_INTERRUPTS)] == ["3", "3", "3"]


def test_what_becomes_exempt_goes_back_to_the_job_cpus(low_noise):
    stage(low_noise, {**LOW_NOISE, "exempt_kernel_threads": ["kswapd*"], "exempt_interrupts": ["eth0-*"]})
    assert (low_noise.cpus_of("kswapd0"), low_noise.cpus_of_interrupt(ETHERNET)) == ("0-7", "2-7")
    assert not_passing(low_noise) == {}


def test_a_data_path_that_the_boot_arguments_confined_is_freed(low_noise):
    low_noise.set_affinity(low_noise.pids["ptlrpcd_00"], {0, 1})
    low_noise.route(INFINIBAND, {0, 1})
    low_noise.machine.write(f"proc/irq/{INFINIBAND}/node", 1)
    stage(low_noise, LOW_NOISE)
    assert (low_noise.cpus_of("ptlrpcd_00"), low_noise.cpus_of_interrupt(INFINIBAND)) == ("0-7", "4-7")
    assert stage(low_noise, LOW_NOISE)[1] == []


def test_a_process_that_took_a_kernel_threads_number_is_left_alone(low_noise):
    pid = low_noise.pids["kswapd0"]
    low_noise.machine.remove(f"proc/{pid}")
    low_noise.add_thread("kswapd0", {5}, cgroup="/jobs.slice/job-1.scope", pid=pid)
    assert cli.main(["apply"], low_noise) == 0
    assert low_noise.cpus_of("kswapd0") == "5"


def test_no_free_vector_is_a_failure_and_not_an_unmovable_interrupt(low_noise):
    low_noise.route(ETHERNET, {7})
    low_noise.has_free_vectors = False
    with pytest.raises(TuningError, match=r"no vector left for interrupts 30 .* raise node_tuning_housekeeping_cores"):
        stage(low_noise, LOW_NOISE)
    assert not_passing(low_noise) == {"cpu_isolation.interrupts": "fail"}


def test_masks_past_32_cpus_are_written_in_groups(prepared_node):
    policy = {**LOW_NOISE, "housekeeping_cpus": "0,64", "nohz_full": False}
    node = prepared_node(lambda node: tune(node, policy), sockets=1, cores=65, threads=1)
    assert node.read(WORKQUEUES) == "1,00000000,00000001"
    assert not_passing(node) == {}


def test_offline_cpus_in_a_mask_do_not_count(node):
    tune(node, {**LOW_NOISE, "smt": False})
    node.machine.write(WORKQUEUES, "ab")
    assert (node.online, not_passing(node)) == ({0, 2, 4, 6}, {})


def test_the_sysctls_are_where_a_reload_of_sysctl_d_finds_them_last(low_noise):
    assert low_noise.lines("/run/sysctl.d/zz-node-tuning.conf")[1:] == [
        "kernel.watchdog_cpumask = 0-1",
        "kernel.timer_migration = 1",
        "vm.stat_interval = 10",
    ]


def test_irqbalance_keeps_the_sites_options_and_agrees_after_a_restart(low_noise):
    site = '#IRQBALANCE_BANNED_CPUS=1\nIRQBALANCE_BANNED_CPULIST=1\nIRQBALANCE_ARGS="--deepestcache=2"'
    low_noise.machine.write("etc/default/irqbalance", site)
    low_noise.systemd.enable("irqbalance.service", "irqbalance")
    stage(low_noise, LOW_NOISE)
    assert irqbalance_environment(low_noise) == {
        "IRQBALANCE_BANNED_CPULIST": "1-7",
        "IRQBALANCE_BANNED_CPUS": "fe",
        "IRQBALANCE_ARGS": "--deepestcache=2 --banirq=32",
    }
    low_noise.systemd.systemctl("restart", "irqbalance.service")
    assert (low_noise.cpus_of_interrupt(ETHERNET), low_noise.cpus_of_interrupt(INFINIBAND)) == ("0", "7")
    assert not_passing(low_noise) == {}
    cli.main(["disable"], low_noise)
    assert irqbalance_environment(low_noise) == {
        "IRQBALANCE_BANNED_CPULIST": "1",
        "IRQBALANCE_ARGS": "--deepestcache=2",
    }
    assert low_noise.read("/etc/default/irqbalance") == site


def test_a_site_ban_of_every_housekeeping_cpu_is_dropped(low_noise):
    low_noise.machine.write("etc/default/irqbalance", "IRQBALANCE_BANNED_CPUS=3")
    low_noise.systemd.enable("irqbalance.service", "irqbalance")
    stage(low_noise, LOW_NOISE)
    assert irqbalance_environment(low_noise)["IRQBALANCE_BANNED_CPUS"] == "fc"


def test_irqbalance_does_not_run_where_nodes_share_cpus(low_noise):
    low_noise.systemd.enable("irqbalance.service", "irqbalance")
    stage(low_noise, LOW_NOISE)
    assert "irqbalance.service" in low_noise.systemd.pids
    tune(low_noise, {**LOW_NOISE, "virtual_numa": "fake"})
    assert "irqbalance.service" not in low_noise.systemd.pids
    tune(low_noise, LOW_NOISE)
    assert "irqbalance.service" in low_noise.systemd.pids


def test_only_a_partitioned_node_pays_for_short_page_lists(low_noise, partitioned):
    knob = "/proc/sys/vm/percpu_pagelist_high_fraction"
    assert (low_noise.read_int(knob), partitioned.read_int(knob)) == (0, 1000000)

"""Every check passes on a tuned node, and fails when its own setting is spoilt."""

import os
import re
from pathlib import Path

import pytest

from plugins.module_utils import areas
from plugins.module_utils.areas.registry import NAMES
from plugins.module_utils.common import SOCKET
from plugins.module_utils.operations.dry_run import survey
from plugins.module_utils.operations.jobs import software
from plugins.module_utils.state import store
from plugins.module_utils.state.changes import Changes

from . import pci_tree
from .checkpoint import snapshot
from .el_node import FIRST, NEWER, install_kernel, make_el
from .fake_dkms import MIMALLOC, XPMEM, FakeDkms
from .fake_kernel import ETHERNET, NEW_INTERRUPTS, RCU_PATIENCE, THP, WORKQUEUES, WRITEBACK, pool_knob
from .fake_schedulers import SCOPE, FakeSlurm
from .job_hooks import run_a_job_with_a_preset
from .machine import CPU
from .node_steps import LOW_NOISE, PARTITIONED, checks, not_passing, only, own_mount, plan, tune
from .scheduled import partition_under

EVERYTHING = {
    **PARTITIONED,
    "hugepages": [{"size": "1G", "count": 2}, {"size": "2M", "count": 16, "overcommit": 100}],
    "hugetlbfs_mounts": [own_mount()],
    "kernel_args": ["audit=0"],
    "smt": True,
    "rcu_patience_ms": 1000,
    "sysctl": {"kernel.hostname": "n1.example.net"},
    "tuned": "replace",
    "disk_read_ahead_kb": 4096,
    "module_options": {"kvm": {"halt_poll_ns": 0}},
}
READ_AHEAD, HALT_POLL = "sys/block/sda/queue/read_ahead_kb", "sys/module/kvm/parameters/halt_poll_ns"
ATTRIBUTE = "sys/class/firmware-attributes/lab/attributes/LogicalProc/current_value"


def tune_everything(node):
    node.add_power_drivers()
    node.systemd.enable("irqbalance.service", "irqbalance")
    node.systemd.enable("tuned.service", "tuned")
    node.machine.write(READ_AHEAD, 128)
    node.machine.write(HALT_POLL, 0)
    tune(node, EVERYTHING)


def limit_memory(node):
    """The limits stand in where there are no virtual nodes."""
    tune(node, only(slices=True))


def pin_everything(node):
    make_el(node)
    install_kernel(node, FIRST, modules=["lustre"])
    install_kernel(node, NEWER)
    node.machine.write(ATTRIBUTE, "Enabled")
    pins = {
        "kernel": {"release": FIRST, "required_modules": ["lustre"]},
        "microcode": {"signature": "06-55-07", "revision": 0x3C},
        "bios": {"version": "1.0", "attributes": {"smt": True}},
    }
    tune(node, only(**pins))


def run_a_job_under_slurm(node):
    partition_under(FakeSlurm, node).start_job()


def equip_for_jobs(node):
    make_el(node)
    FakeDkms(node)
    policy = {**PARTITIONED, "huge_malloc": "all", "huge_malloc_method": "mimalloc"}
    policy.update(kernel_modules=[XPMEM], run_group=XPMEM["group"])
    software.provide(Changes(node), plan(node, policy)["generation"])
    tune(node, policy)
    node.machine.write(SOCKET, "")
    os.chmod(node.path(SOCKET), 0o660)
    node.machine.write("proc/net/unix", f"0: 2 0 10000 1 01 1 {SOCKET}")


def writing(path, value):
    return lambda node: node.machine.write(path, value)


def editing(path, old, new):
    return lambda node: node.machine.write(path, node.read(path).replace(old, new))


def overriding(unit, setting):
    def spoil(node):
        node.machine.write(f"etc/systemd/system/{unit}.d/99-site.conf", setting)
        node.systemd.reload()
        node.systemd.write_cgroups()

    return spoil


def shrinking_node(number):
    def spoil(node):
        cpus, _, start = node.nodes[number]
        node.nodes[number] = (cpus, 64 << 10, start)

    return spoil


def forgetting_drop_in(unit):
    def spoil(node):
        del node.systemd.settings[unit]
        node.systemd.systemctl("restart" if unit in node.systemd.pids else "start", unit)

    return spoil


SPOILERS = {
    **pci_tree.SPOILERS,
    "generation": writing("run/node-tuning/disabled", ""),
    "hardware.changes": writing(f"{CPU}/present", "0-15"),
    "tuned.replaced": forgetting_drop_in("tuned.service"),
    "virtual_numa.tables": writing("sys/class/dmi/id/bios_version", "2.0"),
    "virtual_numa.system.0": shrinking_node(0),
    "virtual_numa.jobs.0": lambda node: node.nodes[1][0].append(0),
    "virtual_numa.jobs.1": shrinking_node(2),
    "virtual_numa.system.1": shrinking_node(3),
    "hugepages.kernel_args": editing("proc/cmdline", "hugepagesz=1G ", ""),
    "hugepages.pool.1G": writing(pool_knob(1, "1G"), 0),
    "hugepages.pool.2M": writing(pool_knob(1), 1),
    "virtual_numa.system_pools": writing(pool_knob(0), 1),
    "hugepages.overcommit.2M": writing("sys/kernel/mm/hugepages/hugepages-2048kB/nr_overcommit_hugepages", 0),
    "hugepages.memory_left": writing("proc/meminfo", "MemTotal: 33030144 kB\nMemAvailable: 77824 kB"),
    "hugetlbfs./mnt/huge": lambda node: os.chmod(node.path("/mnt/huge"), 0o777),
    "thp.enabled": writing(f"{THP}/enabled", "always madvise [never]"),
    "thp.defrag": writing(f"{THP}/defrag", "always [defer] defer+madvise madvise never"),
    "slices.cgroup_v2": editing("proc/mounts", "/sys/fs/cgroup ", "/sys/fs/cgroup/unified "),
    "slices.system_memory_low": overriding("system.slice", "MemoryLow=0K"),
    "slices.jobs_memory_max": overriding("jobs.slice", "MemoryMax=infinity"),
    "slices.scheduler": lambda node: node.systemd.enable("slurmd.service", "slurmd"),
    "slices.offline_cpus": writing(f"{CPU}/online", "0-2,4"),
    "slices.exempt_services": lambda node: node.systemd.spawn("mmfsd", "/system.slice/gpfs.service"),
    "slices.system_cpus": overriding("init.scope", "AllowedCPUs=0-2"),
    "slices.system_nodes": overriding("init.scope", "AllowedMemoryNodes=0-3"),
    "slices.daemon_nodes": overriding("system.slice", "AllowedMemoryNodes=0-3"),
    "slices.user_threads": lambda node: node.systemd.spawn("agent", "/vendor.slice/agent.service"),
    "slices.job_cpus": overriding("jobs.slice", "AllowedCPUs=\nAllowedCPUs=2-6"),
    "slices.job_nodes": overriding("jobs.slice", "AllowedMemoryNodes=\nAllowedMemoryNodes=1"),
    "cpu_isolation.kernel_args": editing("proc/cmdline", "irqaffinity=0-1", "irqaffinity=0-2"),
    "cpu_isolation.nohz_full": writing(f"{CPU}/nohz_full", "2-6"),
    "cpu_isolation.rcu_patience": writing(RCU_PATIENCE, 0),
    "cpu_isolation.rcu": lambda node: node.machine.remove(f"proc/{node.pids['rcuop/7']}"),
    "cpu_isolation.unbalanced_cpus": writing(f"{CPU}/isolated", "2-7"),
    "cpu_isolation.watchdog_cpumask": writing("proc/sys/kernel/watchdog_cpumask", "0-7"),
    "cpu_isolation.timer_migration": writing("proc/sys/kernel/timer_migration", 0),
    "cpu_isolation.stat_interval": writing("proc/sys/vm/stat_interval", 1),
    "cpu_isolation.percpu_pagelist_high_fraction": writing("proc/sys/vm/percpu_pagelist_high_fraction", 0),
    "cpu_isolation.khugepaged": writing(f"{THP}/khugepaged/scan_sleep_millisecs", 10000),
    "cpu_isolation.workqueues": writing(WORKQUEUES, "07"),
    "cpu_isolation.writeback": writing(WRITEBACK, "83"),
    "cpu_isolation.new_interrupts": writing(NEW_INTERRUPTS, "ff"),
    "cpu_isolation.kernel_threads": lambda node: node.set_affinity(node.pids["kswapd0"], {1, 2}),
    "cpu_isolation.interrupts": lambda node: node.route(ETHERNET, {5}),
    "cpu_isolation.irqbalance": forgetting_drop_in("irqbalance.service"),
    "power.governor": writing(f"{CPU}/cpu5/cpufreq/scaling_governor", "powersave"),
    "power.idle_states": writing(f"{CPU}/cpu5/cpuidle/state2/disable", 0),
    "slices.job_starter": writing(f"sys/fs/cgroup{SCOPE}/cpuset.mems.effective", "0-3"),
    "slices.running_jobs": lambda node: node.place(node.pids["a-job"], {1, 2}, {1, 2}),
    "slices.reserved_cpus": lambda node: node.place(node.pids["slurmd"], {0, 4}),
    "memory.swappiness": writing("proc/sys/vm/swappiness", 60),
    "memory.zone_reclaim_mode": writing("proc/sys/vm/zone_reclaim_mode", 1),
    "memory.numa_balancing": writing("proc/sys/kernel/numa_balancing", 1),
    "memory.job_swap": overriding("jobs.slice", "MemorySwapMax=max"),
    "oom.scheduler": overriding("slurmd.service", "OOMPolicy=stop"),
    "hugetlb_limits.accounting": editing("proc/mounts", ",memory_hugetlb_accounting", ""),
    "hugetlb_limits.service": lambda node: node.systemd.stop("node-tuning-hugetlb.service"),
    "hugetlb_limits.jobs": writing("sys/fs/cgroup/jobs.slice/a.scope/memory.max", 1 << 30),
    "huge_malloc.heap": writing("sys/kernel/mm/hugepages/hugepages-2048kB/nr_overcommit_hugepages", 0),
    "huge_malloc.daemons": lambda node: node.machine.write(
        f"proc/{node.pids['sshd']}/environ", f"LD_PRELOAD={MIMALLOC}"
    ),
    "presets.offered": writing("run/node-tuning/presets/small.json", ""),
    "presets.job": writing("proc/sys/vm/swappiness", 99),
    "presets.ended": lambda node: node.scheduler.end_jobs(),
    "job_entry.socket": lambda node: os.chmod(node.path(SOCKET), 0o666),
    "single_copy.attach": writing("proc/sys/kernel/yama/ptrace_scope", 2),
    "kernel_modules.xpmem": lambda node: node.machine.remove("sys/module/xpmem"),
    "kernel_modules.xpmem.device": lambda node: os.chmod(node.path("/dev/xpmem"), 0o666),
    "kernel_modules.next_boot": lambda node: install_kernel(node, NEWER),
    "power.smt": writing(f"{CPU}/smt/active", 0),
    "devices.disk_read_ahead_kb": writing(READ_AHEAD, 128),
    "module_options.kvm.halt_poll_ns": writing(HALT_POLL, 200000),
    "kernel_args.site": editing("proc/cmdline", "audit=0", "audit=1"),
    "kernel.installed": lambda node: node.machine.remove(f"boot/vmlinuz-{FIRST}"),
    "kernel.selected": editing("boot/grub2/grub.cfg", FIRST, NEWER),
    "kernel.running": writing("proc/sys/kernel/osrelease", NEWER),
    "kernel.usable": writing(f"lib/modules/{FIRST}/modules.dep", "extra/lustre.ko.xz: extra/lnet.ko.xz"),
    "microcode.revision": editing("proc/cpuinfo", "0x3c", "0x3a"),
    "sysctl.kernel.hostname": writing("proc/sys/kernel/hostname", "n2"),
    "bios.version": writing("sys/class/dmi/id/bios_version", "1.1"),
    "bios.attribute.LogicalProc": writing(ATTRIBUTE, "Disabled"),
}
# Listed only when it does not pass.
SILENT = {"slices.cgroup_v2"}
# test_memory.py makes this one fail.
TIMED = {"swap.with_memory_free"}
EVERY_SETUP = (
    tune_everything,
    limit_memory,
    pin_everything,
    run_a_job_under_slurm,
    equip_for_jobs,
    run_a_job_with_a_preset,
    pci_tree.tune_a_gpu_node,
)
SETUPS = {
    **dict.fromkeys(pci_tree.SPOILERS, pci_tree.tune_a_gpu_node),
    **{name: equip_for_jobs for name in SPOILERS if name.startswith(("huge_malloc", "hugetlb_", "job_", "kernel_mod"))},
    "oom.scheduler": run_a_job_under_slurm,
    **dict.fromkeys(("presets.offered", "presets.job", "presets.ended"), run_a_job_with_a_preset),
    **dict.fromkeys(("slices.system_memory_low", "slices.jobs_memory_max"), limit_memory),
    **dict.fromkeys(("slices.job_starter", "slices.running_jobs", "slices.reserved_cpus"), run_a_job_under_slurm),
}


@pytest.mark.parametrize("check_id", sorted(SPOILERS))
def test_a_spoilt_setting_fails_its_check(prepared_node, check_id):
    is_pin = check_id.startswith(("kernel.", "microcode.", "bios."))
    node = prepared_node(pin_everything if is_pin else SETUPS.get(check_id, tune_everything))
    SPOILERS[check_id](node)
    check = checks(node)[check_id]
    assert check.status == "fail"
    assert check.hint


def test_every_check_passes_when_tuned_and_has_a_way_to_fail(prepared_node):
    emitted, sections = set(), set()
    for node in map(prepared_node, EVERY_SETUP):
        assert not_passing(node) == {}
        sections.update(store.running_generation(node)["sections"])
        emitted.update(checks(node))
    assert sections == set(NAMES)
    assert emitted - TIMED == set(SPOILERS) - SILENT


def test_every_check_that_the_source_names_has_a_way_to_fail():
    source = "".join(path.read_text() for path in Path(areas.__file__).parent.glob("*.py"))
    named = set(re.findall(rf'"((?:{"|".join(NAMES)})\.\w+)"', source))
    assert named >= SILENT
    assert named - set(SPOILERS) == set()


@pytest.mark.parametrize(
    "policy",
    [
        {"profile": "throughput"},
        {**LOW_NOISE, "virtual_numa": "fake", "system_memory": "8G", "hugepages": [{"size": "2M", "count": 30}]},
        {**LOW_NOISE, "isolcpus_domain": True, "nohz_full": False},
        {**PARTITIONED, "smt": False},
    ],
    ids=["throughput", "fake", "domain", "no-smt"],
)
def test_other_policies_pass_too(node, policy):
    tune(node, policy)
    assert not_passing(node) == {}


def test_verify_and_the_survey_change_nothing(prepared_node):
    node = prepared_node(tune_everything)
    for check_id in ("thp.enabled", "hugepages.pool.2M", "cpu_isolation.interrupts", "cpu_isolation.kernel_threads"):
        SPOILERS[check_id](node)
    before, node.commands = snapshot(node), []
    assert len(not_passing(node)) == 4
    assert survey(node, store.running_generation(node))["work"] == ["hugepages", "thp", "cpu_isolation"]
    assert snapshot(node) == before
    reading = (
        r"systemctl is-active|numactl|systemd-run .*(numactl --show| dd if=\S+ bs=\S+) > /run/\S+ 2>&1$|\S+ -I -S -c"
    )
    assert all(re.match(reading, line) for line in node.commands)

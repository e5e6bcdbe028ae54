"""The name, the variables and the command that each source of noise gets."""

import re
import shlex

import pytest

from plugins.module_utils.operations.diagnosis import known_sources
from plugins.module_utils.operations.diagnosis.ledger import OTHERS, Source
from plugins.module_utils.operations.diagnosis.owners import Owner
from plugins.module_utils.operations.diagnosis.remedies import Adviser
from plugins.module_utils.state import store
from plugins.module_utils.state.generation import NO_GENERATION
from plugins.module_utils.state.live import LiveNode

from . import pci_tree
from .fake_kernel import ETHERNET, INFINIBAND, NVME
from .test_slowdowns import VARIABLES

APPLY = "node-tuning apply"
CRON = Owner("cron", "/system.slice/cron.service")
LOGIN = Owner("top", "/user.slice/user-7.slice/session-41.scope")
JOB = Owner("solver", "/jobs.slice/job-1.scope", "/jobs.slice/job-1.scope")
STEP = Owner("a.out", "/jobs.slice/slurmstepd.scope/job_7/step_0/user", "/jobs.slice/slurmstepd.scope/job_7")


def kernel(name):
    return Owner(name, is_kernel=True)


def thread(owner):
    return Source("kernel_thread" if owner.is_kernel else "thread", "", owner)


def moving(unit):
    return f"systemctl set-property --runtime {unit} AllowedCPUs=0-1"


def variables_in(words):
    named = set(re.findall(r"node_tuning_(\w+)", words))
    assert [name for name in named if f"`node_tuning_{name}`" not in VARIABLES] == []
    return named


def advised(node, source, cpus=range(2, 8)):
    """Its name, the variables of its remedy, and its command."""
    described = Adviser(LiveNode(node, store.running_generation(node) or NO_GENERATION), set(cpus)).describe(source, 2)
    assert described.advice.remedy.endswith(".")
    return described.name, variables_in(described.advice.remedy), described.advice.command


def holds(node, source, name, variable, command):
    """A remedy may name more variables than the one that it must."""
    found_name, variables, found_command = advised(node, source)
    return (found_name, variable if variable in variables else "", found_command) == (name, variable, command)


@pytest.mark.parametrize(
    ("source", "name", "variable", "command"),
    [
        (thread(CRON), "cron (cron.service)", "profile", moving("cron.service")),
        (thread(LOGIN), "top (a login)", "profile", moving("session-41.scope")),
        (thread(Owner("a", "/system.slice/run-r1f.scope")), "a (systemd-run)", "profile", moving("run-r1f.scope")),
        (thread(Owner("a", "/system.slice/a@7.service")), "a (a@.service)", "profile", moving("a@7.service")),
        (thread(Owner("an ended process")), "an ended process", "profile", ""),
        (thread(JOB), "solver (a job)", "", "systemctl stop job-1.scope"),
        (thread(STEP), "a.out (a job)", "", ""),
        (thread(Owner("a", "/jobs.slice/pbs.service", "/jobs.slice/pbs.service")), "a (a job)", "", ""),
        (thread(Owner("a", "/jobs.slice/job_1", "/jobs.slice/job_1")), "a (a job)", "", ""),
        (thread(Owner("pbs_mom", "/system.slice/pbs.service")), "pbs_mom (pbs.service)", "profile", ""),
        (Source("softirq", "RCU"), "RCU", "rcu_patience_ms", ""),
        (thread(kernel("swapper")), "swapper", "", ""),
        (Source("timer", "local timer"), "local timer", "machine_check_interval", ""),
        (Source("timer", "dev_watchdog"), "dev_watchdog", "", APPLY),
        (Source("softirq", "NET_RX"), "NET_RX", "sysfs", ""),
        (thread(Owner("step", "/jobs.slice/slurmstepd.scope/system")), "step (slurmstepd.scope)", "", ""),
        (thread(Owner("slurmd", "/jobs.slice/slurmd.service")), "slurmd (slurmd.service)", "confine_scheduler", ""),
        (thread(Owner("a", "/datapath.slice/a.service")), "a (a.service)", "exempt_services", moving("a.service")),
        (thread(kernel("kworker")), "a kernel worker without an item", "", ""),
        (thread(kernel("ksmd")), "ksmd", "ksm", "echo 0 > /sys/kernel/mm/ksm/run"),
        (thread(kernel("ptlrpcd_00")), "ptlrpcd_00", "exempt_kernel_threads", ""),
        (thread(kernel("jbd2/sda1-8")), "jbd2/sda1-8", "profile", ""),
        (thread(kernel("irq/30-eth0")), "eth0", "profile", "echo 0-1 > /proc/irq/30/smp_affinity_list"),
        (Source("interrupt", "nvme0q1", None, str(NVME)), "nvme0q1", "", ""),
        (Source("interrupt", "gone", None, "99"), "gone", "", ""),
        (
            Source("interrupt", "mlx5_comp0", None, str(INFINIBAND)),
            "mlx5_comp0",
            "exempt_interrupts",
            "echo 0-1 > /proc/irq/32/smp_affinity_list",
        ),
        (
            Source("interrupt", "perf_event_nmi_handler", None, "NMI"),
            "perf_event_nmi_handler",
            "nmi_watchdog",
            "sysctl kernel.nmi_watchdog=0",
        ),
        (Source("timer", "tick"), "the timer tick", "profile", ""),
        (Source("timer", "watchdog_timer_fn"), "watchdog_timer_fn", "profile", ""),
        (Source("timer", "wake", CRON), "wake for cron (cron.service)", "profile", moving("cron.service")),
        (Source("timer", "wake", JOB), "wake for solver (a job)", "", ""),
        (Source("timer", "poll [igb]"), "poll [igb]", "module_options", "modinfo igb"),
        (Source("timer", "unheard_of"), "unheard_of", "", ""),
        (
            Source("workqueue", "vmstat_update", kernel("kworker")),
            "vmstat_update",
            "sysctl",
            "sysctl vm.stat_interval=300",
        ),
        (Source("workqueue", "wb_workfn", None, "kworker/u"), "wb_workfn", "profile", ""),
        (Source("workqueue", "drain", CRON), "drain for cron (cron.service)", "", ""),
        (Source("ipi", "peek", LOGIN), "peek from top (a login)", "", ""),
        (Source("ipi", "peek", kernel("ksmd")), "peek from ksmd", "ksm", "echo 0 > /sys/kernel/mm/ksm/run"),
        (Source("ipi", "flush_tlb_func", JOB), "TLB shootdowns from solver (a job)", "numa_balancing", ""),
        (Source("ipi", "flush_tlb_func_remote"), "TLB shootdowns", "numa_balancing", ""),
        (
            Source("ipi", "flush_tlb_func", kernel("kcompactd")),
            "TLB shootdowns from kcompactd",
            "compaction_proactiveness",
            "sysctl vm.compaction_proactiveness=0",
        ),
        (Source("thread", OTHERS), OTHERS, "", ""),
    ],
)
def test_on_an_untuned_node(node, source, name, variable, command):
    assert holds(node, source, name, variable, command), advised(node, source)


@pytest.mark.parametrize(
    ("source", "name", "variable", "command"),
    [
        (thread(CRON), "cron (cron.service)", "", moving("cron.service")),
        (thread(kernel("rcuop")), "rcuop", "", APPLY),
        (Source("interrupt", "eth0-rx-0", None, str(ETHERNET)), "eth0-rx-0", "", APPLY),
        (Source("workqueue", "wb_workfn", None, "kworker/u"), "wb_workfn", "", APPLY),
        (Source("timer", "tick"), "a stray timer tick", "", ""),
    ],
)
def test_a_tuned_node_is_not_told_to_get_a_profile(partitioned, source, name, variable, command):
    assert holds(partitioned, source, name, variable, command), advised(partitioned, source)
    assert "profile" not in advised(partitioned, source)[1]


def test_an_isolated_cpu_with_a_tick_is_told_to_go_tickless(partitioned):
    partitioned.machine.write("sys/devices/system/cpu/nohz_full", "(null)")
    assert advised(partitioned, Source("timer", "tick")) == ("the timer tick", {"nohz_full"}, "")


@pytest.mark.parametrize("keeper", sorted(known_sources.TICK_KEEPERS))
def test_a_tick_is_named_by_what_keeps_it_running(partitioned, keeper):
    assert known_sources.TICK_KEEPERS[keeper][0] in advised(partitioned, Source("timer", "tick", None, keeper))[0]


def test_every_variable_of_a_known_source_exists():
    assert "thp" in variables_in(" ".join(each.remedy for each in known_sources._KNOWN))


def test_an_interrupt_is_named_with_its_device_and_stays_where_it_is(node):
    address = pci_tree.add_device(node.machine, pci_tree.ETHERNET, 0x30, 0, "net/eth0", [ETHERNET])[3]
    assert advised(node, Source("interrupt", "rx-0", None, str(ETHERNET)))[0] == f"rx-0 (eth0 {address})"
    assert node.cpus_of_interrupt(ETHERNET) == "7"


def test_an_interrupt_line_names_its_device_unless_that_shares_it(node):
    source = Source("interrupt", "card", None, str(ETHERNET))
    for address, name in (("0000:00:01.0", "card (0000:00:01.0)"), ("0000:00:02.0", "card")):
        pci_tree.set_files(node.machine, address, irq=ETHERNET, driver="")
        assert advised(node, source)[0] == name


def test_with_every_cpu_watched_there_is_nowhere_to_move_to(node):
    sources = (thread(CRON), Source("interrupt", "eth0-rx-0", None, str(ETHERNET)))
    assert [advised(node, source, range(8))[2] for source in sources] == ["", ""]


def test_a_units_name_is_one_word_of_a_command(node):
    unit = "a\\x2db; $(c) 'd'.service"
    words = shlex.split(advised(node, Source("thread", "", Owner("$(name)", f"/system.slice/{unit}")))[2])
    assert unit in words
    assert "$(name)" not in " ".join(words)


@pytest.mark.parametrize(("name", "can_be_slowed"), [("acctg", True), ("acctg_prof", False)])
def test_only_slurms_polling_thread_follows_its_frequency(node, name, can_be_slowed):
    source = thread(Owner(name, "/jobs.slice/slurmstepd.scope/job_7/step_0/slurm"))
    remedy = Adviser(LiveNode(node, NO_GENERATION), {2}).describe(source, 2).advice.remedy
    assert ("JobAcctGatherFrequency" in remedy) == can_be_slowed

"""A booted node over a Machine's tree. No command and no write of it reaches the real machine."""

import contextlib
import errno
import io
import os
import re
import shutil
import sys

from plugins.module_utils.host.tree import Host, Output
from plugins.module_utils.operations import cli
from plugins.module_utils.state import trial
from plugins.module_utils.values import cpulist

from . import fake_numa
from .fake_grub import FakeGrub
from .fake_programs import PROGRAMS
from .fake_systemd import FakeSystemd
from .machine import CPU, NODE, Machine

THP = "/sys/kernel/mm/transparent_hugepage"
WORKQUEUES = "/sys/devices/virtual/workqueue/cpumask"
WRITEBACK = "/sys/bus/workqueue/devices/writeback/cpumask"
NEW_INTERRUPTS = "/proc/irq/default_smp_affinity"
RCU_PATIENCE = "sys/module/rcutree/parameters/nohz_full_patience_delay"
# The drivers put these on the last CPU, whatever irqaffinity= says.
ETHERNET, NVME, INFINIBAND = 30, 31, 32
_HANDLERS = {ETHERNET: "eth0-rx-0", NVME: "nvme0q1", INFINIBAND: "mlx5_comp0"}
_KERNEL_THREAD, _BOUND = 0x00200000, 0x04000000
_PAGE_SIZES_KIB = {"2M": 2048, "1G": 1048576}


def _refusal(number):
    return OSError(number, os.strerror(number))


def pool_knob(node, size="2M"):
    return f"/{NODE}/node{node}/hugepages/hugepages-{_PAGE_SIZES_KIB[size]}kB/nr_hugepages"


class FakeKernel(Host):
    is_capture = False
    is_booted = True

    def __init__(self, root, **shape):
        super().__init__(str(root))
        self._fit(shape)
        self.grub, self.systemd = FakeGrub(self.machine), FakeSystemd(self)
        self.commands, self.boots, self.journal = [], [], ""
        self.programs = dict(PROGRAMS)
        self.is_root = self.has_free_vectors = self.defaults_to_cgroup_v2 = True
        self.managed_interrupts = {NVME}
        self.ignored_arguments, self.fatal_argument = set(), None
        # By node: the most huge pages that it can find now, and after each compaction.
        self.page_supply = {}
        self.scheduler = self.root_mount = None
        self.reboot()

    def _fit(self, shape):
        self.machine = Machine(self.root, **shape)
        self._firmware_srat = self.read_bytes(fake_numa.SRAT)

    def replace_hardware(self, **shape):
        config = self.grub.config.read_bytes()
        self._fit(shape)
        self.grub.config.write_bytes(config)
        self.reboot()

    def add_power_drivers(self):
        for cpu in self.machine.cpus:
            self.machine.write(f"{CPU}/cpu{cpu}/cpufreq/scaling_available_governors", "performance powersave")
            self.machine.write(f"{CPU}/cpu{cpu}/cpufreq/scaling_governor", "powersave")
            for state, latency_us in enumerate((0, 10, 133)):
                self.machine.write(f"{CPU}/cpu{cpu}/cpuidle/state{state}/latency", latency_us)
                self.machine.write(f"{CPU}/cpu{cpu}/cpuidle/state{state}/disable", 0)

    def which(self, program):
        return f"/usr/bin/{program}" if program in self.programs else None

    def run(self, argv, stdin=b"", is_patient=False):
        self.commands.append(" ".join(argv))
        name = "python" if argv[0] == sys.executable else argv[0]
        if name not in self.programs:
            return Output(127, "", f"{argv[0]} is not installed")
        return self.programs[name](self, list(argv), stdin)

    def run_with_profile(self, argv):
        self.commands.append(" ".join(argv))
        return self.scheduler.run(list(argv)) if self.scheduler else Output(127, "", f"{argv[0]}: not found")

    def write_knob(self, path, value):
        self._require_booted(path)
        interrupt, pool = re.match(r"/proc/irq/([0-9]+)/", path), re.search(r"node([0-9]+)/(.*)", path)
        if not self.is_root:
            raise _refusal(errno.EACCES)
        if path.endswith("/cgroup.subtree_control"):
            for child in filter(os.path.isdir, (self.machine.root / os.path.dirname(path[1:])).iterdir()):
                (child / "hugetlb.2MB.rsvd.max").touch()
        elif pool and pool.group(2) == "compact":
            supply = self.page_supply.get(int(pool.group(1)), [])
            del supply[: len(supply) > 1]
        elif not self.exists(path):
            raise _refusal(errno.ENOENT)
        elif interrupt:
            self._move_interrupt(int(interrupt.group(1)), value)
        elif pool:
            self.machine.write(path, min([int(value), *self.page_supply.get(int(pool.group(1)), [])[:1]]))
        else:
            self.machine.write(path, self._as_read_back(path, value))

    def _as_read_back(self, path, value):
        if path in (WORKQUEUES, WRITEBACK, NEW_INTERRUPTS) and max(map(len, value.split(","))) > 8:
            raise _refusal(errno.EOVERFLOW)
        if os.path.dirname(path) != THP and not path.endswith("/queue/scheduler"):
            return value
        choices = [choice.strip("[]") for choice in self.read(path).split()]
        if value not in choices:
            raise _refusal(errno.EINVAL)
        return " ".join(f"[{choice}]" if choice == value else choice for choice in choices)

    def _move_interrupt(self, number, value):
        if number in self.managed_interrupts:
            raise _refusal(errno.EIO)
        if not re.fullmatch("[0-9,-]+", value):
            raise _refusal(errno.EINVAL)
        if not self.has_free_vectors:
            raise _refusal(errno.ENOSPC)
        self.route(number, cpulist.parse(value))

    def route(self, number, cpus):
        self.machine.write(f"proc/irq/{number}/smp_affinity_list", cpulist.render(cpus))
        self.machine.write(f"proc/irq/{number}/effective_affinity_list", min(cpus))

    def set_affinity(self, thread_id, cpus):
        self._require_booted(f"thread {thread_id}")
        if not thread_id:
            self.own_cpus = cpus
            return
        if self._flags[thread_id] & _BOUND:
            raise _refusal(errno.EINVAL)
        self.place(thread_id, cpus)

    def add_thread(self, name, cpus, nodes=(0,), cgroup="/", flags=0, pid=None, family=(0, 0)):
        pid = pid or max(self._flags, default=1) + 1
        self._flags[pid], self._families[pid], self.pids[name] = flags, family, pid
        self.machine.write(f"proc/{pid}/comm", name)
        self.machine.write(f"proc/{pid}/oom_score_adj", 0)
        self.machine.write(f"proc/{pid}/stat", f"{pid} ({name}) S 0 0 0 0 -1 {flags} 0")
        self.machine.write(f"proc/{pid}/cgroup", f"0::{cgroup}")
        self.place(pid, cpus, nodes)
        os.mkdir(self.path(f"proc/{pid}/task"))
        os.symlink("..", self.path(f"proc/{pid}/task/{pid}"))
        return pid

    def place(self, pid, cpus, nodes=(0,)):
        lists = f"Cpus_allowed_list:\t{cpulist.render(cpus)}\nMems_allowed_list:\t{cpulist.render(nodes)}"
        parent, uid = self._families[pid]
        self.machine.write(f"proc/{pid}/status", f"Pid:\t{pid}\nPPid:\t{parent}\nUid:\t{uid}\t{uid}\n{lists}")

    def cpus_of(self, name):
        return re.search(r"Cpus_allowed_list:\t(.*)", self.read(f"/proc/{self.pids[name]}/status")).group(1)

    def cpus_of_interrupt(self, number):
        return self.read(f"/proc/irq/{number}/smp_affinity_list")

    def reboot(self, chosen=None, is_orderly=True):
        if is_orderly and self.exists(trial.GUARD_FILE) and trial.is_this_boot(self):
            # What the trial's guard does when systemd stops it.
            self.machine.remove(trial.GUARD_FILE)
        self.boots.append(self.grub.boot(chosen))
        while self.fatal_argument in (*self.boots[-1].arguments, self.boots[-1].kernel):
            assert any(re.fullmatch("panic=-?[1-9][0-9]*", word) for word in self.boots[-1].arguments), "the node hangs"
            assert len(self.boots) < 20, "the node is in a boot loop"
            self.boots.append(self.grub.boot())
        self._start_kernel(self.boots[-1])
        self.systemd.start_manager()
        self._run_boot_service("apply")
        last = [self.scheduler.unit] if self.scheduler else []
        for unit in self.systemd.enabled:
            if unit not in last:
                self.systemd.start(unit)
        self._run_boot_service("boot")
        for unit in last:
            self.systemd.start(unit)

    def _run_boot_service(self, command):
        if self.exists("/var/lib/node-tuning"):
            output = io.StringIO()
            with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
                cli.main([command], self)
            self.journal += output.getvalue()

    def _start_kernel(self, loaded):
        for directory in ("run", "sys/fs/cgroup", *(f"proc/{pid}" for pid in self.numbered("/proc"))):
            shutil.rmtree(self.path(directory), ignore_errors=True)
        pairs = [word.partition("=")[::2] for word in loaded.arguments]
        pairs = [(key, value) for key, value in pairs if key not in self.ignored_arguments]
        given = dict(pairs)
        self.online = set(self.machine.cpus[:: 2 if "nosmt" in given else 1])
        self.has_cgroup_v2 = given.get("systemd.unified_cgroup_hierarchy", str(int(self.defaults_to_cgroup_v2))) == "1"
        isolated = given.get("isolcpus", "")
        mounts = [line for line in self.lines("/proc/mounts") if line.startswith("/dev/")]
        mounts = [self.root_mount] if self.root_mount else mounts
        cgroups = "cgroup2 /sys/fs/cgroup cgroup2" if self.has_cgroup_v2 else "cgroup /sys/fs/cgroup/cpuset cgroup"
        for path, value in {
            "proc/cmdline": " ".join([f"BOOT_IMAGE={loaded.kernel}", *loaded.arguments]),
            "proc/mounts": "\n".join([*mounts, f"{cgroups} rw 0 0"]),
            "proc/sys/kernel/osrelease": loaded.kernel.partition("vmlinuz-")[2],
            "proc/sys/kernel/random/boot_id": f"boot-{len(self.boots)}",
            "proc/sys/kernel/hostname": "n1.example.org",
            "proc/sys/kernel/panic": given.get("panic", 0),
            "proc/sys/kernel/softlockup_panic": given.get("softlockup_panic", 0),
            "proc/sys/kernel/hardlockup_panic": int(("nmi_watchdog", "panic") in pairs),
            "proc/sys/kernel/watchdog_cpumask": cpulist.render(self.machine.cpus),
            "proc/sys/kernel/timer_migration": 0,
            "proc/sys/kernel/numa_balancing": 1,
            "proc/sys/vm/stat_interval": 1,
            "proc/sys/vm/swappiness": 60,
            "proc/sys/vm/zone_reclaim_mode": 0,
            "sys/fs/cgroup/cgroup.controllers": "cpuset memory hugetlb" if self.has_cgroup_v2 else "",
            "proc/sys/vm/percpu_pagelist_high_fraction": 0,
            f"{THP}/khugepaged/scan_sleep_millisecs": 10000,
            RCU_PATIENCE: given.get("rcutree.nohz_full_patience_delay", 0),
            f"{CPU}/online": cpulist.render(self.online),
            f"{CPU}/smt/active": int("nosmt" not in given),
            f"{CPU}/nohz_full": given.get("nohz_full", "(null)"),
            f"{CPU}/isolated": re.sub("[a-z_]+,", "", isolated) if "domain" in isolated else "",
            f"{THP}/enabled": "always [madvise] never",
            f"{THP}/defrag": "always defer defer+madvise [madvise] never",
            "sys/kernel/mm/hugepages/hugepages-2048kB/nr_overcommit_hugepages": 0,
            **dict.fromkeys((WORKQUEUES, WRITEBACK, NEW_INTERRUPTS), cpulist.render_mask(self.machine.cpus)),
        }.items():
            self.machine.write(path, value)
        if self.exists(f"{CPU}/cpu0/cpufreq"):
            self.add_power_drivers()
        self._find_nodes(loaded.initrds, given.get("numa"))
        self._reserve_pages(pairs)
        self._start_threads_and_drivers(cpulist.parse(given.get("rcu_nocbs", "")))

    def _find_nodes(self, initrds, numa):
        srat = self._firmware_srat
        if initrds and self.grub.file(initrds[0]).exists():
            table = fake_numa.early_files(self.grub.file(initrds[0]).read_bytes()).get("kernel/firmware/acpi/srat.aml")
            srat = table if table and fake_numa.overrides(table, srat) else srat
        self.machine.write(fake_numa.SRAT, srat)
        nodes = [(sorted(self.online.intersection(cpus)), *rest) for cpus, *rest in fake_numa.nodes_of(srat)]
        self.nodes = fake_numa.emulated(nodes, numa[len("fake=") :]) if numa else nodes
        self.machine.set_nodes(self.nodes)

    def _reserve_pages(self, pairs):
        size = "2M"
        for key, value in pairs:
            size = value if key == "hugepagesz" else size
            if key == "hugepages":
                even = [(node, int(value) // len(self.nodes)) for node in range(len(self.nodes)) if value.isdigit()]
                for node, count in even or re.findall("([0-9]+):([0-9]+)", value):
                    self.machine.write(pool_knob(node, size), count)

    def _start_threads_and_drivers(self, offloaded):
        self._flags, self._families, self.pids = {}, {}, {}
        for name in ("kswapd0", "ptlrpcd_00", *(f"rcuop/{cpu}" for cpu in sorted(offloaded & self.online))):
            self.add_thread(name, self.online, flags=_KERNEL_THREAD)
        self.add_thread("ksoftirqd/2", {2}, flags=_KERNEL_THREAD | _BOUND)
        for number, handler in _HANDLERS.items():
            os.makedirs(self.path(f"proc/irq/{number}/{handler}"), exist_ok=True)
            self.route(number, {max(self.online)})

"""systemd on cgroup v2: drop-ins, cpusets, and the daemons that matter to the tuning."""

import re

from plugins.module_utils.values import cpulist

CGROUP = "sys/fs/cgroup"
THP_ENABLED = "/sys/kernel/mm/transparent_hugepage/enabled"


def _assignments(text):
    return {name: value.strip('"') for name, value in re.findall(r"(?m)^(\w+)=(.*)$", text)}


class FakeSystemd:
    def __init__(self, kernel):
        self.kernel = kernel
        # The process of each enabled service.
        self.enabled = {"ssh.service": "sshd"}

    def start_manager(self):
        self.settings, self.cpusets, self.pids, self.cgroups = {}, {}, {}, {}
        self.slices = {"init.scope", "system.slice"}
        affinity = _assignments(self.kernel.read("/etc/systemd/system.conf") or "").get("CPUAffinity")
        self.affinity = cpulist.parse(affinity) if affinity else self.kernel.online
        self.spawn("systemd", "/init.scope", pid=1)
        self.reload()
        self.write_cgroups()

    def enable(self, unit, process):
        self.kernel.machine.write(f"usr/lib/systemd/system/{unit}", "[Service]")
        self.kernel.machine.write(f"etc/systemd/system/multi-user.target.wants/{unit}", "")
        self.enabled[unit] = process
        self.start(unit)

    def allowed(self, cgroup):
        """The CPUs and memory nodes of a process there. Its inherited mask counts where it fits the cpuset."""
        cpuset = self.cpusets.get(cgroup.split("/")[1], {})
        cpus = cpuset.get("AllowedCPUs", self.kernel.online) & self.kernel.online
        nodes = set(range(len(self.kernel.nodes)))
        nodes &= cpuset.get("AllowedMemoryNodes", nodes)
        # A unit that asks for nothing of its slice's gets all of that.
        own = self._cpuset_of([*cgroup.split("/"), ""][2])
        cpus, nodes = own.get("AllowedCPUs", cpus) & cpus or cpus, own.get("AllowedMemoryNodes", nodes) & nodes or nodes
        return cpus & self.affinity or cpus, nodes

    def _cpuset_of(self, unit):
        """Its type's, unless it has a drop-in of the same name."""
        kind, root = unit.rpartition(".")[2], self.kernel.machine.root / "run/systemd/system"
        is_hidden = any((root / f"{unit}.d" / path.name).exists() for path in root.glob(f"{kind}.d/*.conf"))
        return self.cpusets.get(unit if is_hidden else kind, {})

    def spawn(self, name, cgroup, pid=None, parent=1, uid=0):
        pid = self.kernel.add_thread(name, *self.allowed(cgroup), cgroup=cgroup, pid=pid, family=(parent, uid))
        self.cgroups[pid] = cgroup
        return pid

    def reload(self):
        """The kernel learns of the new settings only when a slice next starts."""
        self.settings = {}
        for top in ("run", "etc"):
            for path in sorted(self.kernel.machine.root.glob(f"{top}/systemd/system/*.d/*.conf")):
                self.settings.setdefault(path.parent.stem, {}).update(_assignments(path.read_text()))

    def write_cgroups(self):
        """A cpuset stays as it was when its setting goes; a memory limit does not."""
        if not self.kernel.has_cgroup_v2:
            return
        write = self.kernel.machine.write
        for unit, settings in self.settings.items():
            wanted = {key: cpulist.parse(value) for key, value in settings.items() if key.startswith("Allowed")}
            self.cpusets.setdefault(unit, {}).update(wanted)
        for unit in self.slices - {"init.scope"}:
            for key, name, unset in (("MemoryLow", "memory.low", 0), ("MemoryMax", "memory.max", "max")):
                value = self.settings.get(unit, {}).get(key, "infinity")
                write(f"{CGROUP}/{unit}/{name}", unset if value == "infinity" else int(value.rstrip("K")) << 10)
            write(f"{CGROUP}/{unit}/memory.swap.max", self.settings.get(unit, {}).get("MemorySwapMax", "max"))
            write(f"{CGROUP}/{unit}/cpuset.mems.effective", cpulist.render(self.allowed(f"/{unit}")[1]))
        for unit in set(self.pids) & {"slurmd.service"}:
            write(
                f"{CGROUP}/system.slice/{unit}/memory.swap.max", self.settings.get(unit, {}).get("MemorySwapMax", "max")
            )
        journal = "system.slice/systemd-journald.service"
        write(f"{CGROUP}/{journal}/cpuset.mems.effective", cpulist.render(self.allowed(f"/{journal}")[1]))
        for pid, cgroup in self.cgroups.items():
            self.kernel.place(pid, *self.allowed(cgroup))

    def start(self, unit):
        settings = self.settings.get(unit, {})
        if unit.endswith(".slice"):
            self.slices.add(unit)
            self.write_cgroups()
        elif unit not in self.pids and not self.kernel.exists(settings.get("ConditionPathExists", "!/none")[1:]):
            self.pids[unit] = self.spawn(
                self.enabled.get(unit, unit), f"/{settings.get('Slice', 'system.slice')}/{unit}"
            )
            self.kernel.machine.write(f"proc/{self.pids[unit]}/oom_score_adj", settings.get("OOMScoreAdjust", 0))
            if unit == "slurmd.service":
                self.write_cgroups()
            if unit == "irqbalance.service":
                self._run_irqbalance(self.pids[unit], settings)
            if unit == "tuned.service":
                self._thp_before_tuned = re.search(r"\[(.*)\]", self.kernel.read(THP_ENABLED)).group(1)
                self.kernel.write_knob(THP_ENABLED, "never")

    def stop(self, unit):
        if unit.endswith(".slice"):
            self.slices.remove(unit)
            self.kernel.machine.remove(f"{CGROUP}/{unit}")
            return
        self.end(self.pids.pop(unit))
        if unit == "tuned.service":
            self.kernel.write_knob(THP_ENABLED, self._thp_before_tuned)

    def end(self, pid):
        del self.cgroups[pid]
        self.kernel.machine.remove(f"proc/{pid}")

    def _run_irqbalance(self, pid, settings):
        """It puts every interrupt that it may move on the last CPU that it may use."""
        kernel, paths = self.kernel, ["/etc/default/irqbalance", settings.get("EnvironmentFile", "/none")]
        environment = _assignments("\n".join(kernel.read(path) or "" for path in paths))
        kernel.machine.write(f"proc/{pid}/environ", "".join(f"{k}={v}\0" for k, v in environment.items()).encode())
        target = max(kernel.online - cpulist.parse(environment.get("IRQBALANCE_BANNED_CPULIST", "")))
        for number in set(kernel.numbered("/proc/irq")) - kernel.managed_interrupts:
            if f"--banirq={number}" not in environment.get("IRQBALANCE_ARGS", "").split():
                kernel.route(number, {target})

    def systemctl(self, verb, *words):
        unit = words[-1] if words else None
        if verb == "is-active":
            return 0 if unit in self.pids else 3
        steps = {"daemon-reload": [lambda _: self.reload()], "start": [self.start], "stop": [self.stop]}
        for step in [self.stop] * (unit in self.pids) + [self.start] if verb == "restart" else steps[verb]:
            step(unit)
        return 0

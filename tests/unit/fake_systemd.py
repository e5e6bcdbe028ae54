"""systemd on cgroup v2: drop-ins, cpusets, and the daemons that matter to the tuning."""

import re

from plugins.module_utils.values import cpulist

CGROUP = "sys/fs/cgroup"
THP_ENABLED = "/sys/kernel/mm/transparent_hugepage/enabled"
_TYPES = ("service", "socket", "mount", "swap", "scope")
# From systemd's NEWS and bug reports, and the change log of EL8's package. Each has what systemctl prints, whether it
# knows AllowedCPUs=, and whose drop-in counts where a type and a unit have one of the same name.
RELEASES = {
    "SLES 15 SP2": ("systemd 234", False, None),
    "EL 8.1": ("systemd 239", False, None),
    "EL 8.6": ("systemd 239 (239-58.el8_6.8)", True, None),
    "EL 8.8": ("systemd 239 (239-74.el8_8.5)", True, "type"),
    "EL 8.10": ("systemd 239 (239-82.el8_10.3)", True, "unit"),
    "244": ("systemd 244 (244.1-1)", True, "type"),
    "Ubuntu 20.04": ("systemd 245 (245.4-4ubuntu3.24)", True, "unit"),
    "Debian 11": ("systemd 247 (247.3-7+deb11u6)", True, "unit"),
    "SLES 15 SP5": ("systemd 249 (249.17+suse.191)", True, "unit"),
}


def _assignments(text):
    return {name: value.strip('"') for name, value in re.findall(r"(?m)^(\w+)=(.*)$", text)}


class FakeSystemd:
    def __init__(self, kernel):
        self.kernel = kernel
        # The process of each enabled service.
        self.enabled = {"ssh.service": "sshd"}
        self.banner, self.has_cpusets, self.winner = "systemd 257 (257.8-1)", True, "unit"

    def install(self, release):
        self.banner, self.has_cpusets, self.winner = RELEASES[release]
        self.kernel.machine.write(f"usr/lib/systemd/libsystemd-shared-{self.banner.split()[1]}.so", "")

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
        cpuset = self._cpuset_of(cgroup.split("/")[1])
        cpus = cpuset.get("AllowedCPUs", self.kernel.online) & self.kernel.online
        nodes = set(range(len(self.kernel.nodes)))
        nodes &= cpuset.get("AllowedMemoryNodes", nodes)
        # A unit that asks for nothing of its slice's gets all of that.
        own = self._cpuset_of([*cgroup.split("/"), ""][2])
        cpus, nodes = own.get("AllowedCPUs", cpus) & cpus or cpus, own.get("AllowedMemoryNodes", nodes) & nodes or nodes
        return cpus & self.affinity or cpus, nodes

    def _cpuset_of(self, unit):
        return self.cpusets.get(unit, self.cpusets.get(unit.rpartition(".")[2], {}))

    def spawn(self, name, cgroup, pid=None, parent=1, uid=0):
        pid = self.kernel.add_thread(name, *self.allowed(cgroup), cgroup=cgroup, pid=pid, family=(parent, uid))
        self.cgroups[pid] = cgroup
        return pid

    def reload(self):
        """The kernel learns of the new settings only when a slice next starts."""
        found, self.drop_ins = {}, {}
        for top in ("run", "etc"):
            for path in self.kernel.machine.root.glob(f"{top}/systemd/system/*.d/*.conf"):
                if self.winner or path.parent.stem not in _TYPES:
                    found.setdefault(path.parent.stem, {})[path.name] = path.read_text()
                    self.drop_ins[path.parent.stem, path.name] = f"/{path.relative_to(self.kernel.machine.root)}"
        self.settings = {}
        for unit, own in found.items():
            types = found.get(unit.rpartition(".")[2], {})
            files = {**own, **types} if self.winner == "type" else {**types, **own}
            self.settings[unit] = self._parse("\n".join(files[name] for name in sorted(files)))

    def _parse(self, text):
        """A list of CPUs or nodes adds to the one before it, and an empty one clears it."""
        settings = {key: value for key, value in _assignments(text).items() if not key.startswith("Allowed")}
        for key, value in re.findall(r"(?m)^(Allowed\w+)=(.*)$", text) if self.has_cpusets else ():
            settings[key] = value and ",".join(filter(None, [settings.get(key), value]))
        return {key: value for key, value in settings.items() if value}

    def write_cgroups(self):
        """A cpuset stays as it was when its setting goes; a memory limit does not."""
        if not self.kernel.has_cgroup_v2:
            return
        write = self.kernel.machine.write
        for unit in {*self.settings, *self.cpusets}:
            settings = self.settings.get(unit, self.settings.get(unit.rpartition(".")[2], {}))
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
                self.enabled.get(unit, unit), f"/{settings.get('Slice', 'system.slice')}/{unit}".replace("/-.slice", "")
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
        if verb == "kill":
            return 0
        steps = {"daemon-reload": [lambda _: self.reload()], "start": [self.start], "stop": [self.stop]}
        for step in [self.stop] * (unit in self.pids) + [self.start] if verb == "restart" else steps[verb]:
            step(unit)
        return 0

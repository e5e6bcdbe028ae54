"""Made-up energy meters, laid out as the kernel's powercap and hwmon classes are."""

POWERCAP, HWMON = "sys/class/powercap", "sys/class/hwmon"
# Those of a Xeon, in microjoules.
PACKAGE_RANGE, DRAM_RANGE = 262143328850, 65712999613


class Counter:
    def __init__(self, machine, path, microjoules=1, wraps_at=1 << 64):
        self.machine, self.path, self.microjoules, self.wraps_at = machine, path, microjoules, wraps_at
        self.add(0)

    def add(self, joules):
        self.microjoules = (self.microjoules + round(joules * 1e6)) % self.wraps_at
        # In one step, since another thread may be reading.
        self.machine.write(f"{self.path}.new", self.microjoules)
        (self.machine.root / f"{self.path}.new").rename(self.machine.root / self.path)


def add_zone(machine, zone, name):
    """Its counter is 10 J short of wrapping."""
    wraps_at = DRAM_RANGE if name == "dram" else PACKAGE_RANGE
    machine.write(f"{POWERCAP}/{zone}/name", name)
    machine.write(f"{POWERCAP}/{zone}/max_energy_range_uj", wraps_at)
    return Counter(machine, f"{POWERCAP}/{zone}/energy_uj", wraps_at - 10**7, wraps_at)


def add_two_sockets(machine):
    """The counters of package 0, its memory, package 1 and its memory."""
    machine.write(f"{POWERCAP}/intel-rapl/enabled", 1)
    return [
        add_zone(machine, zone, name)
        for socket in (0, 1)
        for zone, name in ((f"intel-rapl:{socket}", f"package-{socket}"), (f"intel-rapl:{socket}:0", "dram"))
    ]


def add_hwmon(machine, directory, name, **files):
    for file, content in {"name": name, **files}.items():
        machine.write(f"{HWMON}/{directory}/{file}", content)

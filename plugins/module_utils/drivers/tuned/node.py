"""What TuneD looks at on a node to decide what a profile means there."""

import fnmatch
import re
from typing import Dict, List, Optional, Set, Tuple

from ...host import hardware, kernel_files
from ...host.devices import network_cards
from ...host.topology import CPU, online_cpus
from ...host.tree import Host
from ...settings import meaning, paths

UNCORE = f"{CPU}/intel_uncore_frequency"
_VIRTUAL_PRODUCTS = r"QEMU|KVM|VMware|Virtual Machine|Google Compute Engine|OpenStack|Amazon EC2 (?!.*metal)"


def cpuinfo(host: Host) -> str:
    return host.read("/proc/cpuinfo") or ""


def release(host: Host) -> str:
    return host.read("/proc/sys/kernel/osrelease") or ""


def uname(host: Host) -> str:
    name, version = (host.read(f"/proc/sys/kernel/{each}") or "" for each in ("hostname", "version"))
    return " ".join(["Linux", name, release(host), version, hardware.read_cpu(host)["architecture"] or ""])


def lscpu(host: Host) -> Optional[str]:
    output = host.run(["lscpu"])
    return None if output.status else output.text


def is_virtual(host: Host) -> bool:
    """TuneD asks virt-what, which a capture cannot answer. Arm has no flag for it."""
    product = " ".join(host.read(f"/sys/class/dmi/id/{name}") or "" for name in ("sys_vendor", "product_name"))
    return bool(re.search(_VIRTUAL_PRODUCTS, product) or re.search(r"(?m)^flags.* hypervisor\b", cpuinfo(host)))


def present_cpus(host: Host) -> Set[int]:
    return host.read_cpus(f"{CPU}/present") or online_cpus(host)


def unisolated_cpus(host: Host) -> Set[int]:
    return online_cpus(host) - host.read_cpus(f"{CPU}/isolated")


def pmu_name(host: Host) -> str:
    return host.read("/sys/devices/cpu/caps/pmu_name") or ""


def packages_of_cpus(host: Host) -> Dict[int, int]:
    found = {cpu: host.read_int(f"{CPU}/cpu{cpu}/topology/physical_package_id") for cpu in sorted(online_cpus(host))}
    return {cpu: package for cpu, package in found.items() if package is not None and package >= 0}


def packages_of_uncores(host: Host) -> Dict[str, Optional[int]]:
    """Where the driver shows single domains, TuneD leaves the packages' folders alone."""
    names = host.names(UNCORE)
    domains = {name: host.read_int(f"{UNCORE}/{name}/package_id") for name in fnmatch.filter(names, "uncore*")}
    return domains or {name: int(name[8:10]) for name in fnmatch.filter(names, "package_[0-9][0-9]*")}


def uncore_limits(host: Host) -> Dict[str, Tuple[int, int]]:
    limits = {}
    for name in packages_of_uncores(host):
        least, most = (host.read_int(f"{UNCORE}/{name}/initial_{end}_freq_khz") for end in ("min", "max"))
        if least is not None and most is not None:
            limits[name] = least, most
    return limits


def idle_latencies(host: Host) -> Dict[str, int]:
    """By "id:1" and by "name:C1"."""
    directory, latencies = f"{CPU}/cpu0/cpuidle", {}
    for state in host.numbered(directory, "state"):
        latency, name = host.read_int(f"{directory}/state{state}/latency"), host.read(f"{directory}/state{state}/name")
        if latency is not None:
            latencies.update({f"id:{state}": latency, f"name:{name}": latency})
    return latencies


def offers(host: Host) -> Dict[str, List[str]]:
    """The words that the node's drivers take, by TuneD's option."""
    cpufreq = f"{CPU}/cpu{min(online_cpus(host))}/cpufreq"
    lists = {
        "cpu/governor": f"{cpufreq}/scaling_available_governors",
        "cpu/energy_performance_preference": f"{cpufreq}/energy_performance_available_preferences",
        "acpi/platform_profile": "/sys/firmware/acpi/platform_profile_choices",
    }
    return {option: (host.read(path) or "").split() for option, path in lists.items()}


def scsi_hosts(host: Host) -> List[str]:
    return host.names("/sys/class/scsi_host")


def loadable_modules(host: Host) -> Optional[Set[str]]:
    return kernel_files.loadable_modules(host, release(host))


def site_sysctls(host: Host) -> Dict[str, Tuple[str, str]]:
    """The value and its file, by path, of what TuneD applies again after a profile's sysctls."""
    places = {name: f"{folder}/{name}" for folder in ("/etc/sysctl.d", "/run/sysctl.d") for name in host.names(folder)}
    theirs = [places[name] for name in sorted(places) if re.fullmatch(r"(?!zz-node-tuning).*\.conf", name)]
    return {
        paths.sysctl(name): (meaning.tidy(value), place)
        for place in [*theirs, "/etc/sysctl.conf"]
        for name, value in re.findall(r"(?m)^\s*(\w[\w./-]*)\s*=(.*)", host.read(place) or "")
    }


# A capture takes each of these, so that any profile can be imported from it.
READINGS = (
    *(uname, lscpu, is_virtual, present_cpus, unisolated_cpus, pmu_name, packages_of_cpus, uncore_limits),
    *(idle_latencies, offers, network_cards, scsi_hosts, loadable_modules, site_sysctls),
)

"""The names of kernel files, and which of those files are no settings."""

import fnmatch
import re
from typing import Optional

SYSCTLS = "/proc/sys/"
# Only root can look into it.
DEBUG = "/sys/kernel/debug"
NO_TURBO = "/sys/devices/system/cpu/intel_pstate/no_turbo"
# It is read-only where the kernel has no way to see a hard lockup, as in most virtual machines.
NMI_WATCHDOG = "/proc/sys/kernel/nmi_watchdog"
MACHINE_CHECK_INTERVAL = "/sys/devices/system/machinecheck/machinecheck0/check_interval"
# The kernel keeps one of each pair at 0, and a write to either clears the other.
_PAIRS = (
    ("dirty_ratio", "dirty_bytes"),
    ("dirty_background_ratio", "dirty_background_bytes"),
    ("overcommit_ratio", "overcommit_kbytes"),
)
PARTNERS = {f"{SYSCTLS}vm/{one}": f"{SYSCTLS}vm/{other}" for pair in _PAIRS for one, other in (pair, pair[::-1])}
# The files that take a hexadecimal mask. Despite its name, kernel.watchdog_cpumask takes a list.
_MASK_SYSCTLS = (f"{SYSCTLS}net/core/flow_limit_cpu_bitmap", f"{SYSCTLS}net/core/rps_default_mask")
_MASK_NAMES = ("cpumask", "tracing_cpumask", "rps_cpus", "xps_cpus", "xps_rxqs", "smp_affinity")
_LIST_SYSCTLS = (f"{SYSCTLS}net/ipv4/ip_local_reserved_ports", f"{SYSCTLS}kernel/watchdog_cpumask")
_NO_SETTINGS = (
    (
        r"/proc/sys/(vm/(drop_caches|compact_memory|stat_refresh)|net/.*/flush)|/sys/power/(state|autosleep|resume)"
        r"|/sys/.*/(remove|unbind|bind|rescan|scan|reset|delete|uevent|new_id|remove_id|compact|reload|demote)",
        "starts an action, and has no original value to restore; write to it in a task of your own",
    ),
    (
        r"/proc/sys/kernel/(modules_disabled|kexec_load_disabled|tainted)|/sys/kernel/security/lockdown",
        "cannot be set back without a reboot; set it in the site's own boot configuration",
    ),
    (
        r"/proc/sys/net/.*/(tcp_fastopen_key|stable_secret)",
        "holds a secret, which reports would show; set it in /etc/sysctl.d",
    ),
    (
        r"/sys/(devices/system|bus)/(cpu|memory)/(smt/control|(devices/)?[^/]+/(online|state))",
        "changes the CPUs or the memory that the plan is made for; to switch SMT off, set node_tuning_smt",
    ),
    (r"/sys/fs/cgroup/.*", "belongs to systemd; set it in a unit"),
    (
        r"/sys/(firmware/efi|(class|devices/virtual)/firmware-attributes)/.*",
        "is stored in the firmware, so the untuned boot entry could not undo it; see node_tuning_bios",
    ),
)


def sysctl(name: str) -> str:
    """The path of a dotted or a slashed name. As for sysctl(8), a slash in a dotted name stands for a dot."""
    if re.match(r"[^.]*/", name):
        return SYSCTLS + name
    # No directory lies under an interface's, so any further dots are in its name, as in eth0.100.
    of_interface = re.fullmatch(r"(net\.\w+\.(?:conf|neigh))\.(.+)\.([^./]+)", name)
    if of_interface:
        group, interface, leaf = of_interface.groups()
        name = f"{group}.{interface.replace('.', '/')}.{leaf}"
    return SYSCTLS + _swapped(name)


def dotted(path: str) -> str:
    """A sysctl's name as sysctl(8) prints it. Any other file goes by its path."""
    return _swapped(path[len(SYSCTLS) :]) if path.startswith(SYSCTLS) else path


def _swapped(name: str) -> str:
    return name.translate(str.maketrans("./", "/."))


def has_wildcard(path: str) -> bool:
    return bool(re.search(r"[*?[]", path))


def overlap(one: str, other: str) -> bool:
    """Whether two paths with wildcards name a common file, as far as their names tell."""
    ours, theirs = one.split("/"), other.split("/")
    return len(ours) == len(theirs) and all(
        a == b or fnmatch.fnmatchcase(a, b) or fnmatch.fnmatchcase(b, a) for a, b in zip(ours, theirs)
    )


def takes_a_mask(path: str) -> bool:
    name = path.rpartition("/")[2]
    if path.startswith(SYSCTLS):
        return any(overlap(path, mask) for mask in _MASK_SYSCTLS)
    return name != "*" and any(overlap(name, mask) for mask in _MASK_NAMES)


def takes_commas(path: str) -> bool:
    return any(overlap(path, each) for each in _LIST_SYSCTLS)


def why_no_setting(path: str) -> Optional[str]:
    """The end of a sentence that begins with the file's name."""
    if not path.startswith((SYSCTLS, "/sys/")):
        return "leads out of /proc/sys and /sys"
    return next((reason for pattern, reason in _NO_SETTINGS if re.fullmatch(pattern, path)), None)

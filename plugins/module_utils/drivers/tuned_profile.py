"""What TuneD's active profile sets, among the things that this collection also sets."""

import configparser
import re
from string import Template
from typing import Dict, List, Optional, Set

from ..common import Json
from ..host.job_support import MEMORY_SYSCTLS
from ..host.systemd import is_enabled
from ..host.tree import Host

UNIT = "tuned.service"
_DIRECTORIES = ("/etc/tuned/profiles", "/etc/tuned", "/usr/lib/tuned/profiles", "/usr/lib/tuned")
# A pattern for "plugin/option", and the variable that owns the same setting here.
_OVERLAPS = (
    (r"vm/transparent_hugepages?|sysfs/.*/transparent_hugepage/enabled", "thp"),
    (r"vm/transparent_hugepage\.defrag|sysfs/.*/transparent_hugepage/defrag", "thp_defrag"),
    (r"cpu/governor", "governor"),
    (r"cpu/(force_latency|pm_qos_resume_latency_us)", "idle_latency_us"),
    (r"(sysctl|sysfs)/.*nr_(overcommit_)?hugepages", "hugepages"),
    (r"scheduler/isolated_cores|irqbalance/banned_cpus|systemd/cpu_affinity|irq/affinity", "cpu_isolation"),
    (r"sysctl/(vm.stat_interval|kernel.watchdog_cpumask|kernel.timer_migration)", "cpu_isolation"),
    (r"sysfs/.*workqueue/.*cpumask", "cpu_isolation"),
    *((f"sysctl/{sysctl}", variable) for variable, sysctl in MEMORY_SYSCTLS.items()),
)


def read_tuned(host: Host, architecture: Optional[str]) -> Optional[Json]:
    """None unless TuneD runs, or starts at boot, with a profile."""
    profile = host.read("/etc/tuned/active_profile")
    if not profile or not (is_enabled(host, UNIT) or host.exists("/run/tuned/tuned.pid")):
        return None
    sections: Dict[str, Dict[str, str]] = {}
    unread: List[str] = []
    for name in profile.split():
        _load(host, name, sections, set(), unread)
    subjects = {"uname_regex": architecture or "", "cpuinfo_regex": host.read("/proc/cpuinfo") or ""}
    overlaps = {}
    variables = sections.pop("variables", {})
    for name, written in sections.items():
        options = {option: Template(value).safe_substitute(variables) for option, value in written.items()}
        if _applies(options, subjects):
            for option, value in options.items():
                setting = f"{options.get('type', name)}/{option}"
                for pattern, variable in _OVERLAPS:
                    if re.fullmatch(pattern, setting):
                        overlaps[variable] = {"setting": setting, "value": value}
    return {"profile": profile, "overlaps": overlaps, "unread": unread}


def _applies(options: Dict[str, str], subjects: Dict[str, str]) -> bool:
    if options.get("enabled", "true").lower() in ("false", "0"):
        return False
    try:
        return all(re.search(options[key], text, re.MULTILINE) for key, text in subjects.items() if key in options)
    except re.error:
        return True  # Better a conflict named in vain than one missed.


def _load(host: Host, name: str, sections: Dict[str, Dict[str, str]], seen: Set[str], unread: List[str]) -> None:
    """Merge a profile over those it includes. One in /etc may include its namesake in /usr."""
    paths = (f"{directory}/{name.lstrip('-')}/tuned.conf" for directory in _DIRECTORIES)
    candidates = [path for path in paths if host.exists(path)]
    path = next((path for path in candidates if path not in seen), None)
    if path is None:
        if not candidates and not name.startswith("-"):
            unread.append(name)
        return
    seen.add(path)
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters=("=",), inline_comment_prefixes="#")
    try:
        parser.read_string(host.read(path) or "")
    except configparser.Error:
        unread.append(name)
        return
    for included in re.findall(r"[^,;\s]+", parser.get("main", "include", fallback="")):
        _load(host, included, sections, seen, unread)
    for section in parser.sections():
        if parser[section].get("replace", "").lower() in ("true", "1"):
            sections.pop(section, None)
        sections.setdefault(section, {}).update(parser[section])

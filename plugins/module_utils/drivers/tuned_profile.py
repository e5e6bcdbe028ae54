"""What TuneD's active profile sets, among the things that this collection also sets."""

import configparser
import re
from string import Template
from typing import Dict, List, Optional, Sequence, Set

from ..common import Record
from ..host.systemd import is_enabled
from ..host.tree import Host
from ..settings import paths
from ..settings.table import SETTINGS, Fixed

UNIT = "tuned.service"
_DIRECTORIES = ("/etc/tuned/profiles", "/etc/tuned", "/usr/lib/tuned/profiles", "/usr/lib/tuned")
# A pattern for "plugin/option", and the variable that owns the same thing here. The table of settings has the rest.
_OVERLAPS = (
    (r"cpu/(force_latency|pm_qos_resume_latency_us)", "idle_latency_us"),
    (r"(sysctl|sysfs)/.*nr_(overcommit_)?hugepages", "hugepages"),
    (r"scheduler/isolated_cores|irqbalance/banned_cpus|systemd/cpu_affinity|irq/affinity", "cpu_isolation"),
    (r"sysfs/.*workqueue/.*cpumask", "cpu_isolation"),
)


class TunedOption(Record):
    setting: str
    value: str


class TunedProfile(Record):
    profile: str
    # By our variable, and by the path of each file that it shares with node_tuning_sysctl or node_tuning_sysfs.
    overlaps: Dict[str, TunedOption]
    files: Dict[str, TunedOption]
    unread: List[str]


def _path_of(setting: str) -> str:
    plugin, _slash, option = setting.partition("/")
    named = (entry.path for entry in SETTINGS if re.fullmatch(entry.tuned, setting))
    return {"sysctl": paths.sysctl(option), "sysfs": option}.get(plugin) or next(named, "")


def _variables_of(setting: str) -> List[str]:
    entries = [entry for entry in SETTINGS if paths.overlap(entry.path, _path_of(setting))]
    # These two have never kept a node from being tuned, and a release that began to would stop its rollouts.
    entries = [entry for entry in entries if entry.name not in ("khugepaged", "percpu_pagelist_high_fraction")]
    return [
        *(entry.area if isinstance(entry.kind, Fixed) else entry.name for entry in entries),
        *(variable for pattern, variable in _OVERLAPS if re.fullmatch(pattern, setting)),
    ]


def read_tuned(host: Host, architecture: Optional[str], site_paths: Sequence[str] = ()) -> Optional[TunedProfile]:
    """None unless TuneD runs, or starts at boot, with a profile."""
    profile = host.read("/etc/tuned/active_profile")
    if not profile or not (is_enabled(host, UNIT) or host.exists("/run/tuned/tuned.pid")):
        return None
    sections: Dict[str, Dict[str, str]] = {}
    unread: List[str] = []
    for name in profile.split():
        _load(host, name, sections, set(), unread)
    subjects = {"uname_regex": architecture or "", "cpuinfo_regex": host.read("/proc/cpuinfo") or ""}
    found = TunedProfile(profile=profile, overlaps={}, files={}, unread=unread)
    variables = sections.pop("variables", {})
    for name, written in sections.items():
        options = {option: Template(value).safe_substitute(variables) for option, value in written.items()}
        if _applies(options, subjects):
            for option, value in options.items():
                setting = f"{options.get('type', name)}/{option}"
                theirs, path = TunedOption(setting=setting, value=value), _path_of(setting)
                found["overlaps"].update(dict.fromkeys(_variables_of(setting), theirs))
                if any(paths.overlap(path, ours) for ours in site_paths):
                    found["files"][path] = theirs
    return found


def _applies(options: Dict[str, str], subjects: Dict[str, str]) -> bool:
    if options.get("enabled", "true").lower() in ("false", "0"):
        return False
    try:
        return all(re.search(options[key], text, re.MULTILINE) for key, text in subjects.items() if key in options)
    except re.error:
        return True  # Better a conflict named in vain than one missed.


def _load(host: Host, name: str, sections: Dict[str, Dict[str, str]], seen: Set[str], unread: List[str]) -> None:
    """Merge a profile over those it includes. One in /etc may include its namesake in /usr."""
    places = (f"{directory}/{name.lstrip('-')}/tuned.conf" for directory in _DIRECTORIES)
    candidates = [path for path in places if host.exists(path)]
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

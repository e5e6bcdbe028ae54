"""Find and read the kernel files that a setting's path names."""

import glob
import itertools
import os
import posixpath
import re
import stat
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..common import Record
from ..host.job_support import SiteSysctl
from ..host.topology import CPU
from ..host.tree import Host
from ..state import presets
from . import meaning, paths
from .checks import listing
from .table import SETTINGS, WORKED_OUT

_MOST_FILES = 32768
_ENTRIES = {setting.path: setting for setting in SETTINGS}


class Files(NamedTuple):
    # The present value, by path.
    values: Dict[str, str]
    # Why some of them must not be written, as sentences without a full stop.
    problems: List[str]
    needs_root: bool = False
    # Of an entry of the table that is for every CPU.
    lacks_a_cpu: bool = False
    # By path, for the files that list theirs.
    choices: Mapping[str, List[str]] = {}
    # A job's preset that covers some of them. The values are then those that return after the job.
    covering: Optional[presets.Layer] = None


class Reading(Record):
    """What the facts say of one path."""

    now: Optional[str]
    problem: Optional[str]
    # The other known paths that lead to some of the same files.
    shares_with: List[str]
    choices: Dict[str, List[str]]


def read_below(host: Host, wanted: Sequence[str]) -> Tuple[Dict[str, Optional[str]], Optional[presets.Layer]]:
    """Each file's text without a job's preset, and that preset if it covers any of them."""
    # No lock is held, so a job may start or end between any two reads.
    before = presets.LAYER.peek(host)
    texts = {path: host.read(path) for path in wanted}
    layer = presets.LAYER.peek(host) or before
    covered = {path: layer["below"][path] for path in wanted if path in layer["below"]} if layer else {}
    for path, value in covered.items():
        words = meaning.choices(path, texts[path] or "")
        if texts[path] is not None:
            texts[path] = " ".join(f"[{word}]" if word == value else word for word in words) or value
    return texts, layer if covered else None


def after_the_job(covering: Optional[presets.Layer]) -> str:
    """The end of a check's sentence."""
    return f" once job {covering['job']} and its preset {covering['name']} have ended" if covering else ""


def _matches(host: Host, pattern: str) -> List[str]:
    root = host.path("/")
    found = itertools.islice(glob.iglob(glob.escape(root) + pattern.lstrip("/")), _MOST_FILES + 1)
    online = host.read_cpus(f"{CPU}/online") if pattern.startswith(CPU) else set()
    cpus = {path: re.match(f"{CPU}/cpu([0-9]+)/", path) for path in ("/" + each[len(root) :] for each in found)}
    return sorted(path for path, cpu in cpus.items() if not (cpu and online) or int(cpu.group(1)) in online)


def _real(host: Host, path: str) -> str:
    """One name for a file that links lead to, so that it has one original value."""
    real = "/" + os.path.relpath(os.path.realpath(host.path(path)), os.path.realpath(host.root))
    return re.sub(f"^{CPU}/cpufreq/policy([0-9]+)/", rf"{CPU}/cpu\1/cpufreq/", real)


def _problem(host: Host, path: str) -> Optional[str]:
    reason, mode = paths.why_no_setting(path), os.stat(host.path(path)).st_mode
    if reason or not stat.S_ISREG(mode):
        return reason or "is a directory; name the file in it"
    # A capture's modes are those of its archive.
    if not host.is_capture and not mode & stat.S_IWUSR:
        return "is read-only"
    return None if mode & stat.S_IRUSR else "cannot be read back, so it has no original value to restore"


def find(host: Host, pattern: str, looks_elsewhere: bool = True) -> Files:
    """The table's own paths are trusted. A site's may lead anywhere, by a wildcard or a link."""
    entry = _ENTRIES.get(pattern)
    if not entry:
        return _find(host, pattern, is_ours=False)
    for place in entry.places if looks_elsewhere else [pattern]:
        found = _find(host, place, is_ours=True)
        if found.values or found.needs_root:
            offered = entry.offered_in and host.read(f"{posixpath.dirname(place)}/{entry.offered_in}")
            return found._replace(
                values={path: meaning.turned(path, now) for path, now in found.values.items()},
                choices={place: offered.split()} if offered else found.choices,
            )
    is_hidden = pattern.startswith(paths.DEBUG) and host.is_booted and not host.names(paths.DEBUG)
    return Files({}, [], needs_root=is_hidden and host.exists(paths.DEBUG) and os.geteuid() != 0)


def _find(host: Host, pattern: str, is_ours: bool) -> Files:
    matches = _matches(host, pattern)
    if len(matches) > _MOST_FILES:
        return Files({}, [f"{pattern} matches more than {_MOST_FILES} files"])
    values, choices, problems, needs_root = {}, {}, [], False
    real = {each: each if is_ours else _real(host, each) for each in matches if os.path.exists(host.path(each))}
    barred = {path: None if is_ours else _problem(host, path) for path in real.values()}
    texts, covering = read_below(host, [path for path, problem in barred.items() if not problem])
    for match, path in real.items():
        problem, text = barred[path], texts.get(path)
        if text and "\n" in text:
            problem = "holds several lines, which could not be written back"
        if problem:
            problems.append(f"{paths.dotted(match)} {problem}")
        elif text is not None:
            values[path], choices[path] = meaning.tidy(meaning.value_in(path, text)), meaning.choices(path, text)
        else:
            needs_root |= not os.access(host.path(path), os.R_OK)
    is_for_each_cpu = is_ours and pattern.startswith(f"{CPU}/cpu*/")
    lacks_a_cpu = is_for_each_cpu and len(values) < len(host.read_cpus(f"{CPU}/online"))
    menus = {path: words for path, words in choices.items() if words}
    return Files(values, problems, needs_root, lacks_a_cpu, menus, covering)


def read_site_sysctls(host: Host, site_paths: Sequence[str]) -> Dict[str, SiteSysctl]:
    """What the site's own files say of the same sysctls. The distribution's, under /usr, are only defaults."""
    ours = [*(place for setting in SETTINGS for place in setting.places), *site_paths]
    places = [f"/etc/sysctl.d/{name}" for name in host.names("/etc/sysctl.d") if name.endswith(".conf")]
    return {
        paths.dotted(paths.sysctl(name)): SiteSysctl(value=meaning.tidy(value), place=place)
        for place in [*places, "/etc/sysctl.conf"]
        for name, value in re.findall(r"(?m)^\s*-?([\w./-]+)\s*=[ \t]*([^\s#][^#\n]*)", host.read(place) or "")
        if any(paths.overlap(paths.sysctl(name), path) for path in ours)
    }


def distinct(values: Dict[str, str]) -> str:
    return listing(sorted(set(values.values()))) if any(values.values()) else ""


def read_settings(host: Host, site_paths: Sequence[str]) -> Dict[str, Reading]:
    """The table's paths and the site's. A container or a chroot would show its host's values."""
    if not (host.is_booted or host.is_capture):
        return {}
    patterns = {*(setting.path for setting in SETTINGS), *site_paths}
    known = {*patterns, *itertools.chain(*WORKED_OUT.values())} if site_paths else set()
    real = {pattern: {_real(host, path) for path in _matches(host, pattern)} for pattern in known}
    readings = {}
    for pattern in sorted(patterns):
        found = find(host, pattern)
        locked = _problem(host, pattern) if pattern == paths.NMI_WATCHDOG and found.values else None
        readings[pattern] = Reading(
            now=distinct(found.values) if found.values else None,
            problem=f"{paths.dotted(pattern)} {locked}" if locked else next(iter(found.problems), None),
            shares_with=sorted(other for other in known - {pattern} if real[other] & real[pattern]),
            choices=dict(found.choices),
        )
    return readings

"""SELinux's denials, and which of them involve the tuning.

Those from before auditd starts, where the early unit runs, are only in the journal.
"""

import os
import re
from typing import Dict, List, Set

from ..common import RUN, STATE, Record, TuningError
from .tree import Host

_AUDIT = "/var/log/audit"
_DENIAL = re.compile(r"avc: +denied|SELINUX_ERR|type=1401")
_EVENT = re.compile(r"audit\((([0-9]+)\.[0-9]+:[0-9]+)\)")
_NAMING_FIELDS = ("comm", "exe", "name", "path", "cmdline", "proctitle")
# Not node_tuning.generation, which kexec copies from the kernel's command line.
_OUR_NAMES = re.compile(r"node-?tuning|_node_tuning|AnsiballZ_node_|[ =]jobs\.slice")
# Those that we make in /run, for files that others read.
_OUR_DIRECTORIES = re.compile(r"(sysctl|rules|(.*\.)?(slice|scope|service))\.d")
# The kernel keeps 15 characters of a program's name. A test job is (env) until systemd has started it.
_STARTED_BY_US_ALONE = re.compile(r"systemd-run|\(env\)|numactl|migratepages|grub2?-editenv|grub2?-script-.*")
_GIVEN_OUR_DESCRIPTORS = re.compile(r"dbus-.*|systemd|systemctl|busctl|u?mount|modprobe|modinfo|udevadm|dmesg")
# Of a service that has no policy of its own, under Debian's policy and under EL's.
_SERVICE_TYPES = {"initrc_t", "unconfined_service_t"}
# Asked whenever a program starts in another domain. The program runs all the same.
_INHERITANCE = {"noatsecure", "siginh", "rlimitinh"}


class Denials(Record):
    denials: List[str]
    ours: List[str]
    # One line for each kind.
    others: List[str]


def _log(host: Host, since: int) -> List[str]:
    logs = [f"{_AUDIT}/{name}" for name in host.names(_AUDIT) if name.startswith("audit.log")]
    if not logs:
        raise TuningError(f"{_AUDIT} has no log, so a denial before a reboot would be lost; start auditd")
    stamped = (_EVENT.search(line) for log in logs for line in host.lines(log))
    lines = [match.string for match in stamped if match and int(match.group(2)) >= since]
    sources = ["_TRANSPORT=kernel", "_TRANSPORT=audit"]
    return lines + host.run_checked(["journalctl", f"--since=@{since}", "--output=cat", *sources]).splitlines()


def _fields(line: str) -> Dict[str, str]:
    """A name with a space or a control character comes in hexadecimal, without quotes."""
    fields = {}
    for key, quoted, bare in re.findall(r'(\w+)=(?:"([^"]*)"|([^\s\']+))', line):
        is_encoded = key in _NAMING_FIELDS and re.fullmatch("([0-9A-F]{2})+", bare)
        fields[key] = (
            bytes.fromhex(bare).replace(b"\0", b" ").decode(errors="replace") if is_encoded else quoted or bare
        )
    return fields


def _type(context: str) -> str:
    return [*context.split(":"), "", ""][2]


def _permissions(line: str) -> List[str]:
    return " ".join(re.findall(r"denied +\{(.*?)\}", line)).split()


def _event(line: str) -> str:
    stamp = _EVENT.search(line)
    return stamp.group(1) if stamp else line


def _names_us(line: str) -> bool:
    fields = _fields(line)
    return any(_OUR_NAMES.search(fields.get(key, "")) for key in _NAMING_FIELDS)


def _our_file_names(host: Host) -> Set[str]:
    """A denial often gives a file's name without its directory."""
    walks = (os.walk(host.path(top)) for top in (RUN, STATE))
    return {name for walk in walks for _top, directories, files in walk for name in directories + files} - {"lock"}


def _is_ours_unnamed(fields: Dict[str, str], file_names: Set[str], module_type: str) -> bool:
    program, name = fields.get("comm", ""), fields.get("name")
    source, target = _type(fields.get("scontext", "")), _type(fields.get("tcontext", ""))
    is_our_descriptor = fields.get("tclass") in ("fd", "fifo_file") and target in {module_type, *_SERVICE_TYPES}
    return bool(
        name in file_names
        or (fields.get("dev") == "tmpfs" and _OUR_DIRECTORIES.fullmatch(name or ""))
        or _STARTED_BY_US_ALONE.fullmatch(program)
        or (is_our_descriptor and _GIVEN_OUR_DESCRIPTORS.fullmatch(program))
        or (source == module_type and "python" in program)
    )


def _kind(line: str) -> str:
    fields, permissions = _fields(line), " ".join(_permissions(line))
    if not permissions:
        return line
    source, target = _type(fields.get("scontext", "")), _type(fields.get("tcontext", ""))
    return f"{source} was denied {permissions} on a {fields.get('tclass')} of {target}"


def read_denials(host: Host, since: int) -> Denials:
    log = _log(host, since)
    denials = [line for line in log if _DENIAL.search(line)]
    refusals = [line for line in denials if not _permissions(line) or set(_permissions(line)) - _INHERITANCE]
    # The command line and the whole path are in other records of the same event.
    events = set(map(_event, refusals))
    named = {_event(line) for line in log if _event(line) in events and _names_us(line)}
    file_names, module_type = _our_file_names(host), _type(host.read("/proc/self/attr/current") or "")
    ours, others = [], set()
    for line in refusals:
        if _event(line) in named or _is_ours_unnamed(_fields(line), file_names, module_type):
            ours.append(line)
        else:
            others.add(_kind(line))
    return {"denials": denials, "ours": ours, "others": sorted(others)}

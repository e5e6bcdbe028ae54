"""Keep movable interrupts off the job CPUs, and have irqbalance agree."""

import errno
import re
from typing import Dict, List, Set

from ..common import PREFIX, RUN, TuningError
from ..host import data_path, interrupts, systemd, topology
from ..host.interrupts import Interrupt
from ..host.tree import Host
from ..settings import checks
from ..settings.claims import HEADER, Claims, KnobRefused
from ..state.live import LiveNode
from ..state.sections import CpuIsolationSection
from ..values import cpulist
from .systemd.units import drop_in, unit_text

_UNIT = "irqbalance.service"
_ENVIRONMENT = f"{RUN}/irqbalance.env"
_SITE_ENVIRONMENTS = ("/etc/default/irqbalance", "/etc/sysconfig/irqbalance")
_INTERRUPTS = checks.Rule(
    "cpu_isolation.interrupts",
    "No interrupt that can be moved is on a job CPU",
    "An interrupt that could be moved is on a job CPU",
)
_IRQBALANCE = checks.Rule(
    "cpu_isolation.irqbalance",
    "irqbalance keeps interrupts off the job CPUs",
    "irqbalance may move interrupts to the job CPUs",
    f"Restart {_UNIT}.",
)


def _is_exempt(interrupt: Interrupt, section: CpuIsolationSection) -> bool:
    return data_path.matches(interrupt.handlers, [*data_path.INTERRUPTS, *section["exempt_interrupts"]])


def _site_settings(host: Host) -> Dict[str, str]:
    text = "\n".join(host.read(path) or "" for path in _SITE_ENVIRONMENTS)
    return {name: value.strip().strip("\"'") for name, value in re.findall(r"(?m)^\s*(IRQBALANCE_\w+)=(.*)$", text)}


def _banned(settings: Dict[str, str]) -> Set[int]:
    """The list is the newer variable, and the mask the older."""
    try:
        listed = cpulist.parse(settings.get("IRQBALANCE_BANNED_CPULIST", ""))
        return listed | cpulist.parse_mask(settings.get("IRQBALANCE_BANNED_CPUS", ""))
    except (TuningError, ValueError):
        return set()  # irqbalance cannot read it either.


def irqbalance_files(section: CpuIsolationSection, live: LiveNode) -> Dict[str, str]:
    """A later EnvironmentFile wins, so ours repeats the site's bans and options and adds to them."""
    host = live.host
    if not systemd.is_installed(host, _UNIT):
        return {}
    # Where nodes share CPUs, as fake ones do, it gives interrupts a whole node's mask, banned CPUs and all.
    if sum(len(node.cpus) for node in live.nodes) > len(live.online_cpus):
        return {_ENVIRONMENT: HEADER, drop_in(_UNIT): unit_text("Unit", {"ConditionPathExists": f"!{_ENVIRONMENT}"})}
    site, housekeeping = _site_settings(host), cpulist.parse(section["housekeeping_cpus"])
    site_bans = _banned(site) if housekeeping - _banned(site) else set()
    banned = site_bans | cpulist.parse(section["job_cpus"])
    exempt = [f"--banirq={irq.number}" for irq in interrupts.read_interrupts(host) if _is_exempt(irq, section)]
    settings = {
        "IRQBALANCE_BANNED_CPULIST": cpulist.render(banned),
        "IRQBALANCE_BANNED_CPUS": cpulist.render_mask(banned),
        "IRQBALANCE_ARGS": " ".join([site.get("IRQBALANCE_ARGS", ""), *exempt]).strip(),
    }
    return {
        _ENVIRONMENT: HEADER + "".join(f"{name}={value}\n" for name, value in settings.items()),
        drop_in(_UNIT): unit_text("Service", {"EnvironmentFile": _ENVIRONMENT}),
    }


def refresh_irqbalance(claims: Claims) -> None:
    if _ENVIRONMENT in claims.changed_files and systemd.is_active(claims.host, _UNIT):
        claims.changes.run(["systemctl", "restart", _UNIT])


def _target(
    irq: Interrupt, section: CpuIsolationSection, host: Host, housekeeping: Set[int], jobs: Set[int]
) -> Set[int]:
    """Empty for an interrupt that stays where it is."""
    if not _is_exempt(irq, section):
        return housekeeping if irq.allowed & jobs else set()
    if irq.allowed != housekeeping:
        return set()
    # Its driver made no choice, so our default mask put it there. It goes back to the jobs, near its device.
    local = host.read_mask(f"{topology.NODE}/node{host.read_int(f'/proc/irq/{irq.number}/node')}/cpumap")
    return local & jobs or jobs


def move_interrupts(section: CpuIsolationSection, claims: Claims, housekeeping: Set[int], jobs: Set[int]) -> None:
    refused = []
    for irq in interrupts.read_interrupts(claims.host):
        claims.keep(irq.knob)
        target = _target(irq, section, claims.host, housekeeping, jobs)
        if target and interrupts.is_movable(claims.host, irq):
            try:
                claims.set_knob(irq.knob, cpulist.render(target))
            except KnobRefused as error:
                if error.errno == errno.ENOSPC:
                    refused.append(irq)
    if refused:
        raise TuningError(
            f"the housekeeping CPUs have no vector left for interrupts {checks.listing(refused)}; "
            f"raise {PREFIX}housekeeping_cores"
        )


def interrupts_check(section: CpuIsolationSection, host: Host, jobs: Set[int]) -> checks.Check:
    groups: Dict[str, List[Interrupt]] = {}
    for irq in interrupts.read_interrupts(host):
        if (irq.allowed | irq.effective) & jobs:
            groups.setdefault(_kind(irq, section, host, jobs), []).append(irq)
    strays, doubtful = groups.pop("movable", []), groups.pop("doubtful", [])
    wanted = "no movable interrupt on job CPUs"
    if doubtful and not strays:
        return _INTERRUPTS.unknown("Only root can tell which interrupts can be moved", wanted, checks.listing(doubtful))
    notes = [f"{kind}: {', '.join(map(str, group))}" for kind, group in sorted(groups.items())]
    check = _INTERRUPTS.none_of(wanted, strays)
    return check if strays else check._replace(found="none movable", hint="; ".join(notes))


def _kind(irq: Interrupt, section: CpuIsolationSection, host: Host, jobs: Set[int]) -> str:
    if _is_exempt(irq, section):
        return "Exempt"
    is_movable = interrupts.is_movable(host, irq)
    if is_movable is None:
        return "doubtful"
    if not is_movable:
        return "Cannot move"
    # Without interrupt remapping, x86 finishes a move only when the interrupt next fires.
    return "movable" if irq.allowed & jobs else "Moving when next raised"


def irqbalance_checks(host: Host, jobs: Set[int]) -> List[checks.Check]:
    """From the running daemon's own environment."""
    found = []
    for pid in host.numbered("/proc"):
        if host.read(f"/proc/{pid}/comm") == "irqbalance":
            wanted = f"CPUs {cpulist.render(jobs)} banned"
            environment = host.read(f"/proc/{pid}/environ")
            if environment is None:
                return [_IRQBALANCE.unknown("Only root can read irqbalance's settings", wanted, "unreadable")]
            banned = _banned(dict(re.findall(r"(IRQBALANCE_\w+)=([^\0]*)", environment)))
            shown = f"CPUs {cpulist.render(banned) or 'none'} banned"
            found.append(_IRQBALANCE.judged(banned >= jobs, wanted, shown))
    return sorted(found, key=lambda check: check.status == checks.PASS)[:1]

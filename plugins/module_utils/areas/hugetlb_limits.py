"""Keep pages on demand within each job's memory limit, which the memory controller would not do by itself."""

import time
from typing import Dict, Iterator, List, Optional

from ..common import PREFIX, RUN
from ..drivers import hugetlb_limits as limits
from ..drivers.schedulers.new_limits import awaits_idle, deferred
from ..drivers.systemd.units import own_unit, unit_text
from ..host import cgroups, systemd
from ..host.job_support import ACCOUNTING
from ..host.tree import Host
from ..planning.context import Context
from ..settings.checks import Check, Rule
from ..settings.claims import HEADER, Claims
from ..state import store
from ..state.live import LiveNode
from ..state.sections import HugetlbLimitsSection
from .area import Area

_UNIT = "node-tuning-hugetlb.service"
UNIT_FILE = own_unit(_UNIT)
# For a job that has only just started.
_GRACE_S = 1
# There while the mount option is ours, and not systemd's or the site's.
_MARKER = f"{RUN}/counts-hugetlb"
_COUNTED = Rule(
    "hugetlb_limits.accounting",
    "Huge pages count against memory limits",
    "Huge pages do not count against memory limits",
    blocks=True,
)
_SERVICE = Rule(
    "hugetlb_limits.service",
    "The service that limits each job's huge pages is running",
    "The service that limits each job's huge pages has stopped",
    f"See 'journalctl -u {_UNIT}', then run 'node-tuning apply'.",
    blocks=True,
)
_JOBS = Rule(
    "hugetlb_limits.jobs",
    "No job can get past its memory limit by using huge pages",
    "A job can get past its memory limit by using huge pages",
    blocks=True,
)


def _pools(section: HugetlbLimitsSection) -> limits.Pools:
    return {pool["size_kib"]: pool["bytes"] for pool in section["pools"]}


def _mount_options(host: Host) -> List[str]:
    return next((mount.options for mount in host.mounts() if (mount.kind, mount.path) == ("cgroup2", cgroups.ROOT)), [])


def _set_accounting(claims: Claims, is_wanted: bool) -> None:
    """With both the source and the target named, mount adds no old option of its own."""
    options = _mount_options(claims.host)
    if options and (ACCOUNTING in options) != is_wanted:
        options = [option for option in options if option != ACCOUNTING] + [ACCOUNTING] * is_wanted
        claims.changes.run(["mount", "-t", "cgroup2", "-o", ",".join(["remount", *options]), "cgroup2", cgroups.ROOT])


class HugetlbLimits(Area[HugetlbLimitsSection]):
    name = "hugetlb_limits"
    heading = "Limits on huge pages"
    blocks = True

    def plan(self, context: Context) -> Optional[HugetlbLimitsSection]:
        pages, support = context.sections.get("hugepages", {}), context.facts["job_support"]
        page_sizes = [limit["size_kib"] for limit in pages.get("overcommit", []) if limit["count"]]
        if not page_sizes or context.values["hugetlb_limits"] is False:
            return None
        is_switching = "kernel_args" in context.sections.get("slices", {})
        if not (support["can_limit_hugetlb"] or is_switching or context.facts["is_capture"]):
            if context.values["hugetlb_limits"]:
                raise context.policy.refusal("hugetlb_limits", "that needs the hugetlb controller, on cgroup v2")
            if "virtual_numa" not in context.sections:
                context.warnings.append(
                    f"Memory limits cannot count huge pages here, so the overcommit in {PREFIX}hugepages suits only a "
                    "node that runs one job at a time."
                )
            return None
        pooled = {
            size_kib: sum(pool["count"] for pool in pages["pools"] if pool["size_kib"] == size_kib) * size_kib << 10
            for size_kib in page_sizes
        }
        ours = {pool["size_kib"] for pool in context.booted_sections.get("hugepages", {}).get("pools", [])}
        the_sites = [pool for pool in context.facts["hugepages"]["pools"] if pool["size_kib"] not in ours]
        return {
            "pools": [{"size_kib": size_kib, "bytes": pooled[size_kib]} for size_kib in page_sizes],
            # No job's limit has room for a pool, since the scheduler is told to leave pools out.
            "counts": not any(pool["count"] for pool in pages["pools"] + the_sites),
        }

    def gains(self, section: HugetlbLimitsSection) -> List[str]:
        return ["huge pages on demand that keep to each job's memory limit"]

    @staticmethod
    def _counts(section: HugetlbLimitsSection, host: Host) -> bool:
        return section["counts"] and ACCOUNTING in host.lines("/sys/kernel/cgroup/features")

    def files(self, section: HugetlbLimitsSection, live: LiveNode) -> Dict[str, str]:
        host = live.host
        if awaits_idle(host, UNIT_FILE):
            return {}
        pools = " ".join(f"--pool {size_kib} {pooled}" for size_kib, pooled in _pools(section).items())
        service = {"ExecStart": f"{store.PROGRAM} limit-hugetlb {pools}", "Restart": "always", "OOMScoreAdjust": -900}
        unit = {"Description": "Huge page limits for jobs", "DefaultDependencies": "no"}
        is_ours = self._counts(section, host) and (host.exists(_MARKER) or ACCOUNTING not in _mount_options(host))
        return {UNIT_FILE: unit_text("Unit", unit, Service=service), **({_MARKER: HEADER} if is_ours else {})}

    def apply(self, section: HugetlbLimitsSection, live: LiveNode, claims: Claims) -> None:
        if awaits_idle(live.host, UNIT_FILE):
            return
        if self._counts(section, live.host) or _MARKER in claims.changed_files:
            _set_accounting(claims, self._counts(section, live.host))
        if UNIT_FILE in claims.changed_files or not systemd.is_active(live.host, _UNIT):
            claims.changes.run(["systemctl", "restart", _UNIT])
        for cgroup in limits.covered(live.host):
            limits.enforce(claims.changes, cgroup, _pools(section))

    def undo(self, live: LiveNode, claims: Claims) -> None:
        if _MARKER in claims.changed_files:
            _set_accounting(claims, False)
        if UNIT_FILE in claims.changed_files and systemd.is_active(live.host, _UNIT):
            claims.changes.run(["systemctl", "stop", _UNIT])
            limits.lift(claims.changes)

    def verify(self, section: HugetlbLimitsSection, live: LiveNode) -> Iterator[Check]:
        host, wanted = live.host, "no memory limit without one on huge pages"
        if awaits_idle(host, UNIT_FILE):
            yield deferred(_JOBS, wanted)
            return
        if self._counts(section, host):
            found = ACCOUNTING if ACCOUNTING in _mount_options(host) else "no such mount option"
            yield _COUNTED.equal(ACCOUNTING, found)
        yield _SERVICE.equal("running", "running" if systemd.is_active(host, _UNIT) else None)
        unmet = [limit for cgroup in limits.covered(host) for limit in limits.unmet(host, cgroup, _pools(section))]
        if unmet:
            time.sleep(_GRACE_S)
        lasting = [limit.cgroup for limit in unmet if limit in limits.unmet(host, limit.cgroup, _pools(section))]
        yield _JOBS.none_of(wanted, lasting)

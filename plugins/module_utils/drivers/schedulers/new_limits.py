"""A new limit could kill a job that started without it, so it begins only when no job runs."""

from ...host.tree import Host
from ...settings.checks import PENDING_REBOOT, Check, Rule
from .services import has_any_jobs


def awaits_idle(host: Host, path: str) -> bool:
    """path is the file that puts the limit in force."""
    return not host.exists(path) and has_any_jobs(host)


def deferred(rule: Rule, wanted: str) -> Check:
    hint = "A new limit does not begin while jobs run. Drain the node, then reboot it or run 'node-tuning apply'."
    return rule.result(PENDING_REBOOT, wanted, "jobs that started without it", hint)

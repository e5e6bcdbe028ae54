"""A rollout's steps for the fleet as a whole."""

from pathlib import Path

from ...module_utils.common import Json, timestamp
from ...module_utils.host.tree import Host
from ...module_utils.runtime.changes import replace_file
from .. import documents
from . import ledger, progress, waves
from .ledger import Ledger, Nodes
from .limits import Limits, require_groups

# These have the inventory's policy, or a part of it.
_REACHED = (ledger.DONE, ledger.COMPLIES, ledger.FAILED, ledger.LOST)


def arrange(book: Ledger, in_order: list[str], groups: list[str], forks: int) -> Json:
    surveyed = book.read()
    nodes = {host: surveyed[host] for host in in_order if host in surveyed}
    for node in nodes.values():
        if node["fleet"]:
            require_groups(node["fleet"]["max_out_by_group"], groups)
            break
    planned = [] if Limits(nodes).reason_to_stop() else waves.plan_waves(nodes)
    return {
        "hosts": [host for wave in planned for host in wave],
        "sizes": [len(wave) for wave in planned],
        "text": progress.after_the_survey(nodes, planned, forks),
    }


def conclude(book: Ledger, report_dir: str, is_rollback: bool, writes: bool) -> Json:
    nodes = dict(sorted(book.read().items()))
    if writes:
        _write(nodes, Path(report_dir, "rollout").expanduser().absolute(), is_rollback)
    faults = {
        host: f"{node['state']}: {node['detail']}" for host, node in nodes.items() if node["state"] in ledger.FAULTS
    }
    return {"faults": faults, "text": progress.at_the_end(nodes), "report_dir": report_dir}


def _write(nodes: Nodes, directory: Path, is_rollback: bool) -> None:
    summary = {
        "at": timestamp(),
        "is_rollback": is_rollback,
        "is_complete": progress.is_complete(nodes),
        "stopped": Limits(nodes).reason_to_stop(),
        "nodes": {host: {key: node[key] for key in ("state", "detail", "is_out")} for host, node in nodes.items()},
    }
    documents.write(directory / "summary.json", summary)
    if not is_rollback:
        reached = "".join(f"{host}\n" for host, node in nodes.items() if node["state"] in _REACHED)
        replace_file(Host(), str(directory / "reached.hosts"), reached.encode())

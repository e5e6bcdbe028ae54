"""A rollout's steps for the fleet as a whole."""

from pathlib import Path

from ...module_utils.common import Json, timestamp
from ...module_utils.host.tree import Host
from ...module_utils.state.changes import replace_file
from .. import documents
from . import ledger, progress, waves
from .ledger import Ledger, Nodes
from .limits import Limits, require_groups


def arrange(book: Ledger, in_order: list[str], groups: list[str], forks: int) -> Json:
    known = book.read()
    nodes = {host: known[host] for host in in_order if host in known}
    for node in nodes.values():
        if node["fleet"]:
            require_groups(node["fleet"]["max_out_by_group"], groups)
            break
    planned = [] if Limits(nodes).reason_to_stop() else waves.plan_waves(nodes, forks)
    return {
        "hosts": [host for wave in planned for host in wave],
        "sizes": [len(wave) for wave in planned],
        "text": progress.before_the_waves(nodes, planned, forks),
        "faults": _faults(nodes),
    }


def _faults(nodes: Nodes) -> dict[str, str]:
    """For each node that makes the run fail, why."""
    wrong = (ledger.DOWN,) if progress.none_was_read(nodes) else ledger.FAULTS
    return {host: f"{node['state']}: {node['detail']}" for host, node in nodes.items() if node["state"] in wrong}


def _directory(report_dir: str) -> Path:
    return Path(report_dir, "rollout").expanduser().absolute()


def _list_of_changed(book: Ledger, report_dir: str) -> Path:
    return _directory(report_dir) / f"changed-{book.name}.hosts"


def list_changed(book: Ledger, report_dir: str) -> None:
    """For --limit. It is kept current, since the run may be killed; and never empty, which Ansible takes for all."""
    hosts, path = (
        [host for host, node in book.load().items() if node.get("is_changed")],
        _list_of_changed(book, report_dir),
    )
    if hosts:
        replace_file(Host(), str(path), "".join(f"{host}\n" for host in hosts).encode())
    else:
        path.unlink(missing_ok=True)


def conclude(book: Ledger, report_dir: str, is_rollback: bool, writes: bool) -> Json:
    nodes, changed = dict(sorted(book.read().items())), _list_of_changed(book, report_dir)
    if writes:
        documents.write(_directory(report_dir) / "summary.json", _summary(nodes, is_rollback))
    undo = f"\nTo undo this run: rollback.yml --limit @{changed}" if changed.exists() else ""
    return {"faults": _faults(nodes), "text": progress.at_the_end(nodes) + undo, "report_dir": report_dir}


def _summary(nodes: Nodes, is_rollback: bool) -> Json:
    return {
        "at": timestamp(),
        "is_rollback": is_rollback,
        "is_complete": progress.is_complete(nodes),
        "stopped": Limits(nodes).reason_to_stop(),
        "nodes": {host: {key: node[key] for key in ("state", "detail", "is_out")} for host, node in nodes.items()},
    }

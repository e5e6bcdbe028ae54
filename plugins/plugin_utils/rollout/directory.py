"""What rollouts keep in the report directory."""

import contextlib
import shutil
from pathlib import Path
from urllib.parse import unquote

from ...module_utils.common import TuningError
from ...module_utils.host.tree import Host
from ...module_utils.state.changes import replace_file
from .. import documents
from .history import History
from .ledger import Ledger, Nodes
from .orders import Orders
from .runs import Runs


class Directory:
    def __init__(self, report_dir: str) -> None:
        self.reports = Path(report_dir).expanduser().absolute()
        self.path = self.reports / "rollout"
        self.book = Ledger(self.path / "nodes.jsonl")
        self.orders, self.runs, self.history = Orders(self.path), Runs(self.path), History(self.path)
        # Release 0.1.0 had no ledger that outlived a run, but a file for each node that it had not finished with.
        self._unfinished = self.path / "unfinished"

    def nodes(self) -> Nodes:
        nodes = self.book.load()
        for path in sorted(self._unfinished.glob("*.json")):
            # Nothing is lost with a damaged one but the difference between a lost node and one that is down.
            with contextlib.suppress(TuningError):
                left = documents.read(path, {"state": str, "hardware": str})
                nodes.setdefault(
                    unquote(path.stem),
                    {
                        "state": left["state"],
                        "hardware": left["hardware"],
                        "detail": "",
                        "groups": [],
                        "is_out": True,
                        "since": path.stat().st_mtime,
                        "out_since": path.stat().st_mtime,
                    },
                )
        return nodes

    def replace_nodes(self, nodes: Nodes) -> None:
        """The caller holds the ledger's lock."""
        self.book.replace(nodes)
        shutil.rmtree(self._unfinished, ignore_errors=True)

    def list_of_changed(self, rollout: str) -> Path:
        return self.path / f"changed-{rollout}.hosts"

    def list_changed(self, nodes: Nodes, rollout: str) -> None:
        """For --limit. It is kept current, since a run may be killed; and never empty, which Ansible takes for all."""
        hosts = [host for host, node in nodes.items() if node.get("is_changed") and node.get("rollout") == rollout]
        if hosts:
            replace_file(Host(), str(self.list_of_changed(rollout)), "".join(f"{host}\n" for host in hosts).encode())
        else:
            self.list_of_changed(rollout).unlink(missing_ok=True)

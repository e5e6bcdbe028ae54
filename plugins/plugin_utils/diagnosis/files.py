"""diagnosis/HOST.json: a node's last diagnosis, and why a later attempt gave none."""

from pathlib import Path
from typing import Any

from ...module_utils.common import Json, timestamp
from ...module_utils.values.diagnosis import Diagnosis
from .. import documents
from ..fleet.node import HardwareClass

# A folder of its own, since every JSON file beside the nodes' reports is taken for one.
FOLDER = "diagnosis"


def path_for(report_dir: str, host: str) -> Path:
    return documents.path_for(str(Path(report_dir, FOLDER)), host)


def run_of(task: Any) -> str:
    """The same for every task of a play, and for no other play. A time would not tell two runs apart."""
    return str(task.get_play()._uuid)


def store(path: Path, run: str, diagnosis: Diagnosis, hardware: HardwareClass, asked_cpus: str) -> None:
    found = {"diagnosis": diagnosis, "hardware": hardware._asdict(), "asked_cpus": asked_cpus}
    _update(path, {**found, "run": run, "read_at": timestamp(), "out_of_date": None})


def store_failure(path: Path, run: str, reason: str) -> None:
    """An earlier diagnosis stays."""
    _update(path, {"run": run, "out_of_date": {"at": timestamp(), "reason": " ".join(reason.split())}})


def _update(path: Path, news: Json) -> None:
    with documents.exclusive(path.parent):
        documents.write(path, {"diagnosis": None, **documents.read_to_update(path, {}), **news})

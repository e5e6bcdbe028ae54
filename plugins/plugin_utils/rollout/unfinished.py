"""What the controller remembers of a node between rollouts."""

from pathlib import Path

from ...module_utils.common import Json
from .. import documents


class Unfinished:
    """A note on the controller that a node is in a rollout's hands, or was left closed by one.

    Without it, the next run would take a node that this one broke for one that was already down.
    """

    def __init__(self, report_dir: str, host: str) -> None:
        self._path = documents.path_for(str(Path(report_dir, "rollout", "unfinished")), host)

    def read(self) -> Json:
        return documents.read(self._path, {"state": str, "hardware": str}) if self._path.exists() else {}

    def leave(self, state: str, hardware: str) -> None:
        documents.write(self._path, {"state": state, "hardware": hardware})

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Compare a measurement with the gate's earlier one, or with the node's saved baseline."""

from contextlib import nullcontext
from pathlib import Path
from typing import ClassVar

from ..module_utils.common import Json, TuningError
from ..module_utils.values.probe_catalog import OK
from ..plugin_utils import baselines, documents
from ..plugin_utils.action import TuningAction
from ..plugin_utils.comparison import compare
from ..plugin_utils.probe_tables import comparison_table


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "planned": {"type": "dict", "required": True},
        "measured": {"type": "dict", "required": True},
        "before": {"type": "dict"},
        "first": {"type": "dict"},
        "nodes": {"type": "int", "default": 1},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        values, before = arguments["planned"]["policy"], arguments["before"]
        path = baselines.path_for(values, task_vars["inventory_hostname"])
        # Of two first runs at once, one saves the baseline and the other is compared with it.
        with nullcontext() if before or self._task.check_mode else documents.exclusive(path.parent):
            return self._compare(values, arguments, path)

    def _compare(self, values: Json, arguments: Json, path: Path) -> Json:
        measured, before, nodes = arguments["measured"], arguments["before"], max(arguments["nodes"], 1)
        try:
            earlier = before or baselines.load(path)
        except TuningError as error:
            if isinstance(error, documents.NewerFormat) or not values["save_baseline"]:
                raise
            earlier = None
        kind = "gate" if before else "baseline"
        comparison = compare(kind, earlier, measured, values, nodes, arguments["first"]) if earlier else None
        lines = [comparison_table(comparison)] if comparison else []
        if comparison and not before and not comparison["metrics"]:
            lines, comparison = [f"Nothing could be compared with the baseline: {comparison['reason']}."], None
        saves = not before and (earlier is None or values["save_baseline"])
        if saves and not any(probe["status"] == OK for probe in measured["probes"].values()):
            saves = False
            lines.append("No probe gave a result, so this run is not saved as the baseline.")
        if saves and not self._task.check_mode:
            documents.write(path, measured)
            lines.append(f"This run is saved as the baseline, in {path}.")
        return {"comparison": comparison or {}, "table": "\n".join(lines), "is_saved": saves}

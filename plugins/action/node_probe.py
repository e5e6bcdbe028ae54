# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lend the timing program to the node for one call of the probes."""

import functools
from typing import ClassVar

from ..module_utils.common import Json, Refusal
from ..module_utils.operations.probes.results import Measured
from ..module_utils.values.probe_catalog import CHECK_MODE_RESULT, OK, UNSUPPORTED
from ..plugin_utils import energy, measuring
from ..plugin_utils.action import TuningAction
from ..plugin_utils.comparison import why_missing
from ..plugin_utils.probe_program import program_for
from ..plugin_utils.probe_tables import measurement_table, reasons
from ..plugin_utils.site_variables import read_single


class ActionModule(TuningAction):
    ARGUMENTS: ClassVar[Json] = {
        "planned": {"type": "dict", "required": True},
        "purpose": {"type": "str", "choices": measuring.PURPOSES, "default": "benchmark"},
        "cpus": {"type": "str"},
    }

    def act(self, arguments: Json, task_vars: Json) -> Json:
        planned, purpose = arguments["planned"], arguments["purpose"]
        values = planned["policy"]
        if planned["facts"]["is_capture"]:
            raise Refusal("root", values["root"], "a capture cannot be measured; unset it to work on the node itself")
        program = program_for(planned["facts"]["cpu"]["architecture"], values)
        if self._task.check_mode:
            return CHECK_MODE_RESULT
        request = {
            "program": self._lend(str(program)),
            "probes": measuring.chosen_probes(values, purpose),
            "cpus": arguments["cpus"] or planned["plan"]["job_cpus"],
            "repeats": measuring.repeats(values, purpose),
            "settings": measuring.node_settings(values),
        }
        # The password comes from the host's variables, so that it is never a task's argument.
        password = read_single(task_vars, self.render, "bmc_password") if energy.may_ask_bmc(values) else None
        call = functools.partial(self.call, task_vars=task_vars)
        measured = energy.run_probes({**values, "bmc_password": password}, request, call)
        return {
            "measured": measured,
            "table": measurement_table(measured),
            "faults": _faults(measured, values, purpose),
        }

    def _lend(self, program: str) -> str:
        """In the task's temporary directory, which goes when the task ends."""
        directory = self._connection._shell.tmpdir or self._make_tmp_path()
        remote: str = self._connection._shell.join_path(directory, "node-tuning-probe")
        self._transfer_file(program, remote)
        self._fixup_perms2((directory, remote), execute=True)
        return remote


def _faults(measured: Measured, values: Json, purpose: str) -> list[str]:
    probes = measured["probes"]
    if purpose == "gate":
        missing = {name: why_missing(probes, name) for name in measuring.gated_metrics(values)}
        return [f"{name}: {reason}" for name, reason in missing.items() if reason]
    # A probe that the node cannot have is a fault only if the site asked for it, or if no other ran.
    has_results = any(probe["status"] == OK for probe in probes.values())
    return reasons(probes, {OK, UNSUPPORTED} if has_results and not values["probes"] else {OK})

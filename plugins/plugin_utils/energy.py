"""Which energy meter the probes of a node read. The values that are passed here include the BMC's password."""

from collections.abc import Callable
from typing import NamedTuple, cast

from ..module_utils.common import PREFIX, Json, TuningError
from ..module_utils.operations.probes.results import Measured
from ..module_utils.values.probe_catalog import ANY_METER, BMC, NO_METER, is_energy
from . import bmc_energy
from .measuring import gated_metrics
from .redfish.meter import RedfishMeter

# Runs a module on the node.
Call = Callable[[str, Json], Json]


class Choice(NamedTuple):
    name: str | None
    why_none: str = ""
    # Set if it is the controller that must read the meter.
    bmc: RedfishMeter | None = None


def may_ask_bmc(values: Json) -> bool:
    return values["energy_meter"] in (ANY_METER, BMC) and bool(values["bmc_url"])


def choose_meter(values: Json, call: Call) -> Choice:
    wanted = values["energy_meter"]
    own = call("node_meter_info", {"wanted": wanted})
    if own["meter"] or not may_ask_bmc(values):
        return Choice(own["meter"], own["reason"])
    try:
        bmc = RedfishMeter(values, own["identity"])
    except TuningError as error:
        return Choice(None, str(error) if wanted == BMC else f"{own['reason']}. {error}")
    return Choice(bmc.name, bmc=bmc)


def require_meter_for_gate(values: Json, call: Call) -> None:
    """Before the node is drained or changed. A gate that does not judge by energy costs no call."""
    by_energy = [name for name in gated_metrics(values) if is_energy(name)]
    if not values["gate"] or not by_energy:
        return
    choice = choose_meter(values, call)
    if choice.name is None:
        raise TuningError(
            f"{PREFIX}gate_metrics names {', '.join(by_energy)}, but the node has no energy meter: {choice.why_none}. "
            f"Name other metrics for this node, or give its BMC in {PREFIX}bmc_url."
        )


def run_probes(values: Json, request: Json, call: Call) -> Measured:
    """The probes read the node's own meter themselves. A BMC is read from here while they run."""

    def probe(meter: str) -> Measured:
        settings = {**request["settings"], "energy_meter": meter}
        return cast(Measured, call("node_probe_info", {**request, "settings": settings})["measured"])

    choice = choose_meter(values, call) if may_ask_bmc(values) else None
    if choice and choice.bmc:
        measured = bmc_energy.measure(choice.bmc, lambda: probe(NO_METER))
    else:
        measured = probe(values["energy_meter"])
    for result in measured["probes"].values():
        if choice and not choice.name and "why_no_energy" in result:
            result["why_no_energy"] = choice.why_none
    del measured["timeline"]
    return measured

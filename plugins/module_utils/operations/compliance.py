"""How a node stands with the generation that it runs. If the plan is that very one, no further call is needed."""

from ..common import Json, TuningError
from ..host.tree import Host
from ..settings import checks
from ..state import store
from . import removal, verify
from .dry_run import survey


def read_standing(host: Host) -> Json:
    generation = store.running_generation(host)
    standing: Json = {"checks": [], "faults": [], "leftovers": removal.leftovers(host)}
    if generation and generation["sections"]:
        outcome = verify.outcome(verify.verify(host, generation))
        standing.update(checks=outcome["checks"], faults=outcome["faults"])
        pending = [check["id"] for check in outcome["checks"] if check["status"] == checks.PENDING_REBOOT]
        standing["faults"] += [f"{check_id} awaits an empty node" for check_id in pending]
        try:
            found = survey(host, generation)
        except TuningError as error:
            return {**standing, "faults": [*standing["faults"], str(error)]}
        # A generation that is staged beside it harms nothing.
        standing["faults"] += [f"{name} has drifted" for name in found["work"] if name != "boot"]
        standing["faults"] += ["it is not yet the default"] if found["awaits_promotion"] else []
    return standing

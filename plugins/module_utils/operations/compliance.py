"""Check a node against the generation that it runs. If the plan is that very one, no further call is needed."""

from typing import Dict, List

from ..common import Record, TuningError
from ..host.tree import Host
from ..settings import checks
from ..state import store
from . import removal, verify
from .dry_run import survey


class Compliance(Record):
    checks: List[checks.CheckRecord]
    faults: List[str]
    # By check or area, those of the faults that are no reason to reject a change.
    advisories: Dict[str, str]
    # The program and its units, which a rollback to the untuned node would remove.
    leftovers: List[str]


def read_standing(host: Host) -> Compliance:
    generation, leftovers = store.running_generation(host), removal.leftovers(host)
    if not generation or not generation["sections"]:
        return {"checks": [], "faults": [], "advisories": {}, "leftovers": leftovers}
    results = verify.verify(host, generation)
    advisories = {check.id: verify.fault(check) for check in results if check.is_fault and not check.rule.blocks}
    faults = [verify.fault(check) for check in results if check.is_fault]
    faults += [f"{check.id} awaits an empty node" for check in results if check.status == checks.PENDING_REBOOT]
    try:
        found = survey(host, generation)
        # A generation that is staged beside it harms nothing.
        drifts = {name: f"{name} has drifted" for name in found["work"] if name != "boot"}
        advisories.update(drifts)
        faults += drifts.values()
        faults += ["it is not yet the default"] if found["awaits_promotion"] else []
    except TuningError as error:
        faults.append(str(error))
    records = [check.record() for check in results]
    return {"checks": records, "faults": faults, "advisories": advisories, "leftovers": leftovers}

"""What changed with a node's microcode, between two reads."""

from ..module_utils.common import Json, timestamp
from ..module_utils.planning.facts import Facts


def between(before: Json, after: Facts) -> Json | None:
    """Whether by a pin or by a BIOS update. A kernel that changed with it may be what changed a mitigation."""
    try:
        revisions = [before["cpu"]["microcode"], after["cpu"]["microcode"]]
        kernels = [before["kernel"]["release"], after["kernel"]["release"]]
        states = {name: [before["mitigations"].get(name), state] for name, state in after["mitigations"].items()}
    except (KeyError, TypeError, AttributeError):
        return None
    if not all(revisions) or revisions[0] == revisions[1]:
        return None
    changed = {name: pair for name, pair in states.items() if pair[0] != pair[1]}
    return {"at": timestamp(), "revisions": revisions, "kernels": kernels, "mitigations": changed}


def describe(change: Json) -> str:
    revisions = " to ".join(", ".join(map(str, each)) for each in change["revisions"])
    kernel = " The kernel changed too." if change["kernels"][0] != change["kernels"][1] else ""
    lines = [
        f"{name}: '{before or 'not listed'}' became '{after}'"
        for name, (before, after) in sorted(change["mitigations"].items())
    ]
    return "\n".join([f"The microcode went from {revisions}.{kernel}", *(lines or ["No mitigation changed."])])

"""Whether a BMC manages a node. One slip in an inventory would change another machine."""

import re

from ...module_utils.common import Json

# What firmware shows where the maker has set nothing, so that many machines share it.
_PLACEHOLDER = re.compile(
    r"0*|f+|x+|0?1234567(89?0?)?|na|none|null|unknown|empty|invalid|default(string)?|not(specified|applicable|available)"
    r"|tobefilledbyoem|(system|chassis)?serialnumber|03000200040005000006000700080009|00020003000400050006000700080009"
)
_THEIRS = {"uuid": "UUID", "serial": "SerialNumber"}


def _bare(value: object) -> str:
    return re.sub(r"[\W_]", "", str(value).lower())


def _spellings(uuid: str) -> set[str]:
    """SMBIOS stores a UUID's first three fields with their bytes reversed, and some firmware shows them so."""
    pairs = re.findall("..", uuid)
    return {uuid, "".join([*pairs[3::-1], *pairs[5:3:-1], *pairs[7:5:-1], *pairs[8:]])}


def _agrees(system: Json, identity: Json, ours: str) -> bool | None:
    """None where either side lacks the value, or both show the same placeholder."""
    if not identity.get(ours) or not system.get(_THEIRS[ours]):
        return None
    own = _bare(identity[ours])
    if _bare(system[_THEIRS[ours]]) not in (_spellings(own) if ours == "uuid" else {own}):
        return False
    return None if _PLACEHOLDER.fullmatch(own) else True


def is_another_machine(system: Json, identity: Json) -> bool:
    """A value that differs says so, unless one that is not a placeholder agrees."""
    verdicts = {_agrees(system, identity, name) for name in _THEIRS}
    return False in verdicts and True not in verdicts


def has_another_uuid(system: Json, identity: Json) -> bool:
    """The nodes of one chassis may share its serial number."""
    are_real = not any(_PLACEHOLDER.fullmatch(_bare(uuid)) for uuid in (identity.get("uuid"), system.get("UUID")))
    return are_real and _agrees(system, identity, "uuid") is False


def is_proven(system: Json, identity: Json) -> bool:
    return any(_agrees(system, identity, name) for name in _THEIRS) and not has_another_uuid(system, identity)

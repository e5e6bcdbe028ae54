"""Whether a BMC manages a node. One slip in an inventory would change another machine."""

import re

from ...module_utils.common import Json

# What firmware shows where the maker has set nothing, so that many machines share it.
_PLACEHOLDER = re.compile(
    r"0*|f+|x+|0?1234567(89?0?)?|na|none|null|unknown|empty|invalid|default(string)?|not(specified|applicable|available)"
    r"|tobefilledbyoem|(system|chassis)?serialnumber|03000200040005000006000700080009|00020003000400050006000700080009"
)


def _bare(value: object) -> str:
    return re.sub(r"[\W_]", "", str(value).lower())


def _spellings(uuid: str) -> set[str]:
    """SMBIOS stores a UUID's first three fields with their bytes reversed, and some firmware shows them so."""
    pairs = re.findall("..", uuid)
    return {uuid, "".join([*pairs[3::-1], *pairs[5:3:-1], *pairs[7:5:-1], *pairs[8:]])}


def is_another_machine(system: Json, identity: Json) -> bool:
    """A value that differs says so, unless one that is not a placeholder agrees."""
    differs = False
    for ours, theirs in (("uuid", "UUID"), ("serial", "SerialNumber")):
        if not identity.get(ours) or not system.get(theirs):
            continue
        own = _bare(identity[ours])
        if _bare(system[theirs]) not in (_spellings(own) if ours == "uuid" else {own}):
            differs = True
        elif not _PLACEHOLDER.fullmatch(own):
            return False
    return differs

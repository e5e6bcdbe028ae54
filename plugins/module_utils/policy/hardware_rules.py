"""node_tuning_hardware: which nodes a rule is for."""

import fnmatch
import re
from typing import Dict, List, Optional, Union

from ..common import PREFIX, BadValue, Record
from ..host.hardware import DMI_FIELDS, Hardware
from ..values import signatures
from . import scalars

_EXAMPLE = "{name: b2, match: {vendor: amd, family: 16, model: 2, stepping: 2}, set: {profile: none}}"
_VENDORS = {"intel": "genuineintel", "amd": "authenticamd"}
_MOST_RULES = 256


class HardwareRule(Record):
    name: str
    # By field, the values of which the node must have one.
    match: Dict[str, List[Union[int, str]]]
    # As it is written, without the prefix.
    set: Dict[str, object]


def _vendor(value: object) -> str:
    """Arm's vendors are numbers, such as 0x48."""
    name = hex(value) if isinstance(value, int) else scalars.text(value).lower()
    if not re.fullmatch("(genuine)?intel|(authentic)?amd|hygongenuine|centaurhauls|0x[0-9a-f]{2}", name):
        raise BadValue("this is the CPU's vendor, such as intel or amd; the machine's is sys_vendor")
    return _VENDORS.get(name, name)


def _dmi_pattern(value: object) -> str:
    return " ".join(scalars.exact_text(value).lower().split())


_FIELDS: Dict[str, scalars.Parser[Union[int, str]]] = {
    "vendor": _vendor,
    **dict.fromkeys(signatures.Signature._fields, scalars.decimal_or_hex),
    **dict.fromkeys(DMI_FIELDS, _dmi_pattern),
}


def rules(value: object) -> List[HardwareRule]:
    listed = scalars.items(value)
    if len(listed) > _MOST_RULES:
        raise BadValue(f"this has more than {_MOST_RULES} rules")
    return [_rule(item, number) for number, item in enumerate(listed, 1)]


def _rule(item: object, number: int) -> HardwareRule:
    given = scalars.fields(item, ("name", "match", "set"), _EXAMPLE)
    name = scalars.text(given.get("name", number))
    wanted, sets = given.get("match"), given.get("set")
    if not wanted or not isinstance(sets, dict):
        raise BadValue(f"rule {name} needs both match and set, as in {_EXAMPLE}")
    match = {}
    scalars.fields(wanted, list(_FIELDS), _EXAMPLE)
    # A field that is left empty must not widen the rule to more nodes.
    for field, choices in wanted.items() if isinstance(wanted, dict) else ():
        try:
            match[field] = [_FIELDS[field](choice) for choice in scalars.items(choices)]
        except BadValue as error:
            raise BadValue(f"rule {name}, {field}: {error}") from None
    settings = {key[len(PREFIX) :] if key.startswith(PREFIX) else key: item for key, item in sets.items()}
    return {"name": name, "match": match, "set": settings}


def _holds(field: str, choice: object, facts: Hardware) -> bool:
    if field in DMI_FIELDS:
        found = " ".join(facts["dmi"].get(field, "").lower().split())
        # Lenovo's versions have brackets, so only * and ? are special.
        return bool(found) and fnmatch.fnmatchcase(found, str(choice).replace("[", "[[]"))
    return bool(choice == ((facts["cpu"]["vendor"] or "").lower() if field == "vendor" else facts["cpu"].get(field)))


def first_match(listed: List[HardwareRule], facts: Hardware) -> Optional[HardwareRule]:
    for rule in listed:
        if all(any(_holds(field, choice, facts) for choice in choices) for field, choices in rule["match"].items()):
            return rule
    return None

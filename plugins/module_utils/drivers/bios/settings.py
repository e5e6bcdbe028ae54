"""Compare the pinned attributes with a BIOS, however it was read."""

import difflib
import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ...common import PREFIX, Record, TuningError
from ...values.pins import BiosValue, BiosValues
from . import portable


class Definition(NamedTuple):
    """An attribute in the registry."""

    # Each spelling that may be written, and the value that the BIOS has for it.
    choices: Mapping[str, BiosValue]
    bounds: Tuple[Optional[int], Optional[int]] = (None, None)
    is_read_only: bool = False


class Bios(NamedTuple):
    current: BiosValues
    # Only what differs from current.
    pending: BiosValues
    registry: Dict[str, Definition]
    rules: List[portable.Rule]


class Comparison(Record):
    wanted: BiosValues
    found: BiosValues
    pending: BiosValues
    # All that the next boot must alter or keep from altering, and the part of it that we set.
    changes: BiosValues
    to_send: BiosValues
    # What the BIOS would change along with those, and the site has not named.
    forced: BiosValues
    # The attributes with someone else's change pending, and those that no registry describes.
    foreign: List[str]
    unchecked: List[str]


def _refusal(reason: str) -> TuningError:
    return TuningError(f"{PREFIX}bios: {reason}")


def _plain(value: BiosValue) -> str:
    return re.sub(r"[\s_-]", "", str(value)).lower()


def _choose(name: str, spellings: Sequence[BiosValue], shown: str, choices: Mapping[str, BiosValue]) -> BiosValue:
    for spelling in spellings:
        matches = [value for each, value in choices.items() if _plain(each) == _plain(spelling)]
        if matches:
            return choices.get(str(spelling), matches[0])
    listed = ", ".join(sorted({str(value) for value in choices.values()}))
    raise _refusal(f"{name} cannot be {shown}; its values are {listed}")


def _switch_value(name: str, value: bool, bios: Bios) -> BiosValue:
    """YAML reads On, Off, Yes and No as booleans."""
    words, definition, current = portable.ON if value else portable.OFF, bios.registry.get(name), bios.current[name]
    if isinstance(current, bool):
        return value
    if definition and definition.choices:
        fitting = {str(each) for spelling, each in definition.choices.items() if spelling.capitalize() in words}
        if len(fitting) > 1:
            raise _refusal(
                f"{name}: {str(value).lower()} could be {' or '.join(sorted(fitting))}; quote the one you mean"
            )
        return _choose(name, words, str(value).lower(), definition.choices)
    for pair in zip(portable.OFF, portable.ON):
        if current in pair:
            return pair[value]
    raise _refusal(f"YAML has read the value of {name} as {str(value).lower()}, and it is {current!r} now; quote it")


def _raw_value(name: str, value: BiosValue, bios: Bios) -> BiosValue:
    definition, current = bios.registry.get(name, Definition({})), bios.current[name]
    if current is None:
        raise _refusal(f"the BIOS does not show the value of {name}, as for a password, so it cannot be pinned")
    if isinstance(value, bool):
        return _switch_value(name, value, bios)
    if isinstance(current, bool):
        return _choose(
            name, [value], repr(value), {**dict.fromkeys(portable.ON, True), **dict.fromkeys(portable.OFF, False)}
        )
    if definition.choices:
        return _choose(name, [value], repr(value), definition.choices)
    if not isinstance(current, int):
        if isinstance(value, int) and re.fullmatch("0[0-9]+|[0-9]+(:[0-9]+)+", current):
            raise _refusal(
                f"{name} is text, now {current!r}, and yours was read as the number {value}. "
                "YAML reads 12:00 as 720 and 010 as 8, so quote it"
            )
        return str(value)
    least, most = definition.bounds
    is_number = re.fullmatch("-?[0-9]{1,20}", str(value))
    if not is_number or (least is not None and int(value) < least) or (most is not None and int(value) > most):
        raise _refusal(
            f"{name} cannot be {value!r}; it is a whole number" + (f" from {least} to {most}" if most else "")
        )
    return int(value)


def _portable_values(name: str, value: BiosValue, bios: Bios) -> BiosValues:
    meanings = portable.attributes_for(name, list(bios.current))
    if not meanings:
        raise _refusal(f"this BIOS has no attribute that is known to mean {name}; use the vendor's own name")
    word = str(value).capitalize()
    choice = "true" if word in portable.ON else "false" if word in portable.OFF else word.lower()
    known = portable.NAMES[name][0][0].spellings
    if choice not in known:
        raise _refusal(f"{name} cannot be {value!r}; write {', '.join(known)}")
    values: BiosValues = {}
    for attribute, meaning in meanings.items():
        spellings, definition = meaning.spellings.get(choice), bios.registry.get(attribute)
        if spellings and definition and definition.choices:
            values[attribute] = _choose(f"{name} ({attribute})", spellings, choice, definition.choices)
        elif spellings:
            values[attribute] = spellings[0]
    return values


def _wanted(attributes: BiosValues, bios: Bios) -> BiosValues:
    wanted: BiosValues = {}
    for name, value in attributes.items():
        if name in portable.NAMES:
            values = _portable_values(name, value, bios)
        elif name in bios.current:
            values = {name: _raw_value(name, value, bios)}
        elif name in bios.registry:
            raise _refusal(f"the registry has {name}, but the BIOS does not offer it as it is set up now")
        else:
            names = {each.lower(): each for each in (*portable.NAMES, *bios.current)}
            nearest = names[difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)[0]]
            raise _refusal(f"this BIOS has no attribute {name}; the nearest is {nearest}")
        for attribute, each in values.items():
            if wanted.setdefault(attribute, each) != each:
                raise _refusal(f"{attribute} is set twice, to {wanted[attribute]} and to {each}")
    return wanted


def _cause(rule: portable.Rule, values: BiosValues) -> Optional[str]:
    """The settings by which a rule holds."""
    for group in rule["when"]:
        if all(name in values and (values[name] == value) == (test == "EQU") for name, test, value in group):
            return " and ".join(f"{name} is {values[name]}" for name, _test, _value in group)
    return None


def _brought_about(wanted: BiosValues, bios: Bios) -> BiosValues:
    """What the BIOS sets because of a change to the wanted values, and then because of that."""
    brought: BiosValues = {}
    while True:
        after, more = {**bios.current, **brought, **wanted}, {}
        moved = {name for name, value in after.items() if value != bios.current[name]}
        for rule in bios.rules:
            if "value" in rule and rule["attribute"] in bios.current and rule["attribute"] not in brought:
                groups = [group for group in rule["when"] if any(name in moved for name, _test, _value in group)]
                if _cause({**rule, "when": groups}, after):
                    more[rule["attribute"]] = rule["value"]
        if not more:
            return brought
        brought.update(more)


def _is_settable(name: str, value: BiosValue, bios: Bios, forced: BiosValues, after: BiosValues) -> bool:
    """False where another setting gives it that very value."""
    locks = [_cause(rule, after) for rule in bios.rules if rule["attribute"] == name and rule.get("locks")]
    cause = next(filter(None, locks), None)
    if cause and forced.get(name, bios.current[name]) != value:
        raise _refusal(f"{name} cannot be {value} while {cause}; change that too, as with power_profile: custom")
    if not locks and bios.registry.get(name, Definition({})).is_read_only and bios.current[name] != value:
        raise _refusal(f"{name} is read-only, and is {bios.current[name]}")
    return not cause


def compare(attributes: BiosValues, bios: Bios) -> Comparison:
    wanted = _wanted(attributes, bios)
    brought = _brought_about(wanted, bios)
    after = {**bios.current, **brought, **wanted}
    forced = {rule["attribute"]: rule["value"] for rule in bios.rules if "value" in rule and _cause(rule, after)}
    forced.update(brought)
    settable = [name for name, value in wanted.items() if _is_settable(name, value, bios, forced, after)]
    changes = {name: value for name, value in wanted.items() if bios.current[name] != value or name in bios.pending}
    return {
        "wanted": wanted,
        "found": {name: bios.current[name] for name in wanted},
        "pending": {name: bios.pending[name] for name in wanted if name in bios.pending},
        "changes": changes,
        "to_send": {name: value for name, value in changes.items() if name in settable or name in bios.pending},
        "forced": {name: after[name] for name in brought if name not in wanted and after[name] != bios.current[name]},
        "foreign": sorted(
            name for name, value in bios.pending.items() if name not in wanted and forced.get(name) != value
        ),
        "unchecked": sorted(name for name in changes if name not in bios.registry),
    }


def foreign_change(state: Comparison) -> str:
    return (
        f"Someone else's BIOS change is pending ({', '.join(state['foreign'])}), and a reboot would apply it. "
        "Have it applied or withdrawn first."
    )

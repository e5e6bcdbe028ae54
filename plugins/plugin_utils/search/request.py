"""Read node_tuning_search as people type it."""

import difflib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...module_utils.common import PREFIX, BadValue, Json, Refusal, TuningError
from ...module_utils.policy import mappings, pins, scalars
from ...module_utils.policy.slips import resolve_as_typed
from ...module_utils.policy.variables import NODE_VARIABLES, VARIABLES
from ...module_utils.settings import paths
from ...module_utils.settings.plain import MAPPINGS
from ...module_utils.settings.table import WITH_VARIABLES, Switch
from ...module_utils.values import cmdline
from . import mitigations
from .changes import NESTED, is_file_of

MOST_SETTINGS, MOST_VALUES = 24, 12
_NEVER = "a search never trades security for speed"


class Asked(NamedTuple):
    """One setting, with the values to try. Under a variable such as sysctl, each is a part of that mapping."""

    variable: str
    values: list[Any]
    # The way down to it in the variable's mapping, where it is searched by itself.
    keys: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return " ".join([self.variable, ".".join(key for key in self.keys if key != "attributes")]).strip()


def refusal(name: str, reason: str) -> TuningError:
    return TuningError(f"{PREFIX}search, {name[:120]}: {reason}")


def read_request(search: Mapping[str, Any], today: Mapping[str, Any]) -> list[Asked]:
    by_name: dict[str, Asked] = {}
    for key, given in search.items():
        variable = _variable(str(key).strip())
        for keys, listed in _settings_in(variable, given):
            asked = _read(Asked(variable, listed, keys), today)
            known = by_name.setdefault(asked.name, asked._replace(values=[]))
            known.values.extend(value for value in asked.values if value not in known.values)
            if len(known.values) > MOST_VALUES:
                raise refusal(asked.name, f"a search takes at most {MOST_VALUES} values of one setting")
            if len(by_name) > MOST_SETTINGS:
                raise TuningError(f"{PREFIX}search: a search takes at most {MOST_SETTINGS} settings; split it in two")
    _require_separate_files(list(by_name.values()))
    return list(by_name.values())


def _variable(key: str) -> str:
    name = key.removeprefix(PREFIX)
    if name == "microcode":
        raise refusal(name, f"microcode brings mitigations with it, and {_NEVER}")
    if name in NODE_VARIABLES:
        return name
    if name in VARIABLES:
        raise refusal(key, "this variable does not say what a node is to be, so it cannot be searched")
    if "." in name or "/" in name:
        mapping = "sysfs" if name.startswith("/sys/") else "sysctl"
        raise refusal(key, f"write it under {mapping}, as in {{{mapping}: {{{name[:120]}: [VALUE, VALUE]}}}}")
    nearest = difflib.get_close_matches(name[:120].lower(), NODE_VARIABLES, n=1, cutoff=0)[0]
    raise refusal(key, f"this is not a known variable; the nearest is {nearest}")


def _settings_in(variable: str, given: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """A mapping has a setting for each name in it. In a list of mappings, each is tried as a whole."""
    if variable in NESTED and isinstance(given, dict) and given:
        for key, item in given.items():
            yield from _settings_in(variable, item, (*keys, str(key)))
    else:
        yield keys, given if isinstance(given, list) else [] if given in (None, {}) else [given]


def _read(asked: Asked, today: Mapping[str, Any]) -> Asked:
    if not asked.values:
        raise refusal(asked.name, "this has no values; list those to try, or leave it out")
    if len(asked.values) > 10 * MOST_VALUES:
        raise refusal(asked.name, f"a search takes at most {MOST_VALUES} values of one setting")
    values = []
    for given in asked.values:
        try:
            if given is None or (given == "" and asked.variable != "kernel_args"):
                raise BadValue("an empty item is no value; today's value is always tried, so leave it out")
            nested = given
            for key in reversed(asked.keys):
                nested = {key: nested}
            values.append(_tidied(asked.variable, nested, today))
        except (BadValue, Refusal) as error:
            reason = error.reason if isinstance(error, Refusal) else str(error)
            raise refusal(f"{asked.name} = {given!r}", reason + _hint(given, len(asked.values))) from None
    if asked.variable == "kernel_args":
        _require_whole_arguments(asked)
    if asked.keys and asked.variable in MAPPINGS:
        return Asked(asked.variable, values, tuple(values[0]))
    is_option = asked.variable == "module_options"
    return Asked(asked.variable, values, tuple(key.replace("-", "_") if is_option else key for key in asked.keys))


def _hint(given: object, count: int) -> str:
    if isinstance(given, bool):
        return ". YAML reads off and no as false, and on and yes as true"
    if isinstance(given, dict) and any(isinstance(item, list) for item in given.values()):
        return ". To try several, list whole mappings, as in [{NAME: VALUE}, {NAME: VALUE}]"
    is_row = count == 1 and isinstance(given, str) and len(given.replace(",", " ").split()) > 1
    return ". Several values go in a list, in brackets" if is_row else ""


def _require_whole_arguments(asked: Asked) -> None:
    """YAML cuts isolcpus=1,2 into two items, which would be two values here."""
    try:
        resolve_as_typed({"kernel_args": [value for value in asked.values if not isinstance(value, list)]})
    except Refusal as error:
        raise refusal(asked.name, error.reason) from None


def _tidied(variable: str, given: Any, today: Mapping[str, Any]) -> Any:
    """In a form that the variable takes, and in which the same value is seldom written in two ways."""
    if variable == "bios":
        value: Any = {"attributes": _bios_attributes(given, today)}
    else:
        value = resolve_as_typed({variable: given}).values[variable]
    if variable in MAPPINGS:
        value = {paths.dotted(mappings.path_of(variable, name)): item for name, item in given.items()}
    if variable == "kernel_args" and len(value) == 1 and value[0].lower() in ("none", "default"):
        raise BadValue("this would be taken for an argument; today's arguments are always tried, so leave it out")
    new = cmdline.missing(value, today.get(variable, [])) if variable == "kernel_args" else value
    for name in mitigations.named_in(variable, new):
        raise refusal(variable, f"{name} governs a mitigation, and {_NEVER}; take it out")
    if variable in WITH_VARIABLES and isinstance(WITH_VARIABLES[variable].kind, Switch):
        return value if value == scalars.KEEP else bool(value)
    return given if VARIABLES[variable].is_list and variable not in ("kernel_args", *NESTED) else value


def _bios_attributes(given: Any, today: Mapping[str, Any]) -> Json:
    if not isinstance(given, dict) or set(given) != {"attributes"}:
        raise BadValue("only attributes can be searched, as in {bios: {attributes: {sub_numa: [1, 2]}}}")
    attributes = pins.bios_attributes(given["attributes"])
    pinned = (today.get("bios") or {}).get("attributes") or {}
    for name in attributes.keys() - pinned.keys() - set(mitigations.named_in("bios", given)):
        raise BadValue(f"first pin {name} at today's value in {PREFIX}bios, so that the search has a way back")
    return attributes


def _require_separate_files(listed: list[Asked]) -> None:
    def files(asked: Asked) -> set[str]:
        named = asked.values if asked.variable in MAPPINGS else []
        return {mappings.path_of(asked.variable, name) for value in named for name in value}

    for one, other in itertools.permutations(listed, 2):
        if any(is_file_of(other.variable, path) or path in files(other) for path in files(one)):
            raise refusal(one.name, f"{other.name} sets the same file; search only one of the two")

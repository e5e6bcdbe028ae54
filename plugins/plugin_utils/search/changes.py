"""How searched values join the site's own variables, so that they are in force and the rest stays."""

import fnmatch
from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils.common import PREFIX, Json
from ...module_utils.policy import mappings, scalars
from ...module_utils.policy.scalars import KEEP
from ...module_utils.settings.plain import MAPPINGS
from ...module_utils.settings.table import WITH_VARIABLES
from ...module_utils.values import cmdline

# A searched value of these is added to today's. Of any other variable, it replaces today's.
NESTED = (*MAPPINGS, "module_options", "bios")
ADDED = ("kernel_args", *NESTED)


def _merged(base: Any, patch: Any) -> Any:
    if isinstance(base, dict) and isinstance(patch, dict):
        return {**base, **{key: _merged(base.get(key), item) for key, item in patch.items()}}
    return patch


def _with_arguments(today: list[str], added: list[str]) -> list[str]:
    # A count belongs to the size before it, and the kernel ignores a second count of one size.
    of_pools = {"hugepagesz", "hugepages"}.intersection(map(cmdline.key_of, added))
    today = [argument for argument in today if cmdline.key_of(argument) not in of_pools]
    new = cmdline.missing(added, today)
    replaced = {cmdline.key_of(argument) for argument in new} - set(cmdline.REPEATING_KEYS)
    return [argument for argument in today if argument in added or cmdline.key_of(argument) not in replaced] + new


def is_file_of(name: str, path: str) -> bool:
    """Whether a path in node_tuning_sysctl or node_tuning_sysfs names no more than this variable sets."""
    return name in WITH_VARIABLES and any(fnmatch.fnmatchcase(path, place) for place in WITH_VARIABLES[name].places)


def _without_files_of(variables: Mapping[str, Any], names: Iterable[str]) -> Json:
    """Those mappings that set a file of these variables, without such entries."""
    thinned = {}
    for variable in MAPPINGS:
        entries = variables.get(variable) or {}
        taken = [key for key in entries if any(is_file_of(name, mappings.path_of(variable, key)) for name in names)]
        if taken:
            thinned[variable] = {key: item for key, item in entries.items() if key not in taken}
    return thinned


def changes_for(today: Mapping[str, Any], chosen: Iterable[tuple[str, Any]]) -> Json:
    """The whole new value of each variable that has to change for these pairs of a variable and a searched value."""
    changes: Json = {}
    for variable, value in chosen:
        base = changes.get(variable, today.get(variable))
        if variable == "kernel_args":
            changes[variable] = _with_arguments(base or [], value)
        else:
            changes[variable] = _merged(base, value) if variable in NESTED else value
        for path in (mappings.path_of(variable, key) for key in (value if variable in MAPPINGS else ())):
            # The plan refuses two variables that disagree about one file.
            changes.update((name, KEEP) for name in today if path in _places(name) and today[name] != KEEP)
    setting = [name for name, value in changes.items() if value != KEEP]
    return {**changes, **_without_files_of({**today, **changes}, setting)}


def _places(name: str) -> tuple[str, ...]:
    return WITH_VARIABLES[name].places if name in WITH_VARIABLES else ()


def _overruled(variables: Mapping[str, Any], changes: Json) -> Json:
    """What the changes leave of these variables."""
    rest = {str(name).removeprefix(PREFIX): value for name, value in variables.items()}
    rest = {name: value for name, value in rest.items() if name not in changes}
    return {**rest, **_without_files_of(rest, [name for name, value in changes.items() if value != KEEP])}


def rules_with(rules: object, changes: Json, only: int | None = None) -> list[Json]:
    """The hardware rules, of which all, or the one at this place, no longer stand in the way of the changes."""
    listed: list[Any] = scalars.items(rules or [])
    return [
        {**rule, "set": _overruled(rule["set"], changes)} if only in (None, place) else rule
        for place, rule in enumerate(listed)
    ]


def with_candidate(written: Mapping[str, Any], changes: Json) -> Json:
    variables = {**_overruled(written, changes), **changes}
    return {**variables, "hardware": rules_with(written["hardware"], changes)} if written.get("hardware") else variables

"""The imported file, and the words for the terminal."""

import json
import re
from collections.abc import Iterator, Sequence

from ...module_utils.common import PREFIX
from ...module_utils.drivers.tuned.records import Translation
from ...module_utils.settings.plain import MAPPINGS
from ..yaml_text import comment, looks_like_jinja, one_line
from .fitting import START, Assignment, Fitted, variables_of

# YAML takes a longer one only after a question mark.
_LONGEST_PLAIN_KEY = 1000


def _scalar(value: str | bool, may_be_a_number: bool = False) -> str:
    if may_be_a_number and re.fullmatch("0|[1-9][0-9]*", str(value)):
        return str(value)
    return ("!unsafe " if looks_like_jinja(str(value)) else "") + json.dumps(value)


def _key(key: str) -> str:
    return key if re.fullmatch(r"(/|[a-z]+\.)[\w./-]+", key, re.ASCII) else _scalar(key)


def _entries(name: str, value: object, own: Sequence[Assignment], depth: int) -> Iterator[str]:
    """own are the assignments at and under this name."""
    indent = "  " * depth
    if len(name) > _LONGEST_PLAIN_KEY:
        name = f"? {name}\n{indent}"
    if isinstance(value, dict):
        yield f"{indent}{name}:"
        for key, item in value.items():
            yield from _entries(_key(key), item, [each for each in own if each.keys[depth] == key], depth + 1)
    elif isinstance(value, list):
        yield f"{name}:"
        for each in own:
            yield from [*comment(each.origin, "  "), f"  - {_scalar(each.value)}"]
    else:
        yield from comment(own[-1].origin, indent)
        yield f"{indent}{name}: {_scalar(own[-1].value, own[-1].variable not in (*MAPPINGS, 'housekeeping_cpus'))}"


def _remarks(fitted: Fitted) -> dict[str, list[str]]:
    remarks = {
        "Not carried over:": [f"{line.origin}: {line.reason}." for line in fitted.not_carried],
        "Different from TuneD:": [f"{sentence}." for sentence in fitted.additions],
        "Left out, because TuneD does not apply them on this node either:": [
            f"{line.origin}: {line.reason}." for line in fitted.without_effect
        ],
    }
    return {heading: items for heading, items in remarks.items() if items}


def _count(translation: Translation, fitted: Fitted) -> str:
    total = len(fitted.carried) + len(fitted.not_carried)
    return (
        f"{len(fitted.carried)} of the {total} settings of TuneD's profile {translation['profile']} are carried over."
    )


def as_yaml(host: str, translation: Translation, fitted: Fitted) -> str:
    lines = ["---", *comment(f"Imported for {host}. {_count(translation, fitted)}"), "#", "# Read from:"]
    lines += [line for path in translation["files"] for line in comment(path, hanging="  ")]
    for heading, items in _remarks(fitted).items():
        lines += ["#", f"# {heading}", *(line for item in items for line in comment(item, hanging="  "))]
    lines += ["", "# Only what follows is tuned, and TuneD is kept from running."]
    lines += [f"{PREFIX}{name}: {value}" for name, value in START.items()]
    for name, value in variables_of(fitted.assignments).items():
        if name not in START:
            own = [each for each in fitted.assignments if each.variable == name]
            lines += ["", *_entries(PREFIX + name, value, own, 0)]
    return "\n".join(lines) + "\n"


def summary(translation: Translation, fitted: Fitted) -> list[str]:
    lines = [one_line(_count(translation, fitted))]
    for heading, items in _remarks(fitted).items():
        lines += [heading, *(f"  {one_line(item)}" for item in items)]
    return lines

"""The settings that a search varies on a node, and what a candidate means in the site's variables."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...module_utils.common import PREFIX, Json, TuningError
from ...module_utils.planning.facts import Facts
from ...module_utils.policy import hardware_rules
from ...module_utils.policy.variables import Policy
from .changes import ADDED, changes_for, with_candidate
from .defaults import default_request
from .levels import LeftOut, Level, Today, in_words, own_part
from .records import Candidate, Factor
from .request import Asked, read_request

__all__ = ["with_candidate"]
TODAY, _AS_IT_IS = "today's policy", "as it is"
_LONGEST_LINE = 200


class Choice(NamedTuple):
    # The variable's name, with the sysctl's or the like where that is searched by itself.
    name: str
    variable: str
    # For each level. The first is None, since today's policy changes nothing.
    values: tuple[Any, ...]
    words: tuple[str, ...]
    needs_boot: bool

    @property
    def is_addition(self) -> bool:
        """Whether its values are whole sets of arguments or entries, which have no one value today."""
        return self.name in ADDED


class Space(NamedTuple):
    choices: tuple[Choice, ...]
    left_out: tuple[str, ...]
    # Those of today's variables that a candidate may add to or displace.
    today: Mapping[str, Any] = {}
    # The place of the hardware rule that the node matches.
    rule: int | None = None


def make_space(policy: Policy, facts: Facts) -> Space:
    today = Today(policy, facts)
    search = policy.values["search"]
    request, left_out = (read_request(search, today.variables), []) if search else default_request(today)
    choices = []
    for asked in request:
        choice, sentences = _choice(today, asked)
        left_out += sentences
        if len(choice.values) > 1:
            choices.append(choice)
        elif not sentences:
            left_out.append(f"{asked.name} is not searched, because no value of it would change anything on this node.")
    if not choices:
        advice = f"List other settings or values in {PREFIX}search."
        raise TuningError(" ".join(["There is nothing to search on this node.", *left_out, advice]))
    rules = policy.values["hardware"]
    rule = hardware_rules.first_match(rules, facts)
    return Space(tuple(choices), tuple(left_out), today.variables, rules.index(rule) if rule else None)


def _choice(today: Today, asked: Asked) -> tuple[Choice, list[str]]:
    today.require_whole_rows(asked)
    levels: list[Level] = []
    values, refused = [], dict[str, list[str]]()
    for value in asked.values:
        try:
            level = today.level(asked, value)
        except LeftOut as reason:
            refused.setdefault(str(reason), []).append(in_words(own_part(asked, value)))
            continue
        if level and level not in levels:
            levels.append(level)
            values.append(value)
    now = today.value_of(asked)
    first = in_words(now) if now is not None else _AS_IT_IS if asked.name in ADDED else "unset"
    words = (first, *(in_words(own_part(asked, value)) for value in values))
    choice = Choice(asked.name, asked.variable, (None, *values), words, any(level.needs_boot for level in levels))
    return choice, [f"{asked.name} = {' or '.join(each)} is left out: {reason}." for reason, each in refused.items()]


def to_json(space: Space) -> Json:
    choices = [{**each._asdict(), "values": list(each.values), "words": list(each.words)} for each in space.choices]
    return {**space._asdict(), "choices": choices, "left_out": list(space.left_out)}


def from_json(stored: Json) -> Space:
    choices = tuple(
        Choice(each["name"], each["variable"], tuple(each["values"]), tuple(each["words"]), each["needs_boot"])
        for each in stored["choices"]
    )
    return Space(choices, tuple(stored["left_out"]), stored["today"], stored["rule"])


def _numbers(choice: Choice) -> tuple[float, ...] | None:
    """A list of CPUs may look like a number, but near ones have no near effects."""
    are_numbers = choice.variable != "housekeeping_cpus" and all(re.fullmatch("[0-9]+", each) for each in choice.words)
    return tuple(map(float, choice.words)) if are_numbers else None


def factors_of(space: Space) -> tuple[Factor, ...]:
    return tuple(Factor(each.name, len(each.values), each.needs_boot, _numbers(each)) for each in space.choices)


def changed_in(space: Space, candidate: Candidate) -> list[tuple[Choice, int]]:
    return [(choice, level) for choice, level in zip(space.choices, candidate, strict=True) if level]


def variables_of(space: Space, candidate: Candidate) -> Json:
    return changes_for(
        space.today, ((each.variable, each.values[level]) for each, level in changed_in(space, candidate))
    )


def change_in_words(choice: Choice, level: int) -> str:
    return f"{choice.name}{' + ' if choice.is_addition else '='}{choice.words[level]}"


def describe_in_full(space: Space, candidate: Candidate) -> str:
    return ", ".join(change_in_words(*each) for each in changed_in(space, candidate)) or TODAY


def describe(space: Space, candidate: Candidate) -> str:
    line = describe_in_full(space, candidate)
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 3]}..."

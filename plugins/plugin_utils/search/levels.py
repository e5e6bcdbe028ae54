"""Which of a setting's values are worth a run on this node, found by planning each."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...module_utils.common import PREFIX, Json, Refusal, TuningError
from ...module_utils.drivers.bios import portable
from ...module_utils.operations.plan import make_plan
from ...module_utils.planning.facts import Facts
from ...module_utils.planning.plan import Plan
from ...module_utils.planning.scheduler_terms import is_about_the_lines
from ...module_utils.policy import mappings
from ...module_utils.policy.scalars import KEEP
from ...module_utils.policy.variables import VARIABLES, Policy, for_hardware, resolve
from ...module_utils.settings import meaning, paths
from ...module_utils.settings.plain import MAPPINGS, site_value
from ...module_utils.settings.table import BY_DEVICE, WITH_VARIABLES, Switch
from ...module_utils.state.generation import boot_bound
from ...module_utils.values import cmdline
from . import mitigations
from .changes import ADDED, changes_for, with_candidate
from .request import Asked, refusal

# What they would do is known only once the node or its BMC has been asked about that very pin.
_PINS = ("kernel", "bios")


class LeftOut(Exception):
    """The value cannot be tried on this node, for this reason."""


class Level(NamedTuple):
    # Equal for two values that mean the same.
    meaning: object
    needs_boot: bool


def in_words(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={in_words(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list):
        return " ".join(map(in_words, value)) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)


def own_part(asked: Asked, value: Any) -> Any:
    """Of a variable's mapping, the value of the one name that is searched."""
    for _key in asked.keys or (["attributes"] if asked.variable == "bios" else []):
        value = next(iter(value.values()), KEEP) if isinstance(value, dict) else value
    return value


def _parsed(variable: str, value: Any) -> Any:
    return VARIABLES[variable].parse(value)


def _bios_word(value: object) -> str:
    word = str(value).capitalize()
    return "On" if word in portable.ON else "Off" if word in portable.OFF else word


class Today:
    """A node under today's policy."""

    def __init__(self, policy: Policy, facts: Facts) -> None:
        self.policy, self.facts = policy, facts
        self.plan = self._plan_of(policy)
        # What changes_for needs. The rest may differ among the nodes of one search.
        self.variables: Json = {
            name: self._as_written(name) for name in sorted(policy.written) if name in (*ADDED, *WITH_VARIABLES)
        }

    def _as_written(self, name: str) -> Any:
        written = self.policy.written[name]
        if name in MAPPINGS:
            return {paths.dotted(mappings.path_of(name, key)): item for key, item in written.items()}
        return written if name == "bios" else self.policy.values[name]

    def _plan_of(self, policy: Policy) -> Plan:
        values = {**policy.values, "reboot": True, "retry_failed_trial": True}
        return make_plan(policy._replace(values=values), self.facts, awaits_drain=True)

    def in_file(self, path: str) -> str | None:
        """What the policy wants there, or else what the node has now."""
        now = self.facts["settings"][path]["now"] if path in self.facts["settings"] else None
        planned = [each["wanted"] for each in self.plan["settings"] if each["path"] == path]
        wanted = site_value(self.policy.values, path) or next(iter(planned), None)
        return meaning.target(wanted, now, path) if wanted and now is not None else now

    def value_of(self, asked: Asked) -> Any:
        """As the search's own values are written. None where there is no one value."""
        name, value = asked.variable, self.policy.values[asked.variable]
        if name in WITH_VARIABLES:
            found = self.in_file(WITH_VARIABLES[name].path)
            return found == "1" if found in ("0", "1") and isinstance(WITH_VARIABLES[name].kind, Switch) else found
        if name in MAPPINGS and asked.keys:
            return self.in_file(mappings.path_of(name, asked.keys[0]))
        if name == "smt" and value == KEEP:
            return any(len(core["cpus"]) > 1 for core in self.plan["generation"]["physical"]["topology"]["cores"])
        if name in ADDED:
            for key in asked.keys:
                value = value.get(key) if isinstance(value, dict) else None
            return value if asked.keys else None
        if name == "kernel" and value:
            return value["release"]
        if VARIABLES[name].is_list:
            return self.policy.written.get(name, value) if value else None
        return value

    def require_whole_rows(self, asked: Asked) -> None:
        """A list of as many numbers as a sysctl has fields may be one value or several."""
        fields = in_words(self.value_of(asked)).split() if asked.variable == "sysctl" and asked.keys else []
        words = [in_words(own_part(asked, value)) for value in asked.values]
        if len(fields) == len(words) > 1 and all(map(meaning.is_number, fields + words)):
            raise refusal(asked.name, f'it holds a row of numbers, so quote each row, as in ["{" ".join(words)}"]')

    def level(self, asked: Asked, value: Any) -> Level | None:
        """None for a value that means the same as today's."""
        self._require_files(asked, value)
        if self._has(asked, value):
            return None
        self._require_mitigations(asked.variable, value)
        level = Level(self._pin(asked, value), True) if asked.variable in _PINS else self._planned(asked, value)
        if level and level.needs_boot and self.facts["boot"]["is_diskless"]:
            raise LeftOut("it needs a reboot, and the node is diskless")
        if level and level.needs_boot and self.policy.is_explicit("reboot") and not self.policy.values["reboot"]:
            raise LeftOut(f"it needs a reboot, and {PREFIX}reboot is false")
        return level

    def _require_files(self, asked: Asked, value: Any) -> None:
        named = [mappings.path_of(asked.variable, name) for name in value] if asked.variable in MAPPINGS else []
        for path in [WITH_VARIABLES[asked.variable].path] if asked.variable in WITH_VARIABLES else named:
            reading = self.facts["settings"].get(path)
            if reading and reading["now"] is None and not reading["problem"]:
                raise LeftOut(f"the node has no {paths.dotted(path)}")

    def _require_mitigations(self, variable: str, value: Any) -> None:
        attributes = value["attributes"] if variable == "bios" else {}
        threads = [attributes[name] for name in attributes if name == "smt" or portable.attributes_for("smt", [name])]
        wants_threads = value is not False if variable == "smt" else any(_bios_word(each) != "Off" for each in threads)
        flaws = mitigations.rest_on_smt_being_off(self.facts["mitigations"])
        if wants_threads and flaws:
            raise LeftOut(f"on this CPU, SMT being off is part of the mitigation of {', '.join(flaws)}")

    def _has(self, asked: Asked, value: Any) -> bool:
        name, pinned = asked.variable, self.policy.values[asked.variable]
        if name == "kernel_args":
            return not cmdline.not_in_effect(value, self.facts["boot"]["site_args"] + self.plan["kernel_args"])
        if name in MAPPINGS:
            wanted = {mappings.path_of(name, key): item for key, item in _parsed(name, value).items()}
            holds = all(meaning.holds(item, self.in_file(path) or "", path) for path, item in wanted.items())
            return holds and not any(key in pinned for key in value if mappings.path_of(name, key) not in wanted)
        if name == "bios":
            attributes = value["attributes"].items()
            return all(_bios_word(item) == _bios_word(pinned["attributes"][key]) for key, item in attributes)
        if name == "kernel":
            pin = _parsed(name, value)
            return bool(pin and pinned) and pin["release"] == pinned["release"]
        # A profile's plain setting may have given way to the site's own files.
        is_pinned = value == pinned and (value == KEEP or name not in WITH_VARIABLES)
        return is_pinned or in_words(value) == in_words(self.value_of(asked))

    def _pin(self, asked: Asked, value: Any) -> object:
        if asked.variable == "bios":
            return {name: _bios_word(item) for name, item in value["attributes"].items()}
        if not self.policy.values["kernel"]:
            raise refusal("kernel", f"first pin today's kernel in {PREFIX}kernel, so that the search has a way back")
        pin = _parsed("kernel", value)
        if not pin:
            raise LeftOut("with no pin, the kernel that boots is not known")
        return pin

    def _planned(self, asked: Asked, value: Any) -> Level | None:
        written = with_candidate(self.policy.written, changes_for(self.variables, [(asked.variable, value)]))
        try:
            plan = self._plan_of(for_hardware(resolve(written), self.facts))
        except TuningError as error:
            raise LeftOut(error.reason if isinstance(error, Refusal) else str(error)) from None
        # No job starts on a candidate, so the scheduler's configuration need not fit it.
        blockers = [blocker for blocker in plan["blockers"] if not is_about_the_lines(blocker)]
        for blocker in _new(blockers, self.plan["blockers"]):
            raise LeftOut(blocker)
        if asked.variable in BY_DEVICE and not self.policy.values[asked.variable]:
            added = [each for each in plan["settings"] if each not in self.plan["settings"]]
            if added and all(each["now"] is None for each in added):
                raise LeftOut("the node has no device with that setting")
            if all(meaning.holds(each["wanted"], each["now"] or "") for each in added):
                return None
        if _meaning(plan) != _meaning(self.plan):
            return Level(_meaning(plan), plan["generation"]["id"] != self.plan["generation"]["id"])
        for warning in _new(plan["warnings"], self.plan["warnings"]):
            raise LeftOut(warning)
        return None


def _new(sentences: list[str], known: list[str]) -> list[str]:
    return [re.sub("^The ", "the ", each).removesuffix(".") for each in sentences if each not in known]


def _meaning(plan: Plan) -> str:
    sections: Mapping[str, Json] = plan["generation"]["sections"]
    return json.dumps({name: {**each, **boot_bound(each)} for name, each in sections.items()}, sort_keys=True)

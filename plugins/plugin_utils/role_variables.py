"""Carry the variables of each tuning role to the roles after it.

A role used alone plans the areas of the roles before it too, but Ansible does not show it their variables.
"""

import json
from typing import Any, TypedDict

from ..module_utils.common import PREFIX, Json, TuningError
from ..module_utils.drivers.schedulers import drain
from ..module_utils.policy.variables import NODE_VARIABLES, VARIABLES

_PASSWORD = "bmc_password"
# What a node is to be, and how to reach its scheduler and BMC. Consent to reboot stays with the role that got it.
_CARRIED = {*NODE_VARIABLES, "hardware", *drain.AUTOMATIC, *(name for name in VARIABLES if name.startswith("bmc_"))}


class Seen(TypedDict):
    value: Any
    # Those of the role that brought the value. Empty for the worker role, which has all.
    areas: list[str]
    # Given to that role, and not to the whole play or by the inventory.
    is_own: bool


class Carried(TypedDict):
    # Of the last role that tuned.
    play: str
    areas: list[str]
    seen: dict[str, Seen]


def _own_names(task: Any, is_new_play: bool) -> set[str]:
    """From the scopes that Ansible adds for a task. A new play's variables outrank those of an earlier play's roles."""
    scopes: list[Json] = [task.get_vars(), task.get_include_params(), task.get_play().get_vars() if is_new_play else {}]
    if task._role:
        scopes.append(task._role.get_vars(task.get_dep_chain()))
    return {name.removeprefix(PREFIX) for scope in scopes for name in map(str, scope) if name.startswith(PREFIX)}


class RoleVariables:
    def __init__(self, task: Any, task_vars: Json, visible: Json, areas: list[str], tunes: bool = False) -> None:
        """areas are those to plan, or empty for all. A role that only plans or verifies leaves nothing to the next."""
        self._tunes = tunes
        afresh: Carried = {"play": str(task.get_play()._uuid), "areas": areas, "seen": {}}
        # Through JSON, to leave Ansible's lazy and tagged types behind.
        carried = json.loads(json.dumps(task_vars.get("_node_tuning", {}).get("role_variables"))) or afresh
        is_new_play = carried["play"] != afresh["play"]
        if is_new_play and not areas:
            carried = afresh
        self._earlier: dict[str, Seen] = carried["seen"]
        self._next: Carried = afresh if tunes else carried
        self._own_areas = list(task_vars.get("_node_tuning_areas", [])) if areas else []
        if tunes:
            # A role that runs again replaces what it set.
            self._earlier = {name: seen for name, seen in self._earlier.items() if seen["areas"] != self._own_areas}
        self._own = _own_names(task, is_new_play and bool(areas)) & _CARRIED & set(visible)
        kept = {
            name: seen["value"]
            for name, seen in self._earlier.items()
            if name not in visible or (seen["is_own"] and name not in self._own)
        }
        self.given = {**visible, **kept}
        if _PASSWORD in kept and self.given.get("bios") and (not areas or "bios" in areas):
            raise TuningError(
                f"{PREFIX}{_PASSWORD} was given only to an earlier role, and this one has to read the BMC too. "
                "A password is not passed on between roles, so set it for the whole play or in the inventory."
            )

    def for_the_next_role(self) -> Carried:
        seen = dict(self._earlier)
        for name in _CARRIED.intersection(self.given) if self._tunes else ():
            is_own, value = name in self._own, None if name == _PASSWORD else self.given[name]
            if name in seen and not is_own:
                seen[name] = {**seen[name], "value": value}
            elif is_own or name != _PASSWORD:
                seen[name] = {"value": value, "areas": self._own_areas, "is_own": is_own}
        return {**self._next, "seen": seen}

    def news(self) -> list[str]:
        """The variables of which this role has its own value, and the roles before it had another or none."""
        earlier = {name: seen["value"] for name, seen in self._earlier.items()}
        return sorted(name for name in self._own - {_PASSWORD} if earlier.get(name) != self.given[name])

    def without_news(self) -> Json:
        news = self.news()
        earlier = {name: seen["value"] for name, seen in self._earlier.items() if name in news}
        return {**{name: value for name, value in self.given.items() if name not in news}, **earlier}

    def overrules_a_role(self) -> bool:
        return any(self._earlier[name]["is_own"] for name in self.news() if name in self._earlier)

    def earlier_areas(self, areas: list[str]) -> list[str]:
        """Every role plans TuneD anew."""
        return [area for area in areas if area not in (*self._own_areas, "tuned")] if self._tunes else []

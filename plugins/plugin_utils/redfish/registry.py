"""A BIOS's attribute registry: where it is, and what it allows."""

from ...module_utils.common import Json
from ...module_utils.drivers.bios.portable import Rule
from ...module_utils.drivers.bios.settings import Definition
from ...module_utils.values.pins import BiosValue
from .client import Client


def fetch(client: Client, root: Json, name: str) -> Json:
    """Vendors spell the version differently in the BIOS and in the list, so only the part before it must match."""
    if "Registries" not in root or not name:
        return {}
    listed = client.get_if_there(root["Registries"]["@odata.id"])
    for member in client.members(listed) if "Members" in listed.body else []:
        if member["@odata.id"].rstrip("/").rpartition("/")[2].lower().startswith(name.partition(".")[0].lower()):
            for place in client.get(member["@odata.id"]).body.get("Location", []):
                if place.get("Uri") and place.get("Language", "en").startswith("en"):
                    return dict(client.get_if_there(place["Uri"]).body.get("RegistryEntries", {}))
    return {}


def definitions(entries: Json, current: Json) -> dict[str, Definition]:
    return {
        entry["AttributeName"]: _definition(entry, current.get(entry["AttributeName"]))
        for entry in entries.get("Attributes", [])
    }


def _definition(entry: Json, current: object) -> Definition:
    shown = {
        value["ValueName"]: value.get("ValueDisplayName") or value["ValueName"] for value in entry.get("Value") or []
    }
    # Supermicro's names are codes, and its attributes hold the display names.
    if current not in shown and current in shown.values():
        choices = {display: display for display in shown.values()}
    else:
        choices = {
            **{name: name for name in shown},
            **{display: name for name, display in shown.items() if display not in shown},
        }
    return Definition(choices, (entry.get("LowerBound"), entry.get("UpperBound")), bool(entry.get("ReadOnly")))


def rules(entries: Json) -> list[Rule]:
    found: list[Rule] = []
    for dependency in (each["Dependency"] for each in entries.get("Dependencies") or []):
        rule: Rule = {"attribute": dependency["MapToAttribute"], "when": _groups(dependency["MapFrom"])}
        if dependency["MapToProperty"] == "CurrentValue" and "MapToValue" in dependency:
            found.append({**rule, "value": dependency["MapToValue"]})
        elif dependency["MapToProperty"] in ("ReadOnly", "GrayOut") and dependency.get("MapToValue"):
            found.append({**rule, "locks": True})
    return found


def _groups(conditions: list[Json]) -> list[list[tuple[str, str, BiosValue]]]:
    """Dell lists alternatives with no term between them. A group with a test that we cannot make never holds."""
    groups: list[list[Json]] = []
    for condition in conditions:
        if condition.get("MapTerms") == "AND" and groups:
            groups[-1].append(condition)
        else:
            groups.append([condition])
    return [
        [(each["MapFromAttribute"], each["MapFromCondition"], each["MapFromValue"]) for each in group]
        for group in groups
        if all(map(_can_be_tested, group))
    ]


def _can_be_tested(condition: Json) -> bool:
    """AMI's firmware has conditions without a value."""
    is_comparison = condition["MapFromProperty"] == "CurrentValue" and condition["MapFromCondition"] in ("EQU", "NEQ")
    return is_comparison and "MapFromValue" in condition

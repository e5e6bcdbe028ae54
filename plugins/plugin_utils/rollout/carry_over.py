"""Join what a run has just read of its nodes with what earlier runs knew. The nodes have the last word."""

import secrets
import time
from typing import NamedTuple, cast

from . import ledger
from .ledger import Entry, Nodes


class Reading(NamedTuple):
    entry: Entry
    # The state that it would wait in, if we have closed it.
    waits_as: str | None = None
    # The advisory checks that fail, if that is all that it needs a rollout for.
    advisories: list[str] | None = None
    # Whether the site wants another try on a node that has failed.
    retries: bool = False


# What holds for as long as the node is to become the same.
_OF_THE_CHANGE = (
    *("rollout", "is_canary", "is_changed", "has_passed", "advisories"),
    *("drain_s", "work_s", "shifts", "is_slower"),
)
_FAILED = (ledger.ROLLED_BACK, ledger.FAILED)


def _kept(before: Entry, names: tuple[str, ...]) -> Entry:
    return cast(Entry, {name: value for name, value in before.items() if name in names})


def _standing_failure(before: Entry) -> Entry:
    return {"failure": before["detail"]} if before["state"] in _FAILED else _kept(before, ("failure",))


def _with_the_same_change(before: Entry, reading: Reading, is_one_pass: bool) -> Entry:
    entry = _kept(before, _OF_THE_CHANGE) | reading.entry
    if reading.advisories and before.get("has_passed") and set(reading.advisories) <= set(before.get("advisories", [])):
        # Changing it again would not mend what its change did not.
        entry["state"] = ledger.COMPLIES
    if entry["state"] == ledger.COMPLIES and before["state"] == ledger.TUNING:
        # The run was killed before it could say so.
        entry["has_passed"] = True
    if entry.get("has_passed"):
        # A new BIOS has made it another class, but it speaks for the one that it was.
        entry["hardware"] = before["hardware"]
    if before["state"] in ledger.SPENDS_BUDGET or before.get("has_failed_before"):
        entry["has_failed_before"] = True
    if is_one_pass and not reading.retries and entry["state"] != ledger.COMPLIES:
        entry |= _standing_failure(before)
    if "failure" in entry and entry["state"] == ledger.QUEUED:
        entry |= {"state": ledger.FAILED if entry["is_out"] else ledger.ROLLED_BACK, "detail": entry["failure"]}
    return entry


def _still_closed(before: Entry, entry: Entry, waits_as: str | None) -> Entry:
    if not before["is_out"]:
        return {}
    kept = _kept(before, ("out_since", "is_untouched", "reserved_from")) if entry["is_out"] else {}
    if entry["state"] != ledger.QUEUED or before["state"] not in (*ledger.WAITING, ledger.DEFERRED):
        return kept
    if waits_as and (waits_as != ledger.RESERVED or "reserved_from" in kept):
        return kept | {"state": waits_as, "is_told": True, "detail": before["detail"] * (waits_as == before["state"])}
    if before.get("is_told") is False:
        # A task of the killed run may yet close it.
        return _kept(before, ("state", "detail", "is_out", "is_told", "out_since", "is_untouched", "reserved_from"))
    return kept


def _joined(before: Entry | None, reading: Reading, is_new_change: bool, is_one_pass: bool, now: float) -> Entry:
    entry = reading.entry.copy()
    if before and "change" not in entry:
        # It could not be read, so its class and its groups in Slurm are as they were.
        groups = sorted({*before["groups"], *entry["groups"]})
        entry = _kept(before, (*_OF_THE_CHANGE, "change")) | entry | {"hardware": before["hardware"], "groups": groups}
        entry["is_out"] |= before["is_out"]
        entry |= _standing_failure(before) if is_one_pass and not is_new_change else {}
        if is_new_change:
            entry |= {"has_passed": False, "shifts": {}}
    elif before and before.get("change") == entry["change"] and not is_new_change:
        entry = _with_the_same_change(before, reading, is_one_pass)
    entry |= _still_closed(before, entry, reading.waits_as) if before else {}
    entry["since"] = before["since"] if before and before["state"] == entry["state"] else now
    entry.setdefault("out_since", now)
    return entry


def _has_moved_on(unread: Entry, changes: dict[str, set[str]]) -> bool:
    """Whether the other nodes of its class are now to become something else, so that it proves nothing for them."""
    return unread["hardware"] in changes and unread.get("change") not in changes[unread["hardware"]]


def carry_over(
    earlier: Nodes, readings: dict[str, Reading], run: str, is_one_pass: bool, now: float
) -> tuple[Nodes, str | None]:
    """Returns every node, and the rollout's name if any has work left. A new change has to prove itself anew."""
    known = {(node["hardware"], node.get("change")) for node in earlier.values()}
    read = [reading.entry for reading in readings.values() if reading.entry["state"] == ledger.QUEUED]
    known |= {
        (each.entry["hardware"], earlier[host].get("change")) for host, each in readings.items() if host in earlier
    }
    renewed = {node["hardware"] for node in read if (node["hardware"], node["change"]) not in known}
    changes: dict[str, set[str]] = {}
    for entry in (reading.entry for reading in readings.values() if "change" in reading.entry):
        changes.setdefault(entry["hardware"], set()).add(entry["change"])
    own: Nodes = {}
    for host, reading in readings.items():
        is_new_change = reading.entry["hardware"] in renewed
        if "change" not in reading.entry and host in earlier:
            is_new_change = _has_moved_on(earlier[host], changes)
        own[host] = _joined(earlier.get(host), reading, is_new_change, is_one_pass, now) | {"run": run}
    unfinished = [node for node in own.values() if node["state"] in (ledger.QUEUED, *ledger.WAITING, *_FAILED)]
    names = [node["rollout"] for node in unfinished if "rollout" in node and not node.get("has_passed")]
    name = max(names, default=f"{time.strftime('%Y%m%d-%H%M%S', time.localtime(now))}-{secrets.token_hex(2)}")
    for node in unfinished:
        if node.get("rollout") != name:
            node |= {"rollout": name, "is_changed": False}
    others = {host: node for host, node in earlier.items() if host not in own}
    for host, node in others.items():
        if node.get("run") == run:
            # A site's playbook may import rollout.yml twice, for different hosts.
            others[host] = node | {"run": ""}
    return others | own, name if unfinished else None

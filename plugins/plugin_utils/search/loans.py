"""The nodes that a search has taken out of service. They are in the rollouts' ledger, so all share the same caps."""

import time

from ..rollout import identity, ledger
from ..rollout.directory import Directory
from ..rollout.ledger import Entry, Nodes
from ..rollout.limits import Cap, Caps, Room, Rules
from .first_read import Reading


class Loans:
    def __init__(self, directory: Directory, readings: dict[str, Reading], inventory: list[str], rules: Rules) -> None:
        self._directory, self._readings, self._rules = directory, readings, rules
        self._inventory = {*inventory, *readings}

    def _known(self, nodes: Nodes) -> Nodes:
        """What the search read of a node outranks earlier news, but not what has happened to the node since."""
        known = {host: entry for host, entry in nodes.items() if host in self._inventory}
        for host, (entry, *_rest) in self._readings.items():
            if host not in known or ("change" in entry and known[host].get("since", 0) < entry["since"]):
                known[host] = entry
        return known

    def most_out(self) -> int:
        return Caps(self._known(self._directory.nodes()), self._readings, self._rules).most_out

    def take(self, hosts: list[str], most: int) -> tuple[list[str], Cap | None]:
        """Enter the first of these that a search has already or the caps admit. Also returns a cap in the way."""
        with self._directory.book.exclusive():
            nodes = self._directory.nodes()
            known, taken, cap = self._known(nodes), list[str](), None
            room = Room(Caps(known, self._readings, self._rules), known)
            for host in hosts:
                has_place, is_held = ledger.holds_a_place(known[host]), self._readings[host].is_held
                if len(taken) < most and (is_held or (room.admits(host) and not has_place)):
                    taken.append(host)
                    nodes[host] = self._entry(nodes.get(host, {}), self._readings[host])
                    if not has_place:
                        room.take(host)
                elif len(taken) < most:
                    cap = cap or room.in_the_way(host)
            if taken:
                self._directory.replace_nodes(nodes)
        return taken, cap

    @staticmethod
    def _entry(before: Entry, reading: Reading) -> Entry:
        entry = before | reading.entry
        entry |= {"before_search": before.get("before_search", before), "run": identity.own()["id"]}
        entry |= {"is_untouched": not reading.is_lent, "is_canary": False, "silent_since": None}
        return entry | closing()

    def note(self, host: str, news: Entry) -> None:
        with self._directory.book.exclusive():
            self._directory.book.append({host: news})

    def forget(self, host: str) -> None:
        """Rollouts then know of it what they knew before."""
        with self._directory.book.exclusive():
            nodes = self._directory.nodes()
            before = nodes[host]["before_search"]
            if before:
                nodes[host] = before | {"is_out": nodes[host]["is_out"]}
            else:
                del nodes[host]
            self._directory.replace_nodes(nodes)
        self._readings[host] = self._readings[host]._replace(is_held=False, is_lent=False)
        self._readings[host].entry.update({"is_out": False, "holder": None})


def closing() -> Entry:
    now = time.time()
    return {"state": ledger.DRAINING, "detail": "", "is_out": True, "is_told": False, "since": now, "out_since": now}

"""What slow nodes share, and how many of their healthy peers share it too."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from .differences import against, wording
from .grouping import grouped
from .node import Items, Node
from .settings import BIOS, KERNEL, MICROCODE
from .slow_nodes import Lag, Peers

Trait = tuple[str, Items]
# Named whenever they are shared. Other settings are named only where they set the slow nodes apart.
_USUAL_SUSPECTS = ("stepping", "platform", BIOS, MICROCODE, KERNEL)
_MOST_CAUSES = 5


class Shared(NamedTuple):
    aspect: str
    value: str
    healthy: int
    # The healthy peers whose files tell this aspect at all.
    known: int
    is_telling: bool


class SlowGroup(NamedTuple):
    nodes: list[Node]
    # The comparison in which most of them lag most.
    peers: Peers
    shared: list[Shared]


class Contrast(NamedTuple):
    """A setting or a piece of hardware that sets some slow nodes apart."""

    aspect: str
    value: str
    slow: int
    # What most of the other healthy peers have in its place.
    usual: str
    # The healthy peers that have the slow nodes' value, and those whose files tell this aspect at all.
    healthy: int
    known: int


class _Healthy:
    """The traits of the healthy peers. One whose file lacks an aspect is no evidence about it."""

    def __init__(self, nodes: set[Node]) -> None:
        self.having = _count_traits(nodes)
        self.known: Counter[str] = Counter()
        for (aspect, _items), count in self.having.items():
            self.known[aspect] += count

    def is_telling(self, trait: Trait, slow_with: int, slow: int) -> bool:
        """At least twice as common among the slow."""
        known = self.known[trait[0]]
        return known > 0 and slow_with * known >= 2 * self.having[trait] * slow

    def contrast(self, trait: Trait) -> str:
        """In a long list, the one item that matters would be lost among those that every node has."""
        usual = self.usual_instead(trait)
        return wording(*trait) if usual is None else against(*trait, usual)

    def usual_instead(self, trait: Trait) -> Items | None:
        aspect, items = trait
        others = [
            (count, theirs) for (same, theirs), count in self.having.items() if same == aspect and theirs != items
        ]
        return max(others)[1] if others else None


def set_apart(slow: list[Node], peers: set[Node], most: int) -> list[Contrast]:
    """What the most slow nodes and the fewest healthy peers have comes first."""
    healthy, counts = _Healthy(peers), _count_traits(slow)
    telling = [trait for trait, count in counts.items() if healthy.is_telling(trait, count, len(slow))]
    telling.sort(key=lambda trait: healthy.having[trait] / healthy.known[trait[0]] - counts[trait] / len(slow))
    return [
        Contrast(
            aspect=aspect,
            value=healthy.contrast((aspect, items)),
            slow=counts[aspect, items],
            usual=against(aspect, healthy.usual_instead((aspect, items)) or (), items),
            healthy=healthy.having[aspect, items],
            known=healthy.known[aspect],
        )
        for aspect, items in telling[:most]
    ]


def group_by_cause(lags: dict[Node, list[Lag]]) -> list[SlowGroup]:
    groups = []
    for slow in grouped(lags, lambda node: node.processor.design).values():
        compared = {lag.peers for node in slow for lag in lags[node]}
        healthy = _Healthy({node for peers in compared for node in peers.nodes if node not in lags})
        groups += [_slow_group(nodes, lags) for nodes in _by_trait(slow, healthy)]
    return sorted(groups, key=lambda group: -len(group.nodes))


def _traits(node: Node) -> list[Trait]:
    texts = {"stepping": node.processor.stepping, "platform": node.hardware.platform}
    return [*((aspect, (text,)) for aspect, text in texts.items() if text), *node.settings.items()]


def _count_traits(nodes: Iterable[Node]) -> Counter[Trait]:
    return Counter(trait for node in nodes for trait in _traits(node))


def _by_trait(slow: list[Node], healthy: _Healthy) -> list[list[Node]]:
    """A fleet can have several faults at once. Take out the nodes of the trait that fits best, and repeat."""
    groups: list[list[Node]] = []
    while slow and len(groups) < _MOST_CAUSES:
        # Its healthy nodes count against a trait, or a common one would swallow the true causes.
        fits = {
            trait: count / (len(slow) + healthy.having[trait])
            for trait, count in _count_traits(slow).items()
            if count > 1 and healthy.is_telling(trait, count, len(slow))
        }
        if not fits:
            break
        best = max(fits, key=fits.__getitem__)
        marked = {node for node in slow if best in _traits(node)}
        groups.append([node for node in slow if node in marked])
        slow = [node for node in slow if node not in marked]
    return [*groups, slow] if slow else groups


def _slow_group(nodes: list[Node], lags: dict[Node, list[Lag]]) -> SlowGroup:
    worst = Counter(lags[node][0].peers for node in nodes)
    healthy = _Healthy({node for peers in worst for node in peers.nodes if node not in lags})
    shared = []
    for trait, count in _count_traits(nodes).items():
        aspect, is_telling = trait[0], healthy.is_telling(trait, 1, 1)
        if count == len(nodes) and (is_telling or aspect in _USUAL_SUSPECTS):
            value = healthy.contrast(trait)
            shared.append(Shared(aspect, value, healthy.having[trait], healthy.known[aspect], is_telling))
    shared.sort(key=lambda each: each.healthy / each.known if each.known else 1)
    return SlowGroup(nodes, worst.most_common(1)[0][0], shared)

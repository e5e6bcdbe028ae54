"""Fresh runs of the finalist and of today's policy, in turns."""

import math
from collections.abc import Sequence
from itertools import groupby

from .failures import is_unfit
from .outlook import Outlook
from .records import CONFIRM, LEAST_ENERGY, MEASURED, REFUSED, Candidate, Order, Problem, Run
from .scores import boot_part, today

FEWEST_ON_A_SIDE, FEWEST_RUNS, _MOST_RUNS = 2, 6, 40
# The standard errors that the expected gain should span. It takes about 2 to claim it.
_ERRORS = 5


def confirming_runs(runs: Sequence[Run]) -> Sequence[Run]:
    """Those at the end. A finalist that turned out unfit leaves none."""
    unfit = {
        candidate for candidate in {run.candidate for run in runs if run.phase == CONFIRM} if is_unfit(candidate, runs)
    }
    ends = [number for number, run in enumerate(runs, 1) if run.phase != CONFIRM or run.candidate in unfit]
    return runs[max(ends, default=0) :]


def most_runs(problem: Problem) -> int:
    return min(max(FEWEST_RUNS, problem.budget * 3 // 8), _MOST_RUNS)


def runs_needed(outlook: Outlook, finalist: Candidate) -> int:
    """Settled before the first of them, so that no result decides when to stop."""
    fewest, most = max(FEWEST_RUNS, outlook.problem.budget // 6), most_runs(outlook.problem)
    if outlook.problem.goal == LEAST_ENERGY:
        # Its speed is usually close to the limit.
        return most
    gain, error = outlook.gain(finalist, today(outlook.problem))
    needed = 4 * (_ERRORS * outlook.model.noise / max(gain - error / 2, 1e-6)) ** 2
    if any(boot_part(outlook.problem, finalist)):
        needed += 2
    return min(max(fewest, math.ceil(needed)), most)


def _sides_run(done: Sequence[Run], node: str) -> list[bool]:
    """True stands for the finalist."""
    return [any(run.candidate) for run in done if run.node == node and run.outcome == MEASURED]


def _is_turn_over(own: Sequence[bool], total: int, left: int, nodes: int) -> bool:
    """Where each turn takes a reboot, a side gets two or three turns in all. The last are the longest."""
    turns = [len(list(turn)) for _side, turn in groupby(own)]
    wanted = 2 * math.ceil((3 if total >= 12 else 2) / nodes)
    return turns[-1] >= (math.ceil(left / nodes) + turns[-1]) // max(wanted - len(turns) + 1, 1)


def next_side(
    problem: Problem,
    finalist: Candidate,
    done: Sequence[Run],
    under_way: Sequence[Order],
    node: str,
    booted: Candidate | None,
    left: int,
) -> Candidate | None:
    """Only runs on one node compare with each other, so a node takes part only if it can have both sides."""
    sides = (today(problem), finalist)
    own = _sides_run(done, node)
    owed = sum(len({*_sides_run(done, order.node), any(order.candidate)}) < 2 for order in under_way)
    if under_way and len(set(own)) != 1 and left < owed + (1 if own else 2):
        return None
    # Nodes begin on different sides, so that drift favours neither.
    first = len({run.node for run in done} | {order.node for order in under_way}) % 2 == 0
    if not any(boot_part(problem, finalist)):
        lead = 2 * sum(own) - len(own)
        return sides[lead < 0 if lead else own[-1] if own else first]
    if not own:
        # The search chose the finalist partly by the luck of the present boot, so that boot must not confirm it.
        parts = [boot_part(problem, side) for side in sides]
        now = boot_part(problem, booted) if booted else None
        if now not in parts:
            return sides[first]
        is_fresh = any(run.node == node and run.outcome != REFUSED for run in done)
        return sides[parts.index(now) if is_fresh else 1 - parts.index(now)]
    return sides[own[-1] != _is_turn_over(own, len(done) + left, left, len(under_way) + 1)]

"""Fresh runs of the finalist and of today's policy, in turns."""

import math
from collections.abc import Sequence
from itertools import groupby

from .failures import is_unfit
from .outlook import Outlook
from .records import CONFIRM, MEASURED, Candidate, Order, Problem, Run
from .scores import boot_part, today

FEWEST_RUNS = 6
# The standard errors that the expected gain should span. It takes about 2 to claim it.
_ERRORS = 4


def confirming_runs(runs: Sequence[Run]) -> Sequence[Run]:
    """Those at the end. A finalist that turned out unfit leaves none."""
    unfit = {
        candidate for candidate in {run.candidate for run in runs if run.phase == CONFIRM} if is_unfit(candidate, runs)
    }
    ends = [number for number, run in enumerate(runs, 1) if run.phase != CONFIRM or run.candidate in unfit]
    return runs[max(ends, default=0) :]


def most_runs(problem: Problem) -> int:
    return max(FEWEST_RUNS, problem.budget * 3 // 8)


def runs_needed(outlook: Outlook, finalist: Candidate) -> int:
    """Settled before the first of them, so that no result decides when to stop."""
    fewest, most = max(FEWEST_RUNS, outlook.problem.budget // 6), most_runs(outlook.problem)
    gain, error = outlook.gain(finalist, today(outlook.problem))
    needed = 4 * (_ERRORS * outlook.model.noise / max(gain - error / 2, 1e-6)) ** 2
    if any(boot_part(outlook.problem, finalist)):
        needed += 2
    return min(max(fewest, math.ceil(needed)), most)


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
    own = [any(run.candidate) for run in done if run.node == node and run.outcome == MEASURED]
    lead = 2 * sum(own) - len(own)
    started = {run.node for run in done if run.outcome == MEASURED}
    if under_way and not own and left < 2 + sum(order.node not in started for order in under_way):
        return None
    # Nodes begin on different sides, so that drift favours neither.
    first = len(started | {order.node for order in under_way}) % 2 == 0
    if not any(boot_part(problem, finalist)):
        return sides[lead < 0 if lead else own[-1] if own else first]
    if not own:
        # The search chose the finalist partly by the luck of the present boot, so that boot must not confirm it.
        parts = [boot_part(problem, side) for side in sides]
        now = boot_part(problem, booted) if booted else None
        has_begun = any(run.node == node for run in done)
        return sides[(parts.index(now) == 1) == has_begun if now in parts else first]
    nodes = len(under_way) + 1
    turns = [len(list(turn)) for _side, turn in groupby(own)]
    wanted = 2 * math.ceil((3 if len(done) + left >= 12 else 2) / nodes)
    turns_left = wanted - len(turns) + 1
    is_due = turns[-1] >= (math.ceil(left / nodes) + turns[-1]) // max(turns_left, 1)
    return sides[own[-1] != is_due]

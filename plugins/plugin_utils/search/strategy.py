"""Which run comes next. It keeps no state, so a search that was killed goes on from its runs alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from . import confirmation, design
from .failures import broken_nodes, is_unfit
from .outlook import Outlook, has_new_level
from .records import CONFIRM, INTERRUPTED, MEASURED, REFUSED, SEARCH, Candidate, Order, Problem, Run
from .scores import goal_score, has_score, today

# After this many tries of today's policy without a score, there is nothing to compare with.
_TRIES_OF_TODAY = 3
# Refusals use no budget, so they have a bound of their own.
_REFUSALS_PER_RUN = 2
# The search's last runs may repeat one that decides too much alone, since something else may have slowed it.
_REPEATS = 3


def most_nodes(budget: int) -> int:
    """How many work at once. With fewer runs each, a node's own offset could not be told from the settings."""
    return max(2, budget // 6)


def next_run(
    problem: Problem, runs: Sequence[Run], under_way: Sequence[Order], node: str, booted: Candidate | None
) -> Order | None:
    """None means that this node has nothing to do now. With nothing under way, the search is then over."""
    refusals = sum(run.outcome == REFUSED for run in runs)
    left = problem.budget - (len(runs) - refusals) - len(under_way)
    if left <= 0 or refusals > _REFUSALS_PER_RUN * problem.budget or all(f.levels < 2 for f in problem.factors):
        return None
    if under_way and (node in broken_nodes(runs) or len(under_way) >= most_nodes(problem.budget)):
        return None
    of_today = [run for run in runs if not any(run.candidate) and run.outcome != INTERRUPTED]
    if not any(has_score(run, goal_score(problem)) for run in of_today):
        if len(of_today) >= _TRIES_OF_TODAY:
            return None
        # The nodes take turns at it, since the fault may be one node's.
        tries = Counter(run.node for run in of_today)
        if all(any(order.candidate) and tries[order.node] >= tries[node] for order in under_way):
            return Order(today(problem), node, SEARCH)
    done = confirmation.confirming_runs(runs)
    if done or any(order.phase == CONFIRM for order in under_way):
        return _confirm(problem, runs, done, under_way, node, booted, left)
    return _search(problem, runs, under_way, node, booted, left)


def _search(
    problem: Problem, runs: Sequence[Run], under_way: Sequence[Order], node: str, booted: Candidate | None, left: int
) -> Order | None:
    dice = np.random.default_rng([problem.seed % 2**64, len(runs), len(under_way)])
    if not any(has_score(run, goal_score(problem)) for run in runs):
        has_room = left > confirmation.most_runs(problem)
        return Order(design.blind_choice(problem, runs, dice), node, SEARCH) if has_room else None
    outlook = Outlook(problem, runs)
    if left <= confirmation.most_runs(problem) + _REPEATS:
        finalist = outlook.finalist()
        kept_back = confirmation.runs_needed(outlook, finalist) if any(finalist) else confirmation.FEWEST_RUNS
        if left <= kept_back:
            # The runs that are under way may still change the finalist.
            if under_way or not any(finalist) or left < 2 * confirmation.FEWEST_ON_A_SIDE:
                return None
            side = confirmation.next_side(problem, finalist, [], [], node, booted, left)
            return Order(side, node, CONFIRM) if side else None
        if any(finalist) and left <= kept_back + _REPEATS:
            again = _repeated_after_boot(outlook, runs, node) or _to_repeat(outlook, finalist, runs, under_way)
            if again:
                return Order(again, node, SEARCH)
    return Order(design.choose(outlook, runs, under_way, node, booted, dice), node, SEARCH)


def _repeated_after_boot(outlook: Outlook, runs: Sequence[Run], node: str) -> Candidate | None:
    """If the node has just rebooted for a repeat, that may have slowed the repeat as it did the original."""
    measured = [run for run in runs if run.outcome == MEASURED]
    own = [run for run in runs if run.node == node]
    if len(own) < 2 or own[-1].outcome != MEASURED or own[-1].boot == own[-2].boot:
        return None
    last = own[-1].candidate
    was_a_repeat = sum(run.candidate == last for run in measured) == 2
    return last if was_a_repeat and outlook.are_likely_to_run(np.array([last]))[0] else None


def _to_repeat(
    outlook: Outlook, finalist: Candidate, runs: Sequence[Run], under_way: Sequence[Order]
) -> Candidate | None:
    """A value that has not been tried at all comes first."""
    tries = Counter(run.candidate for run in runs if run.outcome != INTERRUPTED)
    tries.update(order.candidate for order in under_way)
    if has_new_level(outlook.neighbours(np.array(today(outlook.problem))), np.array(list(tries))).any():
        return None
    return next((candidate for candidate in outlook.decisive(finalist) if tries[candidate] == 1), None)


def _confirm(
    problem: Problem,
    runs: Sequence[Run],
    done: Sequence[Run],
    under_way: Sequence[Order],
    node: str,
    booted: Candidate | None,
    left: int,
) -> Order | None:
    begun: list[Run | Order] = [*done, *under_way]
    finalist = next((run.candidate for run in begun if any(run.candidate)), None)
    finalist = finalist or Outlook(problem, runs[: len(runs) - len(done)]).finalist()
    left = min(left, 2 * confirmation.most_runs(problem) - len(begun))
    if left <= 0 or not any(finalist) or is_unfit(finalist, runs):
        return None
    side = confirmation.next_side(problem, finalist, done, under_way, node, booted, left)
    return Order(side, node, CONFIRM) if side else None

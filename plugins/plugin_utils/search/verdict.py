"""What a search has found, in sentences for the terminal, the page and policy.yml."""

from collections import Counter

from ..change.wording import count
from .finished import Finished
from .records import (
    CONFIRM,
    CRASHED,
    INTERRUPTED,
    LEAST_ENERGY,
    MEASURED,
    NO_BOOT,
    REFUSED,
    SPEED,
    WORK_PER_JOULE,
    Estimate,
)
from .space import change_in_words, changed_in, describe_in_full

# What a gain is a gain in.
MEASURES = {SPEED: "speed", WORK_PER_JOULE: "work per joule", LEAST_ENERGY: "saving of energy"}
NO_METER = "The nodes have no energy meter, so no energy was measured, and none is estimated."
_MISHAPS = {CRASHED: "failed", NO_BOOT: "did not boot", INTERRUPTED: "got interrupted"}


def percent(share: float) -> str:
    """With a second decimal where the first would hide which side of zero it is on."""
    return f"{share:+.2%}" if 0 < abs(share) < 0.0005 else f"{share:+.1%}"


def interval(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def _with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} (95% interval {interval(estimate)})"


def _outcome(finished: Finished, gain: Estimate) -> str:
    if finished.problem.goal == LEAST_ENERGY:
        energy = Estimate(-gain.value, -gain.high, -gain.low)
        return f"changes the energy for the same work by {_with_interval(energy)}"
    return f"changes {MEASURES[finished.problem.goal]} by {_with_interval(gain)}"


def aim(finished: Finished) -> str:
    problem = finished.problem
    if problem.goal == LEAST_ENERGY:
        return f"the least energy within a loss of {problem.speed_loss * 100:g}% of speed"
    return MEASURES[problem.goal]


def headline(finished: Finished) -> str:
    gain = finished.answer.gain
    if finished.policy and gain:
        return f"Against today's policy, the winner {_outcome(finished, gain)}."
    if not any(run.outcome == MEASURED for run in finished.runs):
        return "No run of the benchmark gave a score, so nothing is known to beat today's policy."
    if finished.stopped:
        return "Nothing beats today's policy so far: the search ended before any gain was confirmed."
    return "Nothing beats today's policy."


def _of_a_failed_finalist(finished: Finished) -> list[str]:
    first = next((run.candidate for run in finished.runs if run.phase == CONFIRM and any(run.candidate)), None)
    if first is None:
        return []
    own = [run.outcome for run in finished.runs if run.candidate == first and run.outcome != INTERRUPTED]
    failed = f"{len(own) - own.count(MEASURED)} of its {count(len(own), 'run')} gave no score"
    return [f"The best candidate was {describe_in_full(finished.space, first)}. It is not proposed, since {failed}."]


def evidence(finished: Finished) -> list[str]:
    """What the fresh runs say, also of a finalist that did not win."""
    answer, goal = finished.answer, finished.problem.goal
    if answer.finalist is None:
        return _of_a_failed_finalist(finished)
    best = f"The best candidate was {describe_in_full(finished.space, answer.finalist)}."
    if answer.gain is None:
        return [best, "Too few fresh runs gave a score to judge it."]
    runs = f"{count(answer.confirming_runs[0], 'fresh run')} of it and {answer.confirming_runs[1]} of today's policy"
    if finished.policy:
        sentences = [f"That comes from {runs}, and not from the runs that chose it."]
    else:
        doubt = "it may lose more speed than is allowed" if answer.gain.low > 0 else "that shows no gain"
        sentences = [best, f"In {runs}, it {_outcome(finished, answer.gain)}, and {doubt}."]
    if answer.speed and goal != SPEED:
        sentences.append(f"It changes speed by {_with_interval(answer.speed)}.")
    if answer.energy and finished.meter and goal != LEAST_ENERGY:
        sentences.append(f"It changes the energy for the same work by {_with_interval(answer.energy)}.")
    return sentences


def effort(finished: Finished) -> str:
    outcomes = Counter(run.outcome for run in finished.runs)
    mishaps = ", ".join(f"{outcomes[outcome]} {words}" for outcome, words in _MISHAPS.items() if outcomes[outcome])
    runs, reboots = count(finished.runs_used, "run"), count(finished.reboots, "reboot")
    sentences = [f"The search took {runs} and {reboots} on {count(len(finished.nodes), 'node')}."]
    sentences += [f"Of the runs, {mishaps}."] if mishaps else []
    sentences += (
        [f"{count(outcomes[REFUSED], 'candidate')} got refused, which cost no run."] if outcomes[REFUSED] else []
    )
    return " ".join(sentences)


def meter(finished: Finished) -> str:
    if not finished.meter:
        return NO_METER
    if any(run.watts for run in finished.runs):
        return f"Energy was read from {finished.meter}."
    return f"The meter {finished.meter} gave no figure for any run, and none is estimated."


def changes(finished: Finished) -> list[str]:
    return [
        change_in_words(choice, level) + ("" if choice.is_addition else f" (today {choice.words[0]})")
        for choice, level in changed_in(finished.space, finished.answer.winner)
    ]

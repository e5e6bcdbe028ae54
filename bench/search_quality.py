"""How much of the possible gain the search finds on made-up workloads, beside random search and Optuna's TPE."""

import argparse
import functools
import random
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import optuna

from bench.search_workloads import IDLE, RUGGED, SLIGHT, USUAL, Cluster, Conditions, Workload, make_workload
from plugins.plugin_utils.search.answer import conclude
from plugins.plugin_utils.search.records import SEARCH, Candidate, Order, Problem, Run
from plugins.plugin_utils.search.strategy import next_run

RUNS = 48
# The search's constants were chosen on seeds below this one. Move it after any change that these seeds prompted.
FIRST_SEED = 1_000_000


class Result(NamedTuple):
    """The gains are true ones: of what would be rolled out, of the choice before any confirmation, and the most."""

    gain: float
    unconfirmed_gain: float
    possible: float
    reboots: int
    claims: bool
    # None where there is no interval.
    covers: bool | None = None
    # The changes in what would be rolled out that have no effect.
    idle_changes: int = 0

    @property
    def share(self) -> float:
        return self.gain / self.possible

    @property
    def unconfirmed_share(self) -> float:
        return self.unconfirmed_gain / self.possible


Method = Callable[[Workload, Cluster, int], Result]


def _result(workload: Workload, cluster: Cluster, winner: Candidate, choice: Candidate) -> Result:
    return Result(
        workload.speed(winner) - 1,
        workload.speed(choice) - 1,
        workload.possible_gain(),
        cluster.reboots,
        claims=any(winner),
        idle_changes=sum(level > 0 and number not in workload.active for number, level in enumerate(winner)),
    )


def our_search(workload: Workload, cluster: Cluster, seed: int) -> Result:
    problem = Problem(workload.factors, RUNS, seed)
    answer = conclude(problem, cluster.search(problem))
    result = _result(workload, cluster, answer.winner, answer.finalist or answer.winner)
    return result._replace(covers=answer.gain and answer.gain.low <= result.unconfirmed_gain <= answer.gain.high)


def _best_run(workload: Workload, cluster: Cluster, runs: Sequence[Run]) -> Result:
    best = max(runs, key=lambda run: run.speed or 0).candidate
    return _result(workload, cluster, best, best)


def _random_runs(workload: Workload, cluster: Cluster, count: int, seed: int) -> list[Run]:
    dice = random.Random(f"random {seed}")
    drawn = [tuple(dice.randrange(factor.levels) for factor in workload.factors) for _ in range(count - 1)]
    return [cluster.run(Order(candidate, "n0", SEARCH)) for candidate in [(0,) * len(workload.factors), *drawn]]


def random_search(workload: Workload, cluster: Cluster, seed: int) -> Result:
    return _best_run(workload, cluster, _random_runs(workload, cluster, RUNS, seed))


def tpe(workload: Workload, cluster: Cluster, seed: int, multivariate: bool) -> Result:
    """A failed run scores 0, since TPE learns nothing from a trial that is marked failed."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=multivariate)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial({factor.name: int(factor.values[0]) if factor.values else 0 for factor in workload.factors})
    runs = []

    def objective(trial: optuna.Trial) -> float:
        candidate = tuple(
            factor.values.index(trial.suggest_int(factor.name, 0, factor.levels - 1))
            if factor.values
            else trial.suggest_categorical(factor.name, range(factor.levels))
            for factor in workload.factors
        )
        runs.append(cluster.run(Order(candidate, "n0", SEARCH)))
        return runs[-1].speed or 0

    study.optimize(objective, n_trials=RUNS)
    return _best_run(workload, cluster, runs)


def measure(method: Method, family: str, conditions: Conditions, seeds: range, nodes: int = 1) -> list[Result]:
    workloads = {seed: make_workload(family, seed) for seed in seeds}
    return [method(load, Cluster(load, conditions, seed, nodes), seed) for seed, load in workloads.items()]


def _mean(results: Sequence[Result], field: str) -> float:
    return statistics.fmean(value for result in results if (value := getattr(result, field)) is not None)


def _summary(results: Sequence[Result]) -> str:
    has_interval = any(result.covers is not None for result in results)
    return (
        f"{_mean(results, 'share'):.1%} of the gain ({_mean(results, 'unconfirmed_share'):.1%} before confirming, "
        f"{_mean(results, 'gain') / _mean(results, 'possible'):.1%} of all gains summed), "
        f"{_mean(results, 'reboots'):.1f} reboots, {_mean(results, 'idle_changes'):.1f} idle changes"
        + (f", interval covers {_mean(results, 'covers'):.1%}" if has_interval else "")
    )


def _judge(targets: dict[str, bool]) -> bool:
    for target, is_met in targets.items():
        print(f"  {'met' if is_met else 'MISSED'}: {target}", flush=True)
    return all(targets.values())


def compare(family: str, conditions: Conditions, seeds: range, least_share: float | None = None) -> bool:
    """Whether no target was missed."""
    ours, by_chance = (measure(method, family, conditions, seeds) for method in (our_search, random_search))
    of_tpe = {
        name: measure(functools.partial(tpe, multivariate=is_joint), family, conditions, seeds)
        for name, is_joint in (("multivariate TPE", True), ("independent TPE", False))
    }
    by_tpe = max(of_tpe.values(), key=lambda results: _mean(results, "share"))
    median = statistics.median(result.possible for result in ours)
    print(f"{len(seeds)} {family} workloads at {conditions.noise:.0%} noise, with a median of {median:.1%} to gain")
    for name, results in {"search": ours, **of_tpe, "random": by_chance}.items():
        print(f"  {name}: {_summary(results)}")
    leads = [one.share - other.share for one, other in zip(ours, by_tpe, strict=True)]
    margin = 1.96 * statistics.stdev(leads) / len(leads) ** 0.5
    print(
        f"  lead over the better TPE: {100 * statistics.fmean(leads):+.1f} points, give or take {100 * margin:.1f}",
        flush=True,
    )
    share, fewest_reboots = _mean(ours, "share"), min(_mean(results, "reboots") for results in of_tpe.values())
    return least_share is None or _judge(
        {
            f"at least {least_share:.0%} of the gain": share >= least_share,
            "more than TPE and random search": share > max(_mean(by_tpe, "share"), _mean(by_chance, "share")),
            "at most half of TPE's reboots": _mean(ours, "reboots") <= fewest_reboots / 2,
            "the interval covers the true gain in at least 85%": _mean(ours, "covers") >= 0.85,
        }
    )


def count_false_claims(conditions: Conditions, seeds: range) -> bool:
    claims = _mean(measure(our_search, IDLE, conditions, seeds), "claims")
    print(
        f"{len(seeds)} idle workloads at {conditions.noise:.0%} noise, with boots that differ by "
        f"{conditions.boot_shift:.1%}: a gain is claimed in {claims:.1%}"
    )
    return _judge({"at most 5%": claims <= 0.05})


def time_a_choice(made: int, seed: int) -> None:
    workload = make_workload(USUAL, seed)
    runs = _random_runs(workload, Cluster(workload, Conditions(0.01), seed), made, seed)
    began = time.process_time()
    next_run(Problem(workload.factors, 2 * made, seed), runs, [], "n0", None)
    print(f"choosing a run after {made} takes {1000 * (time.process_time() - began):.0f} ms")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.search_quality", description=__doc__)
    parser.add_argument(
        "--workloads", type=int, default=200, help="for each case; five times as many where it has a target"
    )
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED, help="use 0 while you tune the search")
    arguments = parser.parse_args()
    seeds, more = (range(arguments.first_seed, arguments.first_seed + arguments.workloads * n) for n in (1, 5))
    are_met = [compare(USUAL, Conditions(noise), more, least) for noise, least in ((0.01, 0.9), (0.03, 0.75))]
    for conditions in (Conditions(0.01), Conditions(0.03), Conditions(0.01, boot_shift=0.03)):
        are_met.append(count_false_claims(conditions, more))
    for noise in (0.01, 0.03):
        compare(SLIGHT, Conditions(noise), seeds)
        compare(RUGGED, Conditions(noise, disturbed=0.02), seeds)
    on_four = measure(our_search, USUAL, Conditions(0.01), seeds, nodes=4)
    print(f"{len(seeds)} usual workloads at 1% noise, on four nodes at once: {_summary(on_four)}")
    for made in (RUNS, 400):
        time_a_choice(made, seeds[0])
    return int(not all(are_met))


if __name__ == "__main__":
    sys.exit(main())

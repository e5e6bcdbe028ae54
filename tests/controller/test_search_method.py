"""Which runs a search makes, and what it concludes from them, on made-up workloads."""

import math
import random

import pytest

from bench.search_workloads import IDLE, USUAL, Cluster, Conditions, Workload, make_workload
from plugins.plugin_utils.search.answer import conclude
from plugins.plugin_utils.search.records import (
    CONFIRM,
    CRASHED,
    INTERRUPTED,
    LEAST_ENERGY,
    LEAST_RUNS,
    MEASURED,
    NO_BOOT,
    REFUSED,
    SEARCH,
    SPEED,
    WORK_PER_JOULE,
    Factor,
    Order,
    Problem,
    Run,
)
from plugins.plugin_utils.search.strategy import most_nodes, next_run

EXACT = Conditions(noise=0, boot_shift=0, drift=0, node_offset=0, failing=0)
QUIET = EXACT._replace(noise=0.003)
FACTORS = (Factor("kernel_args", 3, True), Factor("thp", 2, False), Factor("swappiness", 2, False))
TODAY, BEST, LIVE = (0, 0, 0), (1, 1, 0), (0, 1, 0)
PROBLEM = Problem(FACTORS, 24, seed=1)


def multiplying(candidate):
    return (3 if candidate[0] == 1 else 1) * (5 if candidate[1] else 1)


def adding(candidate):
    """One over a count with two sources."""
    return 1500 / ((100 if candidate[0] == 1 else 1000) + (20 if candidate[1] else 500))


def panicking(candidate):
    return NO_BOOT if candidate[0] == 2 else None


def search(workload, conditions=QUIET, budget=24, seed=1, nodes=1, **aim):
    problem = Problem(workload.factors, budget, seed, **aim)
    cluster = Cluster(workload, conditions, seed, nodes)
    runs = cluster.search(problem)
    assert sum(run.outcome != REFUSED for run in runs) <= budget
    return runs, conclude(problem, runs), cluster.reboots


def confirming(finalist, *turns, node="n0"):
    """Each turn is a boot's speeds, first of today's policy and then of the finalist. Live turns share one boot."""
    return [
        Run(finalist if number % 2 else TODAY, node, str(number * finalist[0]), CONFIRM, MEASURED, speed)
        for number, speeds in enumerate(turns)
        for speed in speeds
    ]


@pytest.mark.parametrize("speed", [multiplying, adding])
@pytest.mark.parametrize("conditions", [EXACT, QUIET])
@pytest.mark.parametrize("budget", [14, 17, 20])
@pytest.mark.parametrize("seed", range(3))
def test_a_small_search_of_counts_finds_the_best_past_a_panic(speed, conditions, budget, seed):
    runs, answer, reboots = search(Workload(FACTORS, speed, panicking), conditions, budget, seed)
    assert runs[0].candidate == TODAY
    assert answer.winner == BEST
    assert answer.gain.low < answer.gain.value < answer.gain.high
    assert answer.gain.value == pytest.approx(speed(BEST) - 1, rel=0.02)
    assert [run.outcome for run in runs].count(NO_BOOT) == 1
    assert reboots <= 7
    gains = {(effect.factor, effect.level): effect.gain for effect in answer.effects}
    assert gains[0, 2] is None
    assert gains[1, 1].low > 1
    assert gains[2, 1].low < 0 < gains[2, 1].high


@pytest.mark.parametrize("nodes", [1, 3])
def test_the_smallest_budget_is_enough_for_a_clear_gain(nodes):
    assert search(Workload(FACTORS, multiplying), budget=LEAST_RUNS, nodes=nodes)[1].winner == BEST


def test_identical_scores_give_no_winner():
    _runs, answer, _reboots = search(Workload(FACTORS, lambda candidate: 1), EXACT)
    assert (answer.winner, answer.finalist, answer.gain) == (TODAY, None, None)
    assert all(effect.gain.low < 0 < effect.gain.high < 0.1 for effect in answer.effects)


@pytest.mark.parametrize("needs_boot", [True, False])
def test_one_setting_alone_can_be_searched(needs_boot):
    _runs, answer, reboots = search(Workload((Factor("smt", 2, needs_boot),), lambda candidate: 1 + candidate[0] / 10))
    assert answer.winner == (1,)
    assert reboots <= 7 * needs_boot


def test_a_change_that_gains_next_to_nothing_is_dropped():
    workload = Workload(FACTORS, lambda candidate: 1.1 ** candidate[1] * 1.002 ** candidate[2])
    assert search(workload, EXACT)[1].winner == LIVE


def test_a_change_of_no_effect_is_dropped_where_only_the_best_settings_are_noisy():
    dice = random.Random(1)

    def counting(candidate):
        return 1 / ((dice.gauss(600, 18) if candidate[0] == 1 else dice.gauss(2500, 4)) + (0 if candidate[1] else 1640))

    winners = [search(Workload(FACTORS, counting, panicking), EXACT, 17, seed)[1].winner for seed in range(60)]
    assert winners.count(BEST) >= 57


class SlowAfterBoot(Cluster):
    def run(self, order):
        reboots, run = self.reboots, super().run(order)
        return run._replace(speed=run.speed / 1.15) if self.reboots > reboots and run.speed else run


# Counts of events, where fewer is better. One run alone suggests that swappiness matters.
SUGGESTIVE = {TODAY: 4143, LIVE: 2505, BEST: 692, (1, 0, 0): 2251, (1, 1, 1): 600}
SUGGESTIVE_RUNS = [Run(each, "n0", str(each[0]), SEARCH, MEASURED, 1 / count) for each, count in SUGGESTIVE.items()]


@pytest.mark.parametrize("cluster", [Cluster, SlowAfterBoot])
@pytest.mark.parametrize(("true_count", "winner"), [(600, BEST), (692, (1, 1, 1))])
def test_a_run_that_alone_makes_the_case_for_a_change_is_repeated(cluster, true_count, winner):
    counts = {**SUGGESTIVE, BEST: true_count}
    workload = Workload(FACTORS, lambda each: 1 / (counts.get(each) or counts[(*each[:2], 0)]), panicking)
    problem = Problem(FACTORS, 17, seed=1)
    runs = cluster(workload, EXACT, 1).search(problem, [*SUGGESTIVE_RUNS, Run((2, 1, 0), "n0", "2", SEARCH, NO_BOOT)])
    assert [run.candidate for run in runs if run.phase == SEARCH].count(BEST) >= 2
    assert conclude(problem, runs).winner == winner


@pytest.mark.parametrize("repeats", [[], [Run(BEST, "n0", "again", SEARCH, MEASURED, 1 / 692)]])
def test_a_run_is_not_repeated_once_its_boot_settings_have_failed_to_boot(repeats):
    factors = (Factor("kernel_args", 2, True), Factor("thp", 2, False), Factor("smt", 2, True))
    runs = [run._replace(boot=str(run.candidate[::2])) for run in SUGGESTIVE_RUNS]
    runs += [*repeats, Run((1, 0, 0), "n1" if repeats else "n0", "failed", SEARCH, NO_BOOT)]
    booted = (1, 0, 0) if repeats else TODAY
    assert next_run(Problem(factors, 15, seed=1), runs, [], "n0", booted).candidate[::2] != (1, 0)


@pytest.mark.parametrize(("large", "small", "winner"), [(1.03, 1.004, (0, 1, 1)), (1.002, 1.002, TODAY)])
def test_a_small_change_pays_as_a_fair_part_of_a_gain_that_is_worth_having(large, small, winner):
    workload = Workload(FACTORS, lambda candidate: large ** candidate[1] * small ** candidate[2])
    assert search(workload, EXACT, budget=48)[1].winner == winner


@pytest.mark.parametrize("nodes", [2, 4, 30])
def test_the_nodes_own_differences_are_not_taken_for_gains(nodes):
    workload = Workload(FACTORS, lambda candidate: 1.05 ** ((candidate[0] == 1) + candidate[1]))
    runs, answer, _reboots = search(workload, QUIET._replace(node_offset=0.1), budget=48, nodes=nodes)
    assert len({run.node for run in runs if run.phase == SEARCH}) == min(nodes, most_nodes(48))
    assert answer.winner == BEST
    assert answer.gain.value == pytest.approx(0.1025, abs=0.01)


@pytest.mark.parametrize("nodes", [1, 3])
def test_a_winner_that_needs_a_boot_is_confirmed_in_several_new_boots_on_each_side(nodes):
    runs, _answer, _reboots = search(Workload(FACTORS, multiplying), nodes=nodes)
    searched = {(run.node, run.boot) for run in runs if run.phase == SEARCH}
    for side in (TODAY, BEST):
        boots = {(run.node, run.boot) for run in runs if run.phase == CONFIRM and run.candidate == side}
        assert len(boots) >= 2
        assert not boots & searched


def test_a_live_winner_is_confirmed_in_turns_that_cancel_a_trend():
    runs, _answer, _reboots = search(Workload(FACTORS, lambda candidate: 1 + candidate[1]), budget=48)
    assert [run.candidate for run in runs if run.phase == CONFIRM] == [LIVE, TODAY, TODAY, LIVE] * 2


@pytest.mark.parametrize("outcome", [REFUSED, CRASHED, NO_BOOT])
def test_a_level_that_fails_is_soon_avoided_and_never_wins(outcome):
    workload = Workload(FACTORS, multiplying, lambda candidate: outcome if candidate[0] == 1 else None)
    runs, answer, _reboots = search(workload, budget=48)
    assert 1 <= sum(run.outcome == outcome for run in runs) <= 3
    assert answer.winner == LIVE


def test_two_levels_that_fail_only_together_do_not_win_together():
    workload = Workload(FACTORS, multiplying, lambda candidate: CRASHED if candidate[:2] == (1, 1) else None)
    assert search(workload, budget=36)[1].winner == LIVE


def test_a_search_in_which_every_change_is_refused_ends():
    factors = make_workload(USUAL, 0).factors
    runs, answer, _reboots = search(Workload(factors, lambda candidate: 1, lambda c: REFUSED if any(c) else None))
    assert not any(answer.winner)
    assert sum(run.outcome == REFUSED for run in runs) <= 2 * 24 + 1


@pytest.mark.parametrize("outcome", [REFUSED, CRASHED])
def test_a_search_ends_early_if_todays_policy_gives_no_score(outcome):
    runs, answer, _reboots = search(Workload(FACTORS, multiplying, lambda candidate: outcome))
    assert [run.candidate for run in runs] == [TODAY] * 3
    assert (answer.winner, answer.gain) == (TODAY, None)


def test_a_node_on_which_the_benchmark_always_fails_is_left_out():
    class FirstIsBroken(Cluster):
        def run(self, order):
            run = super().run(order)
            return run._replace(outcome=CRASHED, speed=None) if order.node == "n0" else run

    problem = PROBLEM._replace(budget=36)
    runs = FirstIsBroken(Workload(FACTORS, multiplying), QUIET, 1, nodes=3).search(problem)
    assert conclude(problem, runs).winner == BEST
    assert sum(run.node == "n0" for run in runs) <= 4


def test_a_finalist_that_fails_to_boot_gives_way_to_the_next():
    problem, cluster = PROBLEM._replace(budget=48), Cluster(Workload(FACTORS, multiplying), QUIET, 1)
    runs = [run for run in cluster.search(problem) if run.phase == SEARCH]
    runs.append(Run(BEST, "n0", "lost", CONFIRM, NO_BOOT))
    assert conclude(problem, cluster.search(problem, runs)).winner == LIVE


def test_a_replaced_finalist_stays_out_and_gets_no_credit_for_the_runs_of_the_next():
    slower = (0, 0, 1)
    runs = confirming(slower, [1], [0.9, 0.9]) + [Run(slower, "n0", "0", CONFIRM, CRASHED)] * 2
    runs += [*confirming(LIVE, [1], [5, 5], [1, 1], [5, 5, 5], [1]), Run(TODAY, "n0", "0", CONFIRM, CRASHED)]
    answer = conclude(PROBLEM, runs)
    assert (answer.winner, answer.confirming_runs) == (LIVE, (5, 4))
    assert answer.gain.value == pytest.approx(4, rel=0.01)


def test_interrupted_runs_use_the_budget_and_say_nothing_of_their_candidate():
    killed = [Run(candidate, "n0", "first", SEARCH, INTERRUPTED) for candidate in (TODAY, BEST) * 3]
    runs = Cluster(Workload(FACTORS, multiplying), QUIET, 1).search(PROBLEM, killed)
    assert len(runs) == PROBLEM.budget
    assert conclude(PROBLEM, runs).winner == BEST


def test_each_order_follows_from_the_runs_before_it_alone():
    runs, _answer, _reboots = search(Workload(FACTORS, multiplying))
    for made in reversed(range(1, len(runs))):
        order = next_run(PROBLEM, runs[:made], [], "n0", runs[made - 1].candidate)
        assert order == Order(runs[made].candidate, "n0", runs[made].phase)


@pytest.mark.parametrize(("made", "budget", "total"), [(8, 14, 14), (20, 30, 30), (20, 400, 98), (10, 5, 10)])
def test_the_budget_may_change_on_the_way(made, budget, total):
    workload, problem = Workload(FACTORS, lambda candidate: 1 + candidate[1]), PROBLEM._replace(budget=budget)
    runs = Cluster(workload, QUIET, 1).search(problem, search(workload)[0][:made])
    assert len(runs) == total
    assert conclude(problem, runs).winner == (LIVE if total > made else TODAY)


def test_another_node_can_finish_a_confirmation():
    workload = Workload(FACTORS, multiplying)
    runs = [run._replace(node="gone") for run in search(workload)[0][:-5]]
    assert conclude(PROBLEM, Cluster(workload, QUIET, 1).search(PROBLEM, runs)).winner == BEST


def test_a_node_whose_boot_is_unknown_gets_an_order():
    runs, _answer, _reboots = search(Workload(FACTORS, multiplying))
    assert all(next_run(PROBLEM, runs[:made], [], "new", None) for made in range(len(runs)))


def test_a_stopped_search_claims_nothing_until_each_side_has_had_two_boots():
    runs, _answer, _reboots = search(Workload(FACTORS, multiplying))
    for made in (0, 1, len(runs) - 6, len(runs) - 2):
        answer = conclude(PROBLEM, runs[:made])
        assert (answer.winner, answer.gain) == (TODAY, None)


def test_the_searchs_own_runs_have_no_part_in_the_gain():
    runs = [run for run in search(Workload(FACTORS, multiplying))[0] if run.phase == SEARCH]
    answer = conclude(PROBLEM, runs + confirming(LIVE, [1], [1.001, 0.998], [1.002, 1], [1]))
    assert (answer.winner, answer.finalist, answer.confirming_runs) == (TODAY, LIVE, (3, 3))
    assert abs(answer.gain.value) < 0.002


def test_many_runs_in_few_boots_do_not_hide_a_shift_between_boots():
    steady = conclude(PROBLEM, confirming(BEST, *([speed] * 6 for speed in (1, 1.04, 1, 1.04))))
    shifting = conclude(PROBLEM, confirming(BEST, *([speed] * 6 for speed in (1.02, 1.06, 0.98, 1.02))))
    assert steady.winner == BEST
    assert shifting.winner == TODAY


def test_a_faster_node_that_ran_only_the_finalist_adds_no_gain():
    runs = confirming(LIVE, [1], [1, 1], [1]) + confirming(LIVE, [], [2, 2, 2], node="fast")
    assert conclude(PROBLEM, runs).gain.value == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("gain", [0, 0.05])
@pytest.mark.parametrize("slowed", [1, 3])
def test_one_disturbed_run_neither_makes_nor_hides_a_gain(gain, slowed):
    turns = [[1], [1.002, 0.997], [1.003, 0.999], [1, 1.001], [0.998]]
    runs = confirming(LIVE, *([speed * (1 + gain * (side % 2)) for speed in turn] for side, turn in enumerate(turns)))
    runs[slowed] = runs[slowed]._replace(speed=0.7)
    answer = conclude(PROBLEM, runs)
    assert answer.gain.value == pytest.approx(gain, abs=0.005)
    assert answer.winner == (LIVE if gain else TODAY)


@pytest.mark.parametrize("speed", [None, 0, -1, math.inf, math.nan])
def test_a_score_that_has_no_logarithm_is_passed_over(speed):
    runs = search(Workload(FACTORS, multiplying))[0]
    runs[3], runs[-1] = runs[3]._replace(speed=speed), runs[-1]._replace(speed=speed)
    assert conclude(PROBLEM, runs).gain.value == pytest.approx(14, rel=0.02)


CLOCK = Factor("clock", 5, False, (3.0, 3.5, 2.5, 2.0, 1.5))
SPEEDS, WATTS = (1, 1.04, 0.97, 0.88, 0.6), (400, 520, 330, 260, 230)
CLOCKED = Workload((CLOCK, FACTORS[2]), lambda levels: SPEEDS[levels[0]], watts=lambda levels: WATTS[levels[0]])


@pytest.mark.parametrize(
    ("goal", "loss", "level", "gain"),
    [(SPEED, 0, 1, 0.04), (WORK_PER_JOULE, 0, 3, 0.354), (LEAST_ENERGY, 0.05, 2, 0.149), (LEAST_ENERGY, 0.2, 3, 0.261)],
)
def test_each_goal_has_its_own_winner(goal, loss, level, gain):
    _runs, answer, _reboots = search(CLOCKED, EXACT, budget=32, goal=goal, speed_loss=loss)
    assert answer.winner == (level, 0)
    assert answer.gain.value == pytest.approx(gain, abs=0.01)
    assert answer.speed.value == pytest.approx(SPEEDS[level] - 1, abs=0.01)
    assert answer.energy.value == pytest.approx(WATTS[level] / SPEEDS[level] / 400 - 1, abs=0.01)
    assert answer.energy.low < answer.energy.value < answer.energy.high


def test_a_finalist_near_the_limit_on_speed_seldom_keeps_a_change_of_no_effect():
    workload, aim = CLOCKED._replace(factors=(CLOCK, *FACTORS)), {"goal": LEAST_ENERGY, "speed_loss": 0.05}
    finalists = [search(workload, Conditions(0.01), 48, seed, **aim)[1].finalist for seed in range(8)]
    assert all(finalist[0] == 2 for finalist in finalists)
    assert sum(any(finalist[1:]) for finalist in finalists) <= 2


def test_a_change_that_saves_nothing_is_kept_if_it_makes_up_for_the_speed_that_another_loses():
    workload = Workload(
        FACTORS[1:],
        lambda levels: 0.9 ** levels[0] * 1.08 ** levels[1],
        watts=lambda levels: 400 * 0.7 ** levels[0] * 1.08 ** levels[1],
    )
    assert search(workload, goal=LEAST_ENERGY, speed_loss=0.05)[1].winner == (1, 1)


def test_a_saving_that_the_confirmation_finds_too_slow_does_not_win():
    runs, _answer, _reboots = search(CLOCKED, budget=32, goal=LEAST_ENERGY, speed_loss=0.05)
    slowed = [
        run._replace(speed=run.speed * 0.97) if run.phase == CONFIRM and run.candidate[0] else run for run in runs
    ]
    answer = conclude(Problem(CLOCKED.factors, 32, 1, LEAST_ENERGY, 0.05), slowed)
    assert answer.gain.low > 0
    assert (answer.winner, answer.finalist) == ((0, 0), (2, 0))


def test_without_a_meter_no_energy_is_estimated():
    assert search(Workload(FACTORS, multiplying))[1].energy is None


def test_workloads_of_full_size_give_most_of_their_gain_and_idle_ones_hardly_any_claim():
    def winners(family):
        workloads = [make_workload(family, seed) for seed in range(8)]
        return [(load, search(load, Conditions(0.01), 48, seed)[1].winner) for seed, load in enumerate(workloads)]

    assert sum((load.speed(winner) - 1) / load.possible_gain() for load, winner in winners(USUAL)) / 8 > 0.85
    assert sum(any(winner) for _load, winner in winners(IDLE)) <= 1

"""What the passes decide, on a modelled cluster: order, canaries, caps, windows, orders, and a killed controller."""

import calendar
import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import busy_cluster
from bench.model_cluster import ModelCluster
from bench.model_node import HOUR, Job, ModelNode, Workload
from plugins.plugin_utils.rollout.orders import PAUSE, STOP, Order
from tests.unit.planned import seeded

from .simulated_rollout import Killed

WORK_S, DAY = 1800, 24 * HOUR


def cluster(count, jobs="none", forks=50, seed=1, rack_size=20, **variables):
    return ModelCluster(count, seed, jobs, {"gate": False, **variables}, forks, WORK_S, rack_size)


def with_jobs(model, **hours_left):
    """Each of these nodes has one job, and gets another of 48 hours when that ends."""
    for host, hours in hours_left.items():
        jobs = [Job(hours * HOUR, hours * HOUR)]
        following = lambda dice, at, by: Job(at + 2 * DAY, at + 2 * DAY) if at + 2 * DAY <= by else None  # noqa: E731
        model.nodes[host] = ModelNode(Workload(lambda dice, jobs=jobs: jobs, following), None)
    return model


def run(model, hosts=()):
    model.supervisor(hosts).run()
    return [host for _at, host in model.started]


def states(model):
    return {host: node["state"] for host, node in model.book.load().items()}


def test_g1_one_run_finishes_a_full_cluster_close_to_what_the_cap_allows():
    found = busy_cluster.simulate(busy_cluster.parse(["--nodes=150", "--forks=4"]))
    assert (found["done"], found["jobs_killed"], found["most_out"], found["most_at_work"]) == (150, 0, 15, 4)
    assert found["bound_days"] < found["days"] <= 1.1 * found["bound_days"]
    assert found["longest_fork_wait_minutes"] <= 15
    assert found["forecast_days"] == pytest.approx(found["days"], rel=0.05)
    assert found["forecast_idle_node_hours"] == pytest.approx(found["idle_node_hours"], rel=0.05)


def test_reservations_let_short_jobs_use_most_of_what_a_drain_wastes():
    drained, reserved = (
        busy_cluster.simulate(busy_cluster.parse(["--nodes=40", "--jobs=mixed", *more]))
        for more in ([], ["--reservations"])
    )
    assert (reserved["done"], reserved["jobs_killed"], reserved["most_out"]) == (40, 0, 4)
    assert reserved["idle_node_hours"] < drained["idle_node_hours"] / 5


def test_g2_idle_nodes_go_first_then_the_soonest_and_none_waits_for_another():
    model = with_jobs(cluster(6, max_out=2, rack_size=3, max_out_by_group={"rack*": 1}), n0=40, n1=9, n3=20, n4=5)
    assert run(model) == ["n2", "n5", "n4", "n1", "n3", "n0"]
    assert [round(at / HOUR) for at, _host in model.started[2:]] == [5, 9, 20, 40]


def test_the_canary_is_alone_and_then_the_number_in_flight_grows_with_those_that_passed():
    model = cluster(60, max_out=40, forks=20)
    run(model)
    starts = [at for at, _host in model.started]
    assert starts[1] >= starts[0] + 0.8 * WORK_S
    for place, at in enumerate(starts):
        passed = sum(earlier + 0.8 * WORK_S <= at for earlier in starts)
        assert place + 1 <= 2 * passed + 1
    # No idle node was closed before it could be changed.
    assert (model.most_at_work, model.most_out) == (20, 20)


def test_nodes_of_one_large_job_are_closed_together_though_they_then_wait_for_forks():
    model = with_jobs(cluster(21, forks=2, max_out=20), **{f"n{number}": 30 for number in range(1, 21)})
    run(model)
    assert (model.most_out, model.clock < 2 * DAY) == (20, True)


@pytest.mark.parametrize(("shift", "canaries"), [(0, 3), (-0.085, 4)])
def test_all_the_canaries_that_a_large_class_may_need_drain_side_by_side_and_are_changed_in_turn(shift, canaries):
    model = cluster(100, "staggered", gate=True)
    finish, shifts = model.finish, iter([shift, shift, shift])

    def measured(host):
        finish(host)
        model.book.append({host: {"shifts": {"compute": [next(shifts, 0), 0.053]}}})

    model.finish = measured
    run(model)
    times = [at for at, _host in model.started]
    assert sum(node["is_canary"] for node in model.book.load().values()) == canaries
    assert all(later - earlier >= 0.8 * WORK_S for earlier, later in itertools.pairwise(times[:canaries]))
    assert (times[5] - times[0] < 6 * HOUR, times[6] - times[5] > DAY) == (True, True)


@pytest.mark.parametrize("method", ["drain", "reservation"])
@pytest.mark.parametrize("jobs", ["none", "staggered", "mixed"])
def test_reboots_start_only_in_a_window(jobs, method):
    model = cluster(30, jobs, max_out=6, drain_method=method, reboot_windows="Mon-Fri 08:00-17:00 UTC")
    assert len(run(model)) == 30
    # The model's clock starts on a Thursday.
    days = [(calendar.THURSDAY + int(at // DAY)) % 7 for at, _host in model.started]
    assert (max(days) < calendar.SATURDAY, model.jobs_killed) == (True, 0)
    assert all(8 * HOUR <= at % DAY < 17 * HOUR for at, _host in model.started)


def test_an_idle_node_is_not_drained_overnight_for_its_window():
    model = cluster(3, reboot_windows="20:00-23:00 UTC")
    run(model)
    assert model.longest_wait_s < 300


def test_a_node_whose_jobs_always_end_at_night_still_gets_its_turn():
    model = with_jobs(cluster(1, reboot_windows="09:00-17:00 UTC"), n0=27)
    assert (run(model), round(model.started[0][0] / HOUR)) == (["n0"], 33)


def test_after_the_last_window_the_run_ends_and_says_so():
    model = cluster(9, max_out=1, reboot_windows="1970-01-01 01:00-02:00 UTC")
    assert 1 <= len(run(model)) <= 3
    assert {node["detail"] for node in model.book.load().values() if node["state"] != "done"} == {"no window is left"}
    assert not any(node.is_out for node in model.nodes.values())


def ordering(model, **orders_by_hour):
    """Returns the number of nodes that were closed when each was given."""
    wait, closed = model.wait, []
    pending = sorted((int(hour[1:]), kind) for hour, kind in orders_by_hour.items())

    def wait_and_order(seconds, is_over):
        wait(seconds, is_over)
        if pending and model.clock >= pending[0][0] * HOUR:
            kind = pending.pop(0)[1]
            model.given_order = kind and Order(kind, "alice", model.clock, "a storm", [])
            closed.append(sum(node.is_out for node in model.nodes.values()))

    model.wait = wait_and_order
    return closed


def test_a_pause_starts_and_closes_nothing_until_it_is_resumed():
    model = cluster(20, "staggered", max_out=5)
    closed = ordering(model, h60=PAUSE, h200=None)
    assert (len(run(model)), closed) == (20, [5, 5])
    assert not [at for at, _host in model.started if 60 * HOUR < at < 200 * HOUR]


def test_a_stop_resumes_the_waiting_nodes():
    model = cluster(20, "staggered", max_out=5)
    closed = ordering(model, h60=STOP)
    assert (len(run(model)), closed, "a storm" in model.stop.reason) == (1, [5], True)
    assert not any(node.is_out for node in model.nodes.values())


def test_so_does_a_second_stop_of_a_run_that_a_slow_change_has_kept_alive():
    model = with_jobs(cluster(4, max_out=3), n2=900, n3=900)
    model.work_s = 100 * HOUR
    closed = ordering(model, h130=STOP, h131=None, h132=STOP)
    run(model)
    assert (closed, any(node.is_out for node in model.nodes.values())) == ([3, 1, 3], False)


def test_single_passes_from_cron_and_a_long_run_can_be_mixed():
    model = cluster(12, "staggered", max_out=4, one_pass=True)
    while len(model.tuned) < 5:
        began = model.clock
        run(model)
        assert model.clock - began < 2 * WORK_S
        model.advance(began + 2 * WORK_S)
    assert "draining" in states(model).values()
    model.values["one_pass"] = False
    assert (sorted(run(model)), model.most_out) == (sorted(model.nodes), 4)
    assert sum(bool(node["is_canary"]) for node in model.book.load().values()) == 1


@pytest.mark.parametrize("most", [3, "15%"])
def test_g3_closed_nodes_count_though_the_limit_leaves_them_out(most):
    model = cluster(20, "staggered", max_out=most, one_pass=True)
    while sum(node.is_out for node in model.nodes.values()) < 3:
        run(model)
        model.advance(model.clock + HOUR)
    others = [host for host, node in model.nodes.items() if not node.is_out and host not in model.tuned]
    model.values["one_pass"], before = False, len(model.started)
    assert (len(run(model, others)), model.most_out) == (before, 3)
    assert model.book.load()[others[0]]["detail"] == "the cap of 3 out of service was reached"


class MortalCluster(ModelCluster):
    """Its controller dies before a chosen one of the things that it does: a write, or anything done to a node."""

    acts_left = math.inf

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.book.append, self.book.replace = self._mortal(self.book.append), self._mortal(self.book.replace)
        self.close, self.open = self._mortal(self.close), self._mortal(self.open)

    def _mortal(self, act):
        def mortal(*arguments):
            self.acts_left -= 1
            if self.acts_left < 0:
                self.at_work.clear()
                raise Killed
            return act(*arguments)

        return mortal

    def read(self, host):
        """As on a real node, a change is not finished until the node is open again."""
        reading = super().read(host)
        reading.entry["state"] = "not reached" if self.nodes[host].is_out else reading.entry["state"]
        return reading


@seeded
@given(
    st.integers(2, 12),
    st.sampled_from(["none", "staggered", "mixed"]),
    st.sampled_from(["drain", "reservation"]),
    st.integers(1, 5),
    st.integers(1, 2),
    st.integers(1, 3),
    st.lists(st.tuples(st.integers(0, 25), st.booleans(), st.integers(0, 50)), min_size=1, max_size=8),
)
def test_a_controller_that_is_killed_at_any_point_loses_nothing_and_exceeds_no_cap(
    count, jobs, method, most, per_rack, forks, lives
):
    variables = {"gate": False, "drain_method": method, "max_out": most, "max_out_by_group": {"rack*": per_rack}}
    model = MortalCluster(count, count, jobs, variables, forks, WORK_S, 4)
    for acts, is_one_pass, hours_dead in lives:
        model.acts_left, model.values["one_pass"] = acts, is_one_pass
        try:
            run(model)
        except Killed:
            known = model.book.load()
            assert all(known[host]["is_out"] for host, node in model.nodes.items() if node.is_out)
        model.advance(model.clock + hours_dead * HOUR)
    model.acts_left, model.values["one_pass"] = math.inf, False
    run(model)
    assert (model.tuned, model.jobs_killed) == (set(model.nodes), 0)
    assert not any(node.is_out for node in model.nodes.values())
    assert (model.most_out <= most, model.most_out_in_a_rack <= per_rack, model.most_at_work <= forks) == (True,) * 3

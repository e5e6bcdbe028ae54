"""A search on simulated nodes: what it finds, what it survives, and that each node is afterwards as it was."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations import cli
from plugins.module_utils.state import lease, store
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.state.files import DRAIN
from plugins.plugin_utils.rollout import control, identity, ledger, node_change, turn
from plugins.plugin_utils.rollout.directory import Directory
from plugins.plugin_utils.rollout.first_read import unread
from plugins.plugin_utils.rollout.orders import PAUSE, RESUME, STOP
from plugins.plugin_utils.search import first_read, journal, node_turn, supervisor
from plugins.plugin_utils.search.records import CRASHED, INTERRUPTED, MEASURED, NO_BOOT, REFUSED
from tests.unit import node_steps
from tests.unit.conftest import node, prepared_node
from tests.unit.fake_schedulers import FakeCondor, FakeSlurm
from tests.unit.scheduled import state
from tests.unit.test_bios_plan import with_attributes

from .fake_fleet import under_slurm
from .simulated_rollout import Killed, Rollout, install_program
from .simulated_search import THP, Search, everything, score_of

__all__ = ["node", "prepared_node"]
TUNED = {"kernel_args": ["audit=0"], "swappiness": 10}
BEST = {"thp": "never", "kernel_args": ["lab.fast=1"]}
LIVE = {"search": {"thp": ["never", "always"]}, "search_runs": 12}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(node_change, "_FIRST_PAUSE_S", 0.01)
    monkeypatch.setattr(node_turn, "_PAUSE_S", 0.1)
    monkeypatch.setattr(turn, "_PATIENCE_S", 0)
    monkeypatch.setattr(first_read, "program_for", lambda architecture, values: None)


@pytest.fixture
def slurm(node):
    FakeSlurm(node)
    node.fatal_argument = "lab.fatal=1"
    return node


@pytest.fixture
def tuned(slurm, tmp_path):
    assert Rollout(tmp_path / "rolled", {"n1": slurm}, {"profile": "none", **TUNED}).run() == {"n1": "done"}
    return slurm


@pytest.fixture
def fleet(tmp_path, prepared_node):
    return under_slurm(tmp_path, "n1", "n2", "n3")


def once(wanted, action, after=0):
    """At that stage, when it has been passed so often."""
    seen = []

    def at_stage(node, stage):
        seen.append(stage)
        if stage == wanted and seen.count(wanted) == after + 1:
            action(node)

    return at_stage


def kill(node):
    raise Killed


def test_it_finds_the_best_past_a_panic_and_leaves_an_untuned_node_as_it_was(tmp_path, slurm):
    before, search = everything(slurm), Search(tmp_path, {"n1": slurm})
    assert search.run().faults == {}
    assert everything(slurm) == before
    result, panics = search.result(), [boot for boot in slurm.boots if "lab.fatal=1" in boot.arguments]
    assert (result["policy"], result["gain"]) == (BEST, pytest.approx(0.8, abs=0.01))
    assert (NO_BOOT in search.outcomes(), result["runs"] <= 20) == (True, True)
    assert result["reboots"] == len(slurm.boots) - 1 - len(panics)
    assert Directory(str(tmp_path)).nodes() == {}


def test_no_candidate_outlasts_a_boot(tmp_path, tuned):
    home, before = store.booted_id(tuned), everything(tuned)

    def look(node, stage):
        assert store.generation_file(home).load(node) in before["generations"]
        assert f"node_tuning_default={home}" in node.read("/boot/grub/grubenv")

    assert Search(tmp_path, {"n1": tuned}, at_stage=look, **TUNED).run().faults == {}
    assert everything(tuned) == before


def test_a_power_cut_after_a_kill_brings_todays_policy_back(tmp_path, tuned):
    def kill_with_a_candidate(node, stage):
        if stage == "measuring" and "[never]" in node.read(THP):
            raise Killed

    today = tuned.read(THP)
    with pytest.raises(Killed):
        Search(tmp_path, {"n1": tuned}, at_stage=kill_with_a_candidate, **TUNED, **LIVE).run()
    assert node_steps.not_passing(tuned) == {}
    tuned.reboot(is_orderly=False)
    assert (tuned.read(THP), node_steps.not_passing(tuned), state(tuned)["state"]) == (today, {}, "drained")


@pytest.mark.parametrize(
    ("stage", "after"),
    [("borrow", 0), ("staged", 3), ("armed", 1), ("booted", 1), ("measuring", 9), ("put back", 0), ("concluded", 0)],
)
def test_a_killed_search_goes_on(tmp_path, tuned, stage, after):
    before, policy = everything(tuned), {**TUNED, "search_runs": 16}
    killed = Search(tmp_path, {"n1": tuned}, at_stage=once(stage, kill, after), **policy)
    with pytest.raises(Killed):
        killed.run()
    earlier, search = journal.runs_of(killed.journal.load()), Search(tmp_path, {"n1": tuned}, **policy)
    assert search.run().faults == {}
    assert everything(tuned) == before
    runs = journal.runs_of(search.journal.load())
    assert (runs[: len(earlier)], len(runs) <= 16) == (earlier, True)
    assert search.outcomes().count(INTERRUPTED) == (stage == "measuring")
    assert search.result()["policy"] == {**BEST, "kernel_args": ["audit=0", "lab.fast=1"]}
    assert "systemctl kill --signal=KILL node-probe-*.scope" in tuned.commands


def test_with_other_variables_a_run_only_gives_the_nodes_back(tmp_path, tuned):
    before = everything(tuned)
    with pytest.raises(Killed):
        Search(tmp_path, {"n1": tuned}, at_stage=once("booted", kill), **TUNED).run()
    other = Search(tmp_path, {"n1": tuned}, **TUNED, **LIVE)
    assert ("only given back" in other.run().faults["n1"], everything(tuned)) == (True, before)
    assert (other.run().faults, other.result()["policy"]) == ({}, {"thp": "never"})
    assert len(list(tmp_path.glob("search/earlier/*/journal.json"))) == 1


@pytest.mark.parametrize("stage", ["booted", "measuring"])
def test_nothing_else_changes_or_opens_a_node_that_a_killed_search_has(tmp_path, tuned, stage, capsys):
    before = everything(tuned)
    with pytest.raises(Killed):
        Search(tmp_path, {"n1": tuned}, at_stage=once(stage, kill, after=1), **TUNED).run()
    for is_rollback in (False, True):
        rollout = Rollout(tmp_path, {"n1": tuned}, {"profile": "none", **TUNED}, is_rollback=is_rollback)
        assert (rollout.run(), "Run search.yml on it again" in rollout.detail()) == ({"n1": "blocked"}, True)
    lease.release(Changes(tuned))
    assert (cli.main(["resume"], tuned) != 0, "a search was trying" in capsys.readouterr().err) == (True, True)
    # Not even the search's own variables are needed.
    assert "only given back" in Search(tmp_path / "other", {"n1": tuned}, benchmark_command=None).run().text
    assert everything(tuned) == before


@pytest.mark.parametrize("reason", ["", "bad fan"])
def test_a_node_is_not_changed_back_under_jobs(tmp_path, slurm, monkeypatch, reason):
    today, seen = slurm.read(THP), []

    def resume_and_stop(node, stage):
        if stage == "measuring" and node.read(THP) != today:
            node.scheduler.is_closed, node.scheduler.reason = bool(reason), reason
            node.scheduler.start_job()
            control.give_order(Directory(str(tmp_path)), STOP, "")

    def end_jobs(seconds):
        seen.append((slurm.read(THP) != today, slurm.scheduler.is_closed))
        slurm.scheduler.end_jobs()

    monkeypatch.setattr(node_turn.time, "sleep", end_jobs)
    assert Search(tmp_path, {"n1": slurm}, at_stage=resume_and_stop, **LIVE).run().faults == {}
    assert (seen[0], slurm.read(THP), slurm.scheduler.reason) == ((True, True), today, reason)


@pytest.mark.parametrize("stage", ["healthy", "concluded"])
def test_a_node_that_could_not_be_given_back_is_a_fault_until_the_next_run(tmp_path, slurm, stage):
    def fail(node):
        node.scheduler.answers = stage == "healthy"
        if stage == "healthy":
            raise TuningError("the health command failed")

    before, outcome = everything(slurm), Search(tmp_path, {"n1": slurm}, at_stage=once(stage, fail), **LIVE).run()
    assert (list(outcome.faults), "still out of service" in outcome.text) == (["n1"], True)
    slurm.scheduler.answers = True
    again = Search(tmp_path, {"n1": slurm}, **LIVE)
    assert (again.run().faults, again.result()["policy"]) == ({}, {"thp": "never"})
    assert everything(slurm) == before


@pytest.mark.parametrize(
    ("known", "caps"),
    [({"state": "lost", "is_out": True}, {"max_out": 1}), ({}, {"max_out": 3, "max_out_by_group": {"partition:*": 1}})],
)
def test_the_caps_go_by_the_nodes_and_not_by_old_news(tmp_path, fleet, known, caps):
    directory, closed = Directory(str(tmp_path)), []
    with directory.book.exclusive():
        directory.replace_nodes({host: {**unread("already down", "unreachable"), **known} for host in fleet})

    def count(node, stage):
        closed.append(sum(each.scheduler.is_closed for each in fleet.values()))

    assert Search(tmp_path, fleet, at_stage=count, search=LIVE["search"], **caps).run().faults == {}
    assert max(closed) == 1


def test_many_failing_candidates_are_nothing_against_the_node(tmp_path, slurm):
    def benchmark(node):
        return "failed" if "lab.bad" in node_steps.booted_arguments(node) else score_of(node)

    space = {"kernel_args": [f"lab.bad={number}" for number in range(8)], "thp": "never"}
    search = Search(tmp_path, {"n1": slurm}, benchmark, search=space, search_runs=30)
    assert (search.run().faults, search.result()["policy"]) == ({}, {"thp": "never"})


def test_a_node_that_stops_giving_scores_is_replaced(tmp_path, fleet):
    scores = {fleet["n1"]: iter([100, 100])}
    search = Search(tmp_path, fleet, lambda node: next(scores[node], "failed") if node in scores else score_of(node))
    assert search.run().faults == {}
    assert any("n1 gets no further run" in line for line in search.shown)
    assert search.journal.load()["attempts"][-1]["node"] == "n2"


def test_a_benchmark_that_does_not_work_costs_no_reboot(tmp_path, fleet):
    search = Search(tmp_path, fleet, benchmark=lambda node: "failed", max_out=3)
    faults = search.run().faults
    assert "today's policy gave no score" in faults["n1"]
    assert [(len(each.boots), state(each)["state"]) for each in fleet.values()] == [(1, "open")] * 3
    assert not (tmp_path / "search/policy.yml").exists()


def test_a_crash_of_the_benchmark_is_a_result(tmp_path, slurm):
    search = Search(tmp_path, {"n1": slurm}, lambda node: "timeout" if "[always]" in node.read(THP) else score_of(node))
    assert (search.run().faults, search.result()["policy"], CRASHED in search.outcomes()) == ({}, BEST, True)


def test_a_candidate_that_is_refused_costs_no_run(tmp_path, slurm):
    def lose_the_fallback(node):
        node.machine.write("boot/grub/grub.cfg", node.read("/boot/grub/grub.cfg").replace("save_env next_entry", ""))

    search = Search(tmp_path, {"n1": slurm}, at_stage=once("measuring", lose_the_fallback))
    assert (search.run().faults, search.result()["policy"], len(slurm.boots)) == ({}, {"thp": "never"}, 1)
    assert search.result()["runs"] == len(search.outcomes()) - search.outcomes().count(REFUSED) < len(search.outcomes())


def test_like_nodes_work_side_by_side_within_the_cap(tmp_path, fleet):
    closed, speeds = [], {fleet["n1"]: 1, fleet["n2"]: 0.95, fleet["n3"]: 1.05}
    fleet["n1"].scheduler.start_job()

    def count(node, stage):
        closed.append(sum(each.scheduler.is_closed for each in fleet.values()))

    search = Search(tmp_path, fleet, lambda node: speeds[node] * score_of(node), count, search_runs=32, max_out=2)
    assert (search.run().faults, max(closed), search.result()["policy"]) == ({}, 2, BEST)
    assert search.result()["gain"] == pytest.approx(0.8, abs=0.01)
    assert {attempt["node"] for attempt in search.journal.load()["attempts"]} == {"n2", "n3"}


def test_a_node_that_a_rollout_has_out_counts_against_the_cap(tmp_path, fleet):
    fleet["n1"].scheduler.start_job()
    Rollout(tmp_path, {"n1": fleet["n1"]}, {"profile": "none", "thp": "never", "one_pass": True}).run()
    known, search = Directory(str(tmp_path)).nodes(), Search(tmp_path, fleet, max_out=1, **LIVE)
    assert "n1: A rollout or its check at boot has closed it." in search.survey().preview()
    assert "the cap of 1 out of service was reached" in search.run().faults["n2"]
    assert Search(tmp_path, fleet, max_out=2, **LIVE).run().faults == {}
    assert Directory(str(tmp_path)).nodes() == known


@pytest.mark.parametrize(("max_out", "searched"), [(1, set()), (3, {"n2"})])
def test_a_node_that_a_rollout_takes_after_the_first_read_counts_and_stays_its(tmp_path, fleet, max_out, searched):
    search = Search(tmp_path, {host: fleet[host] for host in ("n1", "n2")}, max_out=max_out, **LIVE)
    session = search.survey()
    fleet["n1"].scheduler.start_job()
    Rollout(tmp_path, {"n1": fleet["n1"]}, {"profile": "none", "thp": "never", "one_pass": True}).run()
    directory = Directory(str(tmp_path))
    with directory.book.exclusive():
        directory.book.append({"n1": {"run": "of another process"}})
    known = directory.nodes()
    search.run(session)
    assert {attempt["node"] for attempt in search.journal.load()["attempts"]} == searched
    assert (directory.nodes(), known["n1"]["is_out"]) == (known, True)
    assert not any("n1" in line for line in search.shown)


def test_a_search_says_that_a_rollout_has_taken_its_only_node(tmp_path, slurm):
    search = Search(tmp_path, {"n1": slurm}, max_out=3, **LIVE)
    session = search.survey()
    slurm.scheduler.start_job()
    Rollout(tmp_path, {"n1": slurm}, {"profile": "none", "thp": "never", "one_pass": True}).run()
    assert "no node is left for it. n1: a rollout has taken it meanwhile." in str(search.run(session))


@pytest.mark.parametrize("bios", [{}, {"bios": {"attributes": {"ProcCStates": ["Disabled"]}}}])
def test_a_reboot_lets_a_killed_searchs_node_resume_unless_its_bios_was_varied(tmp_path, tuned, bios):
    today = {**TUNED, "bios": {"attributes": {"ProcCStates": "Enabled"}}}
    killed, search = once("measuring", kill), {"thp": ["never"], **bios}
    with pytest.raises(Killed):
        Search(tmp_path, {"n1": with_attributes(tuned)}, at_stage=killed, search=search, **today).run()
    lease.release(Changes(tuned))
    tuned.reboot()
    assert (cli.main(["resume"], tuned) != 0, tuned.scheduler.is_closed) == (bool(bios),) * 2


def test_what_a_rollout_knew_of_a_node_stays(tmp_path, tuned):
    directory = Directory(str(tmp_path / "rolled"))
    known = directory.nodes()
    Search(directory.reports, {"n1": tuned}, **TUNED, **LIVE).run()
    assert (directory.nodes(), known["n1"]["is_changed"]) == (known, True)


@pytest.mark.parametrize("kind", [FakeSlurm, FakeCondor])
def test_nothing_is_tried_until_the_jobs_have_ended(tmp_path, node, kind):
    kind(node).start_job()
    ends = once("waited", lambda node: node.scheduler.end_jobs(), after=5)

    def at_stage(node, stage):
        assert not (node.scheduler.jobs and stage == "prepared")
        ends(node, stage)

    search = Search(tmp_path, {"n1": node}, at_stage=at_stage, search_runs=16)
    assert (search.run().faults, search.result()["policy"], state(node)["state"]) == ({}, BEST, "open")


@pytest.mark.parametrize("kind", [FakeSlurm, FakeCondor])
def test_a_node_that_stays_busy_is_resumed_after_the_time_out(tmp_path, node, kind):
    kind(node).start_job()
    search = Search(tmp_path, {"n1": node}, drain_timeout=60)
    assert ("still had jobs" in search.run().faults["n1"], "given back" in search.shown[-1]) == (True, True)
    assert (node.exists(DRAIN.path), len(node.scheduler.jobs)) == (False, 2)


def test_a_node_that_someone_resumes_is_drained_again(tmp_path, slurm):
    def resume(node):
        node.scheduler.is_closed, node.scheduler.reason = False, ""

    before, search = everything(slurm), Search(tmp_path, {"n1": slurm}, at_stage=once("measuring", resume, 6))
    assert search.run().faults == {}
    assert everything(slurm) == before
    assert any("drained again" in line for line in search.shown)


def test_a_node_that_someone_drains_is_changed_back_and_stays_theirs(tmp_path, slurm):
    today = slurm.read(THP)
    Search(
        tmp_path,
        {"n1": slurm},
        at_stage=once("measuring", lambda node: setattr(node.scheduler, "reason", "bad fan"), 6),
    ).run()
    assert (slurm.read(THP), store.booted_id(slurm), slurm.scheduler.reason) == (today, "base", "bad fan")


def test_after_a_lost_node_no_other_is_taken(tmp_path, fleet):
    dies = once("booted", lambda node: setattr(node, "is_off", True))
    search = Search(tmp_path, fleet, at_stage=dies, max_out=1)
    outcome = search.run()
    assert ("has not come back" in outcome.faults["n1"], "still out of service" in outcome.text) == (True, True)
    assert [each.scheduler.is_closed for each in fleet.values()] == [True, False, False]
    assert {attempt["node"] for attempt in search.journal.load()["attempts"]} == {"n1"}


def test_a_pause_holds_it_and_a_stop_gives_the_nodes_back(tmp_path, slurm):
    directory, before, stages = Directory(str(tmp_path)), everything(slurm), []
    pause = once("measuring", lambda node: control.give_order(directory, PAUSE, ""), 4)
    stop = once("waited", lambda node: control.give_order(directory, STOP, "we need the node"), 50)

    def at_stage(node, stage):
        stages.append(stage)
        pause(node, stage)
        stop(node, stage)

    search = Search(tmp_path, {"n1": slurm}, at_stage=at_stage)
    outcome = search.run()
    assert (outcome.faults, "we need the node" in outcome.text, everything(slurm)) == ({}, True, before)
    assert (stages.count("measuring"), search.result()["policy"]) == (5, {})
    # The lease was renewed meanwhile.
    assert "wait" in stages
    control.give_order(directory, RESUME, "")
    again = Search(tmp_path, {"n1": slurm})
    assert "goes on after" in again.survey().preview()
    assert (again.run().faults, again.result()["policy"]) == ({}, BEST)


def test_outside_the_windows_nothing_is_drained_for_reboots(tmp_path, slurm):
    past = {"reboot_windows": ["2020-01-01 01:00-02:00"]}
    outcome = Search(tmp_path, {"n1": slurm}, **past).run()
    assert ("no window" in outcome.text, slurm.exists("/var/lib/node-tuning")) == (True, False)
    assert Search(tmp_path, {"n1": slurm}, **past, **LIVE).run().faults == {}


@pytest.mark.parametrize(("hours", "runs"), [(0.5, range(22, 31)), (0.1, [3])])
def test_hours_are_a_budget_for_the_nodes_that_are_empty(tmp_path, fleet, monkeypatch, hours, runs):
    clock = [supervisor.time.time()]

    def takes_a_minute(node):
        clock[0] += 60
        return score_of(node)

    monkeypatch.setattr(supervisor.time, "time", lambda: clock[0])
    fleet["n2"].scheduler.start_job()
    fleet["n3"].scheduler.start_job()
    search = Search(
        tmp_path, fleet, takes_a_minute, max_out=3, search_hours=hours, search_runs=None, search=LIVE["search"]
    )
    outcome = search.run()
    assert (search.result()["runs"] in runs, "suffices for about" in outcome.text) == (True, hours == 0.1)
    assert search.result()["policy"] == ({} if hours == 0.1 else {"thp": "never"})


def test_it_can_aim_at_energy_only_with_a_meter(tmp_path, slurm):
    search = Search(tmp_path, {"n1": slurm}, search_goal="work_per_joule", **{**LIVE, "search_runs": 16})
    with pytest.raises(TuningError, match=r"n1: node_tuning_search_goal = 'work_per_joule'.* no energy meter"):
        search.run()
    slurm.watts = lambda: 200 if "[always]" in slurm.read(THP) else 400
    assert (search.run().faults, search.result()["policy"]) == ({}, {"thp": "always"})


def test_unlike_nodes_are_refused_before_any_is_drained(tmp_path, fleet):
    fleet["n3"].machine.write("sys/class/dmi/id/product_name", "Another")
    with pytest.raises(TuningError, match=r"(?s)differ in their hardware.*n1, n2: .*n3: Another"):
        Search(tmp_path, fleet).run()
    assert not any(each.scheduler.is_closed for each in fleet.values())


def test_a_node_that_does_not_run_its_default_takes_no_part(tmp_path, node):
    install_program(node)
    node_steps.try_out(node, {"profile": "none", **TUNED})
    with pytest.raises(TuningError, match="n1: Its next boot would not start what it runs now"):
        Search(tmp_path, {"n1": node}, scheduler="none").run()


def test_a_node_that_another_run_has_takes_no_part(tmp_path, slurm):
    lease.take(Changes(slurm), {**identity.own(), "id": "elsewhere", "controller": "other"}, 600)
    with pytest.raises(TuningError, match="n1: Another run is at work"):
        Search(tmp_path, {"n1": slurm}).run()


def test_two_searches_cannot_share_a_directory(tmp_path, slurm):
    search = Search(tmp_path, {"n1": slurm})
    with search.journal.alone(), pytest.raises(TuningError, match="Another search is at work"):
        search.run()


def test_slurms_lines_need_not_fit_a_candidate(tmp_path, slurm):
    search = Search(tmp_path, {"n1": slurm}, lambda node: 1000 / len(node.online), search={"smt": [False]})
    assert (search.run().faults, search.result()["policy"], set(search.outcomes())) == ({}, {"smt": False}, {MEASURED})
    assert (len(slurm.online), ledger.GIVEN_BACK in search.shown[-1]) == (8, True)

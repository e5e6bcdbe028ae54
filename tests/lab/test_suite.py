"""The table of scenarios, CI's choice among them, and the runs, on a machine whose clock the scenarios move."""

import os
import subprocess
from fnmatch import fnmatchcase

import pytest

from lab import suite
from lab.scenarios import BUDGET_MINUTES, PROJECT, Change, Scenario, by_priority, read_change, read_table

TABLE = read_table()


def example(name, minutes, **more):
    plain = Scenario(name, minutes, is_measured=True, images={}, needs={}, watches=[])
    return plain._replace(**more)


# The rules are tested on these, so that a new time in the real table does not change what the tests expect.
EXAMPLES = [
    example("short", 4),
    example("areas", 8, watches=["plugins/*/areas/*"]),
    example("tuned", 8, watches=["plugins/*tuned*"]),
    example("medium", 10, images={"bls": 2}),
    example("long", 30),
]


class SimulatedMachine:
    def __init__(self, slowness=1.0, failing=(), lacking=(), scenarios=EXAMPLES):
        self.slowness, self.failing, self.lacking = slowness, failing, lacking
        self.scenarios = {scenario.name: scenario for scenario in scenarios}
        self.now, self.built, self.destroyed = TABLE.make_test_minutes * slowness, set(), []

    def minutes(self):
        return self.now

    def missing(self, scenario):
        return "It needs more." if scenario.name in self.lacking else ""

    def call(self, *command):
        scenario = self.scenarios[command[-1]]
        if "destroy" in command:
            self.destroyed.append(scenario.name)
            return 0
        limit = float(command[1].removesuffix("m")) if command[0] == "timeout" else float("inf")
        minutes = self.slowness * scenario.minutes_with_images(self.built)
        self.built.update(scenario.images)
        self.now += min(minutes, limit)
        return 124 if minutes > limit else int(scenario.name in self.failing)


def ci(machine, rotation=0, paths=()):
    ordered = by_priority(list(machine.scenarios.values()), Change(list(paths), rotation))
    return list(suite.run_within_budget(machine, ordered, began=0))


def named(results, *outcomes):
    return [result.name for result in results if result.outcome in outcomes]


def test_every_scenario_is_in_the_table_once():
    on_disk = sorted(path.parent.name for path in PROJECT.glob("molecule/*/molecule.yml"))
    assert sorted([*TABLE.in_make_test, *(scenario.name for scenario in TABLE.scenarios)]) == on_disk


def test_every_watched_pattern_matches_a_file():
    paths = [
        os.path.relpath(os.path.join(directory, name), PROJECT)
        for top in ("lab", "meta", "playbooks", "plugins", "roles")
        for directory, _, names in os.walk(PROJECT / top)
        for name in names
        if not name.endswith(".pyc")
    ] + os.listdir(PROJECT)
    patterns = {pattern for scenario in TABLE.scenarios for pattern in scenario.watches}
    assert {pattern for pattern in patterns if not any(fnmatchcase(path, pattern) for path in paths)} == set()


@pytest.mark.parametrize("start", [0, 1001])
def test_the_rotation_reaches_every_scenario(start):
    runs = [ci(SimulatedMachine(scenarios=TABLE.scenarios), start + step) for step in range(len(TABLE.scenarios))]
    reached = {name for results in runs for name in named(results, suite.PASSED)}
    assert reached == {scenario.name for scenario in TABLE.scenarios}


@pytest.mark.parametrize("rotation", range(len(EXAMPLES)))
def test_what_the_commit_touched_runs_first_and_the_rotation_takes_the_rest(rotation):
    paths = ["molecule/tuned/molecule.yml", "plugins/module_utils/areas/tuned.py", "README.md"]
    assert named(ci(SimulatedMachine(), rotation, paths), suite.PASSED)[:2] == ["tuned", "areas"]
    assert len(named(ci(SimulatedMachine(), rotation, paths[:1]), suite.PASSED)) > 1


@pytest.mark.parametrize("slowness", [0.5, 1, 1.15, 1.5, 2, 2.6])
def test_the_budget_holds_and_every_scenario_is_accounted_for(slowness):
    for rotation in range(len(EXAMPLES)):
        machine = SimulatedMachine(slowness)
        results = ci(machine, rotation)
        assert machine.now <= BUDGET_MINUTES
        assert sorted(result.name for result in results) == sorted(machine.scenarios)
        assert named(results, suite.STOPPED) == []


def test_a_slow_machine_starts_fewer():
    started = [len(named(ci(SimulatedMachine(slowness)), suite.PASSED, suite.STOPPED)) for slowness in (0.5, 1, 1.5, 3)]
    assert started[0] > started[1] > started[2] > started[3] == 0


def test_a_scenario_that_overruns_is_stopped_in_time_with_its_guests():
    machine = SimulatedMachine(scenarios=[example("short", 500)])
    results = list(suite.run_within_budget(machine, EXAMPLES, 0))
    assert (named(results, suite.STOPPED), named(results, suite.PASSED)) == (["short"], [])
    assert (machine.destroyed, machine.now <= BUDGET_MINUTES) == (["short"], True)


def test_an_image_is_paid_for_once():
    pair = [example(name, 5, images={"bls": 20}) for name in ("first", "second")]
    assert named(ci(SimulatedMachine(scenarios=pair)), suite.PASSED) == ["first", "second"]


def test_ci_says_what_it_left_out_and_why(capsys):
    assert suite.report(ci(SimulatedMachine(lacking=["short"]))) == 0
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in capsys.readouterr().out.splitlines() if line}
    assert rows["short"] == "left out 0.0 It needs more."
    assert "minutes with the margin, and" in rows["long"]


def test_a_failure_fails_ci():
    assert suite.report(ci(SimulatedMachine(failing=["short"]))) == 1


def test_a_run_of_all_goes_on_past_a_failure_and_then_fails(capsys):
    results = list(suite.run_all(SimulatedMachine(failing=["tuned"], lacking=["medium"]), EXAMPLES))
    assert set(named(results, suite.FAILED)) == {"tuned", "medium"}
    assert suite.report(results) == 1
    printed = " ".join(capsys.readouterr().out.split())
    assert "tuned FAILED 8.0" in printed
    assert printed.endswith("3 passed, 2 failed, 0 skipped")


def test_a_need_is_looked_for_with_its_command():
    scenario = example("tuned", 8, needs={"this": "true", "that": "false"})
    assert suite.Machine().missing(scenario) == "It needs that."


def git(directory, *arguments, at=0):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    environment = {**os.environ, "GIT_COMMITTER_DATE": f"@{at} +0000"}
    subprocess.run(["git", *identity, *arguments], cwd=directory, env=environment, capture_output=True, check=True)


def test_the_change_is_read_with_or_without_a_history(tmp_path):
    whole = tmp_path / "whole"
    whole.mkdir()
    assert read_change(whole, "HEAD^") == Change(None, 0)
    git(whole, "init")
    (whole / "first file").write_text("text")
    git(whole, "add", ".")
    git(whole, "commit", "--message=first", at=1700000000)
    assert read_change(whole, "HEAD^") == Change(None, 1)
    git(whole, "mv", "first file", "moved")
    git(whole, "commit", "--message=second", at=1700000007)
    assert read_change(whole, "HEAD^") == Change(["first file", "moved"], 2)
    git(tmp_path, "clone", "--depth=1", whole.as_uri(), "shallow")
    assert read_change(tmp_path / "shallow", "HEAD^") == Change(None, 1700000007)

"""python -m lab.suite: run scenarios one after another, go on past a failure, and print a table of the results."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .scenarios import BUDGET_MINUTES, PROJECT, Scenario, by_priority, read_change, read_table, reason_to_leave_out

PASSED, FAILED, LEFT_OUT, STOPPED = "passed", "FAILED", "left out", "stopped"
# Of the budget, for stopping a scenario's guests.
_CLEAN_UP_MINUTES = 1
_TIMED_OUT = 124


class Result(NamedTuple):
    name: str
    outcome: str
    minutes: float = 0
    remark: str = ""


class Machine:
    def minutes(self) -> float:
        return time.time() / 60

    def missing(self, scenario: Scenario) -> str:
        for need, command in scenario.needs.items():
            if subprocess.run(command, shell=True, cwd=PROJECT, capture_output=True, check=False).returncode:
                return f"It needs {need}."
        return ""

    def call(self, *command: str) -> int:
        print(f"\n==> {' '.join(command)}", flush=True)
        return subprocess.call(command, cwd=PROJECT)


def _run(machine: Machine, name: str, command: Sequence[str], remark: str = "") -> Result:
    began = machine.minutes()
    outcome = {0: PASSED, _TIMED_OUT: STOPPED}.get(machine.call(*command), FAILED)
    return Result(name, outcome, machine.minutes() - began, remark)


def _expectation(scenario: Scenario) -> str:
    return f"The table's {'measurement' if scenario.is_measured else 'estimate'} is {scenario.minutes} minutes."


def run_all(machine: Machine, scenarios: list[Scenario]) -> Iterator[Result]:
    for scenario in scenarios:
        if missing := machine.missing(scenario):
            yield Result(scenario.name, FAILED, remark=missing)
        else:
            yield _run(machine, scenario.name, ["tools/scenario", scenario.name], _expectation(scenario))


def run_within_budget(machine: Machine, scenarios: list[Scenario], began: float) -> Iterator[Result]:
    """began is when CI started 'make test', on the machine's clock."""
    built: set[str] = set()
    expected = read_table().make_test_minutes
    for scenario in scenarios:
        spent = machine.minutes() - began
        minutes_left = BUDGET_MINUTES - _CLEAN_UP_MINUTES - spent
        if reason := reason_to_leave_out(scenario, built, minutes_left, spent / expected) or machine.missing(scenario):
            yield Result(scenario.name, LEFT_OUT, remark=reason)
            continue
        command = ["timeout", f"{minutes_left:.2f}m", "tools/scenario", scenario.name]
        result = _run(machine, scenario.name, command, _expectation(scenario))
        expected += scenario.minutes_with_images(built)
        built.update(scenario.images)
        if result.outcome == STOPPED:
            machine.call(sys.executable, "-m", "lab", "destroy", scenario.name)
            result = result._replace(remark=f"CI's time ran out before it had a result. {result.remark}")
        yield result


def report(results: list[Result]) -> int:
    """Return the exit code."""
    print(f"\n{'Scenario':16}{'Result':10}Minutes")
    for name, outcome, minutes, remark in results:
        print(f"{name:16}{outcome:10}{minutes:7.1f}  {remark}".rstrip())
    passed, failed = (sum(result.outcome == outcome for result in results) for outcome in (PASSED, FAILED))
    print(f"{passed} passed, {failed} failed, {len(results) - passed - failed} skipped")
    return 1 if failed else 0


def _chosen(scenarios: list[Scenario], since: str) -> list[Scenario]:
    change = read_change(PROJECT, since)
    if change.paths is None:
        print(f"git cannot compare this checkout with {since}, so the rotation alone chooses.")
    ordered = by_priority(scenarios, change)
    print("In order of priority, with how many changed files each watches:")
    print(", ".join(f"{scenario.name} ({scenario.count_watched(change.paths or [])})" for scenario in ordered))
    return ordered


def main() -> int:
    scenarios = {scenario.name: scenario for scenario in read_table().scenarios}
    parser = argparse.ArgumentParser(prog="python -m lab.suite", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    every = commands.add_parser("all", help="run 'make test' and every long scenario, or only those that are named")
    every.add_argument("names", nargs="*")
    chosen = commands.add_parser("chosen", help="run the long scenarios that CI chooses, while its time lasts")
    chosen.add_argument("--began", type=int, default=time.time(), help="when CI began, as 'date +%%s' prints it")
    order = commands.add_parser("order", help="print the order in which CI would try them")
    for command in (chosen, order):
        command.add_argument("--since", default="HEAD^", help="the commit to compare with (default: the parent)")
    args, machine = parser.parse_args(), Machine()

    if args.command == "all":
        if unknown := [name for name in args.names if name not in scenarios]:
            parser.error(f"There is no long scenario '{unknown[0]}'. Choose from {', '.join(scenarios)}.")
        first = [] if args.names else [_run(machine, "make test", ["make", "test"])]
        return report([*first, *run_all(machine, [scenarios[name] for name in args.names or scenarios])])
    ordered = _chosen(list(scenarios.values()), args.since)
    return 0 if args.command == "order" else report(list(run_within_budget(machine, ordered, args.began / 60)))


if __name__ == "__main__":
    sys.exit(main())

"""The table of long scenarios, and which of them a commit's CI run should start."""

import subprocess
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from .images import LAB

PROJECT = LAB.parent
BUDGET_MINUTES = 70
# A scenario starts only if it could take this many times as long as the table says.
MARGIN = 1.2


class Scenario(NamedTuple):
    name: str
    minutes: float
    is_measured: bool
    # The minutes that each takes to build.
    images: dict[str, float]
    # The command that looks for each.
    needs: dict[str, str]
    watches: list[str]

    def minutes_with_images(self, built: Collection[str] = ()) -> float:
        return self.minutes + sum(minutes for image, minutes in self.images.items() if image not in built)

    def count_watched(self, paths: Sequence[str]) -> int:
        patterns = [f"molecule/{self.name}/*", *self.watches]
        return sum(any(fnmatchcase(path, pattern) for pattern in patterns) for path in paths)


class Table(NamedTuple):
    in_make_test: list[str]
    make_test_minutes: float
    scenarios: list[Scenario]


class Change(NamedTuple):
    # None if git cannot tell.
    paths: list[str] | None
    rotation: int


def _minutes(entry: dict[str, float]) -> float:
    return entry.get("measured_minutes") or entry["estimated_minutes"]


@cache
def read_table() -> Table:
    table = yaml.safe_load((PROJECT / "molecule/scenarios.yml").read_text())
    scenarios = [
        Scenario(
            name=name,
            minutes=_minutes(entry),
            is_measured="measured_minutes" in entry,
            images={image: _minutes(table["images"][image]) for image in entry.get("images", [])},
            needs={need: table["needs"][need] for need in entry.get("needs", [])},
            watches=entry["watches"],
        )
        for name, entry in table["scenarios"].items()
    ]
    return Table(table["in_make_test"], _minutes(table["make_test"]), scenarios)


def read_change(checkout: Path, since: str) -> Change:
    def git(*arguments: str) -> str | None:
        done = subprocess.run(["git", *arguments], cwd=checkout, capture_output=True, text=True, check=False)
        return None if done.returncode else done.stdout

    changed = git("diff", "--name-only", "--no-renames", "-z", since, "HEAD", "--")
    # A shallow clone counts the same number of commits every time, so there the commit's time stands in.
    is_shallow = git("rev-parse", "--is-shallow-repository") == "true\n"
    rotation = git("log", "-1", "--format=%ct") if is_shallow else git("rev-list", "--count", "HEAD")
    return Change(None if changed is None else changed.split("\0")[:-1], int(rotation or 0))


def by_priority(scenarios: list[Scenario], change: Change) -> list[Scenario]:
    """Those that watch the most of the changed files come first. Among equals, each commit starts one further on."""
    first = change.rotation % len(scenarios)
    rotated = scenarios[first:] + scenarios[:first]
    return sorted(rotated, key=lambda scenario: -scenario.count_watched(change.paths or []))


def reason_to_leave_out(scenario: Scenario, built: Collection[str], minutes_left: float, slowness: float) -> str:
    """slowness is how many times as long as the table says this run has taken so far."""
    wanted = max(MARGIN, slowness) * scenario.minutes_with_images(built)
    if wanted > minutes_left:
        return f"It needs {wanted:.0f} minutes with the margin, and {max(minutes_left, 0):.0f} were left."
    return ""

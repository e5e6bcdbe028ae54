"""What a search has done so far. It is a file, so that a search which is killed can go on."""

import contextlib
import fcntl
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict, cast

from ...module_utils.common import PREFIX, Json, TuningError
from .. import documents
from .records import INTERRUPTED, MEASURED, REFUSED, Order, Run


class Attempt(TypedDict, total=False):
    """One candidate on one node."""

    candidate: list[int]
    node: str
    phase: str
    # The run of search.yml that began it.
    run: str
    began: float
    # The generation that the candidate comes to.
    generation: str
    is_measuring: bool
    # These come with its end.
    outcome: str
    ended: float
    boot: str
    speed: float
    watts: float | None
    detail: str


class Subject(TypedDict):
    """What is searched. Nodes take part only if all of it is equal, and only then does a search go on."""

    # A digest of the policy, the benchmark and the goal.
    variables: str
    hardware: str
    meter: str | None
    space: Json


class Contents(TypedDict):
    name: str
    began: float
    subject: Subject
    attempts: list[Attempt]
    # By node: the ids of its boots, and the candidate whose boot settings it runs, where that is known.
    boots: dict[str, list[str]]
    booted: dict[str, list[int] | None]
    # The checks that fail under today's policy too, and so say nothing of a candidate.
    usual_faults: list[str]
    # No further run is wanted, and the answer has been given.
    is_over: bool
    is_finished: bool


_PARTS: dict[str, type] = {
    "name": str,
    "began": float,
    "subject": dict,
    "attempts": list,
    "boots": dict,
    "booted": dict,
    "usual_faults": list,
    "is_over": bool,
    "is_finished": bool,
}


def afresh(subject: Subject) -> Contents:
    return Contents(
        name=f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}",
        began=time.time(),
        subject=subject,
        attempts=[],
        boots={},
        booted={},
        usual_faults=[],
        is_over=False,
        is_finished=False,
    )


def runs_of(contents: Contents) -> list[Run]:
    """In the order in which they ended."""
    return [
        Run(
            *(tuple(each["candidate"]), each["node"], each.get("boot", ""), each["phase"], each["outcome"]),
            *(each.get("speed"), each.get("watts"), each.get("detail", "")),
        )
        for each in sorted((each for each in contents["attempts"] if "outcome" in each), key=lambda each: each["ended"])
    ]


def under_way(contents: Contents) -> list[Order]:
    unended = (each for each in contents["attempts"] if "outcome" not in each)
    return [Order(tuple(each["candidate"]), each["node"], each["phase"]) for each in unended]


def open_attempt(contents: Contents, host: str) -> Attempt | None:
    return next((each for each in contents["attempts"] if each["node"] == host and "outcome" not in each), None)


def spent(contents: Contents) -> int:
    """Of the budget, with the runs that are under way."""
    return sum(each.get("outcome") != REFUSED for each in contents["attempts"])


def has_measured(contents: Contents) -> bool:
    return any(each.get("outcome") == MEASURED for each in contents["attempts"])


def reboots(contents: Contents) -> int:
    return sum(len(ids) - 1 for ids in contents["boots"].values())


def abandon(contents: Contents, attempt: Attempt) -> None:
    """It counts against the budget only if the benchmark was started. The time until it is noticed does not."""
    contents["booted"][attempt["node"]] = None
    if attempt.get("is_measuring"):
        ends = [each["ended"] for each in contents["attempts"] if "ended" in each]
        attempt.update({"outcome": INTERRUPTED, "ended": max([attempt["began"], *ends])})
    else:
        contents["attempts"].remove(attempt)


class Journal:
    def __init__(self, reports: Path) -> None:
        self.directory = reports / "search"
        self._path = self.directory / "journal.json"

    def read(self) -> Contents | None:
        return self.load() if self._path.exists() else None

    def load(self) -> Contents:
        try:
            return cast(Contents, documents.read(self._path, _PARTS))
        except TuningError as error:
            remedy = "" if isinstance(error, documents.NewerFormat) else " Move it away, and run this again."
            raise TuningError(f"{self._path} cannot be used, since {error}.{remedy}") from None

    @contextlib.contextmanager
    def changing(self) -> Iterator[Contents]:
        with documents.exclusive(self.directory):
            contents = self.load()
            yield contents
            documents.write(self._path, contents)

    def begin(self, contents: Contents) -> None:
        """An earlier search's files are kept, but not where its winner would pass for this one's."""
        earlier = self.read()
        if earlier:
            kept = self.directory / "earlier" / Path(earlier["name"]).name
            kept.mkdir(parents=True, exist_ok=True)
            for path in [*(self.directory / name for name in ("policy.yml", "result.json", "index.html")), self._path]:
                if path.exists():
                    path.replace(kept / path.name)
        documents.write(self._path, contents)

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        self.directory.mkdir(parents=True, exist_ok=True)
        with self._path.with_suffix(".lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise TuningError(
                    f"Another search is at work in {self.directory}. Wait for it, or give this one a "
                    f"{PREFIX}report_dir of its own."
                ) from None
            yield

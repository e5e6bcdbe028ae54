"""The table of bench.guests, and its verdict on each target."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

Run = dict[str, Any]
MISSED = "MISSED"
_CONTIGUOUS_TARGET = 0.95
_SHARES = {"at_boot": "at boot", "after_jobs": "after the jobs", "after_epilog": "after node-tuning epilog"}


def _summed(runs: list[Run], key: str) -> Counter[str]:
    return sum((Counter(run[key]) for run in runs), Counter())


def table(results: dict[str, list[Run]]) -> Iterator[str]:
    kinds = sorted({kind for runs in results.values() for kind in _summed(runs, "counts")})
    rows = {
        **{kind: [[run["counts"].get(kind, 0) for run in runs] for runs in results.values()] for kind in kinds},
        **{key: [[run[key] for run in runs] for runs in results.values()] for key in ("total", "short_jobs", "logins")},
    }
    yield f"| | {' | '.join(results)} |"
    yield f"|{'---|' * (len(results) + 1)}"
    for title, cells in rows.items():
        yield f"| {title} | {' | '.join(f'{sum(cell)} ({min(cell)} to {max(cell)})' for cell in cells)} |"
    for key, when in _SHARES.items():
        shares = (", ".join(f"{run[key]:.1%}" for run in runs) for runs in results.values())
        yield f"| Contiguous {when} | {' | '.join(shares)} |"


def _verdict(target: str, misses: list[str]) -> str:
    return "\n  ".join([f"{MISSED if misses else 'Met'}: {target}", *misses])


def verdicts(results: dict[str, list[Run]]) -> Iterator[str]:
    ours, theirs = results.get("partitioned"), results.get("tuned")
    for setup, runs in results.items():
        yield f"Causes by node-tuning why, {setup}: {_summed(runs, 'causes').most_common()}"
    if ours and theirs:
        more = _summed(ours, "counts") - _summed(theirs, "counts")
        yield _verdict("no more of any kind than TuneD", [f"{count} more {kind}" for kind, count in more.items()])
        own, other = (sum(run["total"] for run in runs) for runs in (ours, theirs))
        yield _verdict("at most half of TuneD's total", [f"{own} against {other}"] if own > other / 2 else [])
    for key in ("after_jobs", "after_epilog") if ours else ():
        misses = [
            f"boot {number}, {run[key]:.1%}: {piece}"
            for number, run in enumerate(ours or [], 1)
            if run[key] < _CONTIGUOUS_TARGET
            for piece in run[f"{key}_map"] or ["no page map"]
        ]
        yield _verdict(f"{_CONTIGUOUS_TARGET:.0%} contiguous in every boot, {_SHARES[key]}", misses)

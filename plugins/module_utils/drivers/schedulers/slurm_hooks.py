"""The lines that make Slurm offer the presets, and call node-tuning around each job and before each task."""

from typing import List, Optional, Sequence, Tuple

from ...common import PRESETS
from ...state.store import PROGRAM
from .scheduler import Offer

# The scripts are the site's, and ask first whether the node has presets: Slurm drains a node that lacks a script or
# whose script fails, and one slurm.conf also serves the nodes that are untuned or rolled back.
_CALLS = {
    "Prolog": ("prolog", f"[ ! -e {PRESETS} ] || {PROGRAM} preset-prolog || exit"),
    "Epilog": ("epilog", f"[ ! -e {PRESETS} ] || {PROGRAM} preset-epilog || exit"),
    "TaskProlog": ("task-prolog", f"{PROGRAM} task-prolog 2> /dev/null || true"),
}
HOOKS = tuple(_CALLS)
# Each of these includes Alloc.
_ALLOCATING_FLAGS = ("alloc", "contain", "x11", "runinjob", "forcerequeueonfail")


def _hook(option: str, offer: Offer) -> List[Tuple[str, str]]:
    name, call = _CALLS[option]
    path, theirs = f"/etc/slurm/node-tuning-{name}", offer.get("scripts", {}).get(option)
    if theirs and path not in theirs:
        return [(f"your {option} script", call)]
    return [("slurm.conf", f"{option}={path}"), *((f"{path}, mode 0755", line) for line in ("#!/bin/sh", call))]


def lines(node: str, presets: Sequence[str], not_own: Sequence[str], offer: Optional[Offer]) -> List[Tuple[str, str]]:
    """Without presets, those for huge-page malloc alone. not_own are features that the site does not list itself."""
    known: Offer = offer or {}
    if not presets:
        return _hook("TaskProlog", known)
    features = [name for name in known.get("features", []) if name not in (*presets, *not_own)]
    found = [("slurm.conf", f"NodeName={node} Features={','.join([*features, *presets])}")]
    flags = known.get("prolog_flags", [])
    if not any(flag.lower() in _ALLOCATING_FLAGS for flag in flags):
        found.append(("slurm.conf", f"PrologFlags={','.join([*flags, 'Alloc'])}"))
    found += [line for option in HOOKS for line in _hook(option, known)]
    return sorted(found, key=lambda line: line[0] != "slurm.conf")

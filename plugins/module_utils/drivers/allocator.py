"""The variables that put a program's heap on hugetlb pages. Only a job's own environment ever gets them."""

from typing import Dict, Mapping, Optional

from ..common import BOOLEANS, RUN, Record, TuningError
from ..host.tree import Host

SETTINGS = f"{RUN}/huge-malloc.json"
MODULEFILE = f"{RUN}/modulefiles/huge-malloc"
SWITCH = "NODE_TUNING_HUGE_MALLOC"
GLIBC, LIBHUGETLBFS, MIMALLOC = "glibc", "libhugetlbfs", "mimalloc"
# Apptainer passes a preload into its containers unless these give another. A lone separator is none.
_FOR_CONTAINERS = ("APPTAINERENV_LD_PRELOAD", "SINGULARITYENV_LD_PRELOAD")
_NO_PRELOAD = ":"
# Slurm's own containers, and those of pyxis, get the task's whole environment.
_CONTAINER_MARKS = ("SLURM_CONTAINER", "SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_", "_SLURM_SPANK_OPTION_pyxis_")


class Allocator(Record):
    variables: Dict[str, str]
    tunable: Optional[str]
    library: Optional[str]


class HeapSettings(Allocator):
    # Whether every job gets it, or only those that ask.
    is_for_all: bool


def settings_for(method: str, size_kib: int, library: Optional[str]) -> Allocator:
    variables = {
        GLIBC: {},
        LIBHUGETLBFS: {"HUGETLB_MORECORE": f"{size_kib}K", "HUGETLB_VERBOSE": "0"},
        MIMALLOC: {
            # The option's name before and since 2.1.2.
            "MIMALLOC_LARGE_OS_PAGES": "1",
            "MIMALLOC_ALLOW_LARGE_OS_PAGES": "1",
            # Every process, however small, would otherwise take 1 GiB of huge pages.
            "MIMALLOC_ARENA_RESERVE": "32M",
        },
    }[method]
    tunable = f"glibc.malloc.hugetlb={size_kib << 10}" if method == GLIBC else None
    return {"variables": variables, "tunable": tunable, "library": library}


def additions(settings: Allocator, environment: Mapping[str, str]) -> Dict[str, str]:
    """What the user has set goes on counting. Adding them twice changes nothing."""
    added = {name: value for name, value in settings["variables"].items() if name not in environment}
    tunables, preload = environment.get("GLIBC_TUNABLES", ""), environment.get("LD_PRELOAD", "")
    if settings["tunable"] and "glibc.malloc.hugetlb=" not in tunables:
        added["GLIBC_TUNABLES"] = ":".join(filter(None, [tunables, settings["tunable"]]))
    if settings["library"] and settings["library"] not in preload.replace(":", " ").split():
        added["LD_PRELOAD"] = ":".join(filter(None, [preload, settings["library"]]))
        added.update((name, preload or _NO_PRELOAD) for name in _FOR_CONTAINERS if name not in environment)
    return added


def modulefile(settings: Allocator) -> str:
    """In Tcl, which both Environment Modules and Lmod read."""
    verbs = {"GLIBC_TUNABLES": "prepend-path", "LD_PRELOAD": "append-path"}
    # Unloading has to reach setenv too.
    unless_set = "if {{![info exists env({0})] || $env({0}) eq {{{1}}}}} {{\n    setenv {0} {{{1}}}\n}}\n"
    lines = [
        f"{verbs[name]} {name} {{{value}}}\n" if name in verbs else unless_set.format(name, value)
        for name, value in additions(settings, {}).items()
    ]
    return "#%Module\nmodule-whatis {Puts the heap of unmodified programs on huge pages}\n" + "".join(sorted(lines))


def _users_choice(environment: Mapping[str, str]) -> Optional[bool]:
    word = environment.get(SWITCH, "").strip().lower()
    if word and word not in BOOLEANS:
        raise TuningError(f"{SWITCH} is {word[:40]!r}; write 1 or 0")
    return BOOLEANS.get(word)


def _removals(settings: Allocator, environment: Mapping[str, str]) -> Dict[str, str]:
    """A step inherits what its batch script was given."""
    left = {}
    for name, ours in (("GLIBC_TUNABLES", settings["tunable"]), ("LD_PRELOAD", settings["library"])):
        items = environment.get(name, "").split(":")
        if ours in items:
            left[name] = ":".join(item for item in items if item != ours)
    return left


def for_job(host: Host, environment: Mapping[str, str]) -> Dict[str, str]:
    """The variables to change; an empty one is to go. None on a node without such pages, so any node suits a job."""
    choice = _users_choice(environment)
    if not host.exists(SETTINGS):
        return {}
    from ..state.documents import Document

    settings = Document(SETTINGS, HeapSettings).load(host)
    if not settings:
        return {}
    is_container = any(name.startswith(_CONTAINER_MARKS) for name in environment)
    if choice is False or (is_container and settings["library"]):
        return _removals(settings, environment)
    return additions(settings, environment) if choice or settings["is_for_all"] else {}

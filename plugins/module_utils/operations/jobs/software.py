"""Install what a generation offers to jobs: an allocator and out-of-tree modules."""

from typing import cast

from ...common import PREFIX, TuningError
from ...drivers.allocator import GLIBC
from ...drivers.kernels import out_of_tree
from ...drivers.packages import additions
from ...host.job_support import library_of
from ...state.changes import Changes
from ...state.generation import Generation
from ...state.sections import HugeMallocSection


def _provide_allocator(changes: Changes, section: HugeMallocSection) -> None:
    method, host = section["method"], changes.host
    if method == GLIBC or library_of(host, method):
        return
    advice = f"name its package in {PREFIX}huge_malloc_package (mimalloc must be version 2, as in EPEL 9)"
    try:
        if section["package"]:
            additions.install(changes, [section["package"]])
        else:
            additions.install_allocator(changes, method)
    except TuningError as error:
        raise TuningError(f"cannot install {method}; {advice}: {error}") from None
    if not changes.dry_run and not library_of(host, method):
        raise TuningError(f"the node still has no library of {method}; {advice}")


def provide(changes: Changes, generation: Generation) -> None:
    sections = generation["sections"]
    if "huge_malloc" in sections:
        _provide_allocator(changes, cast(HugeMallocSection, sections["huge_malloc"]))
    if "kernel_modules" in sections:
        out_of_tree.provide(changes, generation)

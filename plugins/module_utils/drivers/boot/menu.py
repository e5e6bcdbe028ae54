"""Which entries the menu has: one for each stored generation, and one for base where it has a kernel of its own."""

from typing import List, Optional, Sequence

from ...common import Json
from ...host import kernel_files
from ...host.tree import Host
from ...state import known_good, store, trial
from ...state.changes import Changes
from ...state.files import KNOWN_GOOD, KnownGood
from ...state.generation import BASE, Generation, early_files, kernel_arguments, pinned_kernel
from .loader import Entry, Loader


def early_initrd(generation_id: str) -> str:
    return f"node-tuning-{generation_id}.cpio"


def early_initrd_path(loader: Loader, generation_id: str) -> str:
    return f"{loader.initrd_directory}/{early_initrd(generation_id)}"


def entries(
    host: Host, generations: Sequence[Generation], stand_in: Optional[str], going: Optional[str] = None
) -> List[Entry]:
    """No entry names a kernel that is gone, or the one that is going."""

    def kernel_for(sections: Json) -> Optional[str]:
        choices = (pinned_kernel(sections), stand_in)
        return next((name for name in choices if name and name != going and kernel_files.image(host, name)), None)

    listed = []
    for name, sections in sorted({BASE: {}, **{each["id"]: each["sections"] for each in generations}}.items()):
        if name != BASE:
            arguments = [*kernel_arguments(sections), f"{store.SELECTOR}={name}"]
            initrd = early_initrd(name) if early_files(sections) else None
            listed.append(Entry(name, arguments, initrd, kernel_for(sections), trial.guard_arguments(host, name)))
        elif kernel_for(sections):
            listed.append(Entry(BASE, [], None, kernel_for(sections)))
    return listed


def write(
    changes: Changes,
    loader: Loader,
    generations: Sequence[Generation],
    record: Optional[KnownGood],
    going: Optional[str] = None,
) -> None:
    """record is the known-good kernel's, which check mode has not written."""
    stand_in = known_good.stand_in(record, loader.site_kernel()) if record else None
    loader.set_entries(changes, entries(changes.host, generations, stand_in, going))


def stored_generations(host: Host, loader: Loader) -> List[Generation]:
    """A damaged one loses its entry, unless a boot is meant to start it: that boot would be untuned, unnoticed."""
    for generation_id in {loader.default(), loader.armed() or BASE} - {BASE}:
        store.load_generation(host, generation_id)
    return store.readable_generations(host)


def refresh(changes: Changes, loader: Loader, going: Optional[str] = None) -> None:
    write(changes, loader, stored_generations(changes.host, loader), KNOWN_GOOD.load(changes.host), going)

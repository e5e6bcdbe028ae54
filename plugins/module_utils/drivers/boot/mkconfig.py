"""The generations' entries, for the hook that grub-mkconfig runs."""

from typing import List, Optional

from ...common import TuningError
from ...host.tree import Host
from ...state import files, known_good, store
from . import grub2, grub_menu, menu
from .bls import Bls


def entry_lines(host: Host, default: str, linux_menu: Optional[List[str]]) -> List[str]:
    """linux_menu is what 10_linux prints, or None where the entries are BLS files."""
    loader = Bls(host) if linux_menu is None else grub2.Grub2(host)
    if default == "saved":
        default = loader.environment().get("saved_entry") or "0"
    items = loader.linux_menu() if linux_menu is None else grub_menu.parse(linux_menu)
    site_entry = grub_menu.resolve(items, default)[-1]
    stand_in = known_good.stand_in(files.KNOWN_GOOD.peek(host), grub_menu.release_of(site_entry))
    entries = menu.entries(host, store.readable_generations(host), stand_in)
    # A pinned kernel is meant to override the site's choice, and a stale saved_entry is common with BLS.
    if any(not entry.kernel for entry in entries) and linux_menu is not None and not grub_menu.named(items, default):
        raise TuningError(f"GRUB's default, '{default}', is no entry of 10_linux, and a tuned entry would override it")
    return grub2.section_lines([site_entry, *grub_menu.flattened(items)], entries)

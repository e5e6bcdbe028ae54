"""Which of a node's stored files cannot be read."""

from typing import Any, List

from ..host.tree import Host
from . import files, history, originals, presets, store
from .documents import Document


def unreadable_files(host: Host) -> List[str]:
    """A sentence for each, which names it and says what to do."""
    stored: List[Document[Any]] = [*history.FILES, *files.ALL, presets.LAYER]
    stored += [originals.OF_CARDS, *originals.of_all_areas(host)]
    faults = (each.fault(host) for each in [*stored, *map(store.generation_file, store.generation_ids(host))])
    return [fault for fault in faults if fault]

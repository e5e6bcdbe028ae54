"""The generations that a node has stored, and which of them it runs."""

import contextlib
from typing import Iterator, List, Optional

from ..common import RUN, STATE
from ..host import kernel
from ..host.tree import Host
from ..values import cmdline
from . import files, labels, locks
from .changes import Changes
from .documents import DELETE_IT, Document
from .generation import BASE, Generation

PROGRAM = "/usr/bin/node-tuning"
GENERATIONS = f"{STATE}/generations"
# There until the next boot, once 'node-tuning disable' has lifted the booted generation.
DISABLED = f"{RUN}/disabled"
SELECTOR = "node_tuning.generation"


def generation_file(generation_id: str) -> Document[Generation]:
    # Only an untuned boot can replace its record of the physical machine.
    if_booted = "; if the node booted it, first drain the node, run 'node-tuning disable' and reboot"
    return Document(f"{GENERATIONS}/{generation_id}.json", Generation, DELETE_IT + if_booted * (generation_id != BASE))


def _for_this_boot(generation_id: str) -> Document[Generation]:
    return Document(f"{RUN}/generation-{generation_id}.json", Generation, "delete it and run 'node-tuning apply'")


def file_in_force(host: Host, generation_id: str) -> Document[Generation]:
    passing = _for_this_boot(generation_id)
    return passing if host.exists(passing.path) else generation_file(generation_id)


def generation_ids(host: Host) -> List[str]:
    return [name[: -len(".json")] for name in host.names(GENERATIONS) if name.endswith(".json")]


def load_generation(host: Host, generation_id: str) -> Optional[Generation]:
    return file_in_force(host, generation_id).load(host)


def readable_generations(host: Host) -> List[Generation]:
    found = (generation_file(generation_id).peek(host) for generation_id in generation_ids(host))
    return [generation for generation in found if generation]


def save_generation(changes: Changes, generation: Generation) -> None:
    is_passing = generation.get("is_for_this_boot")
    if not is_passing:
        generation_file(generation["id"]).save(changes, generation)
    _for_this_boot(generation["id"]).save(changes, generation if is_passing else None)


def remove_generation(changes: Changes, generation_id: str) -> None:
    generation_file(generation_id).save(changes, None)
    _for_this_boot(generation_id).save(changes, None)


def image_refusal(host: Host) -> Optional[str]:
    """Why a diskless node's image could not plan for it at this boot."""
    planned = files.IMAGE_BOOT.peek(host)
    return planned["refusal"] if planned else None


def booted_id(host: Host) -> str:
    planned = files.IMAGE_BOOT.peek(host)
    return planned["generation"] if planned else cmdline.value_of(kernel.running_arguments(host), SELECTOR) or BASE


def running_id(host: Host) -> Optional[str]:
    return None if host.exists(DISABLED) else booted_id(host)


def running_generation(host: Host) -> Optional[Generation]:
    generation_id = running_id(host)
    return load_generation(host, generation_id) if generation_id else None


@contextlib.contextmanager
def exclusive(changes: Changes) -> Iterator[None]:
    """Keep a playbook, the boot service and a person from changing the node at once."""
    if changes.dry_run:
        yield
        return
    with locks.held(changes.host, "lock"):
        for top in (RUN, STATE):
            labels.restore(changes.host, top)
        yield

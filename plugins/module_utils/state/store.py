"""What the collection keeps on a node. Each file is JSON, with a format number."""

import contextlib
import fcntl
import json
import os
from typing import Iterator, List, Optional

from ..common import RUN, Json, TuningError
from ..host import kernel
from ..host.tree import Host
from ..values import cmdline
from .changes import Changes

FORMAT = 1
PROGRAM = "/usr/bin/node-tuning"
STATE = "/var/lib/node-tuning"
GENERATIONS = f"{STATE}/generations"
GATE = f"{STATE}/gate.json"
# In an image: its policy, and the exported generations. Then what the image made of them at this boot.
IMAGE = f"{STATE}/image.json"
IMAGE_BOOT = f"{RUN}/image-boot.json"
# There until the next boot, once 'node-tuning disable' has lifted the booted generation.
DISABLED = f"{RUN}/disabled"
# The generation of the distribution's own menu entry: whatever needs no boot argument and confines nothing.
BASE = "base"
SELECTOR = "node_tuning.generation"


def load(host: Host, path: str, *required_keys: str) -> Optional[Json]:
    if not host.exists(path):
        return None
    damaged = TuningError(f"{path} is damaged or unreadable; delete it and run tune-worker.yml again")
    try:
        document = json.loads(host.read(path) or "")
        version = document["format"]
    except (ValueError, TypeError, KeyError):
        raise damaged from None
    if version != FORMAT:
        raise TuningError(f"{path} has format {version}, and this release reads {FORMAT}; use a newer release")
    if set(required_keys) - set(document):
        raise damaged
    return dict(document)


def encode(document: Json) -> bytes:
    return json.dumps({**document, "format": FORMAT}, indent=1, sort_keys=True).encode() + b"\n"


def generation_path(generation_id: str) -> str:
    return f"{GENERATIONS}/{generation_id}.json"


def generation_ids(host: Host) -> List[str]:
    return [name[: -len(".json")] for name in host.names(GENERATIONS) if name.endswith(".json")]


def load_generation(host: Host, generation_id: str) -> Optional[Json]:
    return load(host, generation_path(generation_id), "id", "sections")


def save_generation(changes: Changes, generation: Json) -> None:
    changes.write_file(generation_path(generation["id"]), encode(generation))


def image_boot(host: Host) -> Json:
    return load(host, IMAGE_BOOT, "generation", "refusal", "scheduler", "is_final") or {}


def booted_id(host: Host) -> str:
    return image_boot(host).get("generation") or cmdline.value_of(kernel.running_arguments(host), SELECTOR) or BASE


def running_id(host: Host) -> Optional[str]:
    return None if host.exists(DISABLED) else booted_id(host)


def running_generation(host: Host) -> Optional[Json]:
    generation_id = running_id(host)
    return load_generation(host, generation_id) if generation_id else None


@contextlib.contextmanager
def exclusive(changes: Changes) -> Iterator[None]:
    """Keep a playbook, the boot service and a person from changing the node at once."""
    if changes.dry_run:
        yield
        return
    os.makedirs(changes.host.path(RUN), exist_ok=True)
    # Private, or any user could hold the lock.
    with os.fdopen(os.open(changes.host.path(f"{RUN}/lock"), os.O_CREAT | os.O_RDWR, 0o600)) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield

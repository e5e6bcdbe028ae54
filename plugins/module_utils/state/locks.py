"""The locks by which a node's programs take turns."""

import contextlib
import fcntl
import os
from typing import Iterator

from ..common import RUN
from ..host.tree import Host


@contextlib.contextmanager
def held(host: Host, name: str) -> Iterator[None]:
    os.makedirs(host.path(RUN), exist_ok=True)
    # Private, or any user could hold the lock.
    with os.fdopen(os.open(host.path(f"{RUN}/{name}"), os.O_CREAT | os.O_RDWR, 0o600)) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield

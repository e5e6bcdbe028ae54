"""The JSON files that the controller keeps for each node."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from ..module_utils.common import Json, TuningError
from ..module_utils.host.tree import Host
from ..module_utils.state.changes import replace_file

FORMAT = 1
MAX_BYTES = 64 << 20


class NewerFormat(TuningError):
    """A later release wrote the file, so it is neither read nor replaced."""


def file_name(host: str) -> str:
    """A host's name may hold a slash, as a chroot's does."""
    return quote(host, safe=":@+") + ".json"


def path_for(directory: str, host: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(directory)), file_name(host))


@contextlib.contextmanager
def exclusive(directory: Path) -> Iterator[None]:
    """Hold this to read, change and write files there. The directory itself is the lock, so none is left behind."""
    directory.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def read(path: Path, parts: dict[str, type]) -> Json:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TuningError(f"it is larger than {MAX_BYTES >> 20} MiB")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise TuningError(f"it cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise TuningError(f"it is not whole JSON: {error}") from None
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise NewerFormat(f"it has format {version}, and this release reads {FORMAT}; use a newer release")
    if version != FORMAT:
        raise TuningError("it has no format number")
    for name, kind in parts.items():
        if not isinstance(document.get(name), kind):
            raise TuningError(f"it has no {name}")
    return dict(document)


def read_to_update(path: Path, parts: dict[str, type]) -> Json:
    """Empty for a file that is missing or damaged."""
    try:
        return read(path, parts)
    except NewerFormat as error:
        raise TuningError(f"{path} stays as it is: {error}") from None
    except TuningError:
        return {}


def write(path: Path, document: Mapping[str, object]) -> None:
    """Without indentation, which would be two fifths of what a fleet's report has to parse."""
    text = json.dumps({**document, "format": FORMAT}, separators=(",", ":"), sort_keys=True)
    replace_file(Host(), str(path), text.encode() + b"\n")

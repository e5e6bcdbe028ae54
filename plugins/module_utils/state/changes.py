"""Every write to a node goes through here, so that check mode and --diff are honest."""

import contextlib
import glob
import os
import tempfile
from typing import List, Optional, Sequence

from ..common import Json, TuningError
from ..host import selinux
from ..host.tree import Host
from . import labels


def _shown(data: Optional[bytes]) -> str:
    if data and b"\0" in data:
        return f"({len(data)} bytes)\n"
    return (data or b"").decode(errors="replace")


class Changes:
    def __init__(self, host: Host, dry_run: bool = False) -> None:
        self.host = host
        self.dry_run = dry_run
        # In the form of Ansible's diff.
        self.log: List[Json] = []

    def note(self, subject: str, before: str, after: str) -> None:
        self.log.append({"before_header": subject, "after_header": subject, "before": before, "after": after})

    def write_file(self, path: str, data: bytes) -> bool:
        before = self.host.read_bytes(path)
        if before == data:
            return False
        self.note(path, _shown(before), _shown(data))
        self.write_quietly(path, data)
        return True

    def write_quietly(self, path: str, data: bytes) -> None:
        """Past the log. One process at a time changes a node, so an unfinished copy is from one that was killed."""
        if not self.dry_run:
            for unfinished in glob.glob(glob.escape(_temporary_prefix(self.host, path)) + "*"):
                os.unlink(unfinished)
            replace_file(self.host, path, data)

    def remove_file(self, path: str) -> bool:
        if not self.host.exists(path):
            return False
        self.note(path, _shown(self.host.read_bytes(path)), "")
        if not self.dry_run:
            os.unlink(self.host.path(path))
        return True

    def write_knob(self, path: str, before: str, value: str) -> None:
        if not self.dry_run:
            self.host.write_knob(path, value)
        self.note(path, before + "\n", value + "\n")

    def run(self, argv: Sequence[str], is_patient: bool = False) -> None:
        self.note("command", "", " ".join(argv) + "\n")
        if not self.dry_run:
            self.host.run_checked(argv, is_patient=is_patient)


def _temporary_prefix(host: Host, path: str) -> str:
    directory, name = os.path.split(os.path.realpath(host.path(path)))
    return os.path.join(directory, f".node-tuning-{name[:100]}~")


def _make_directory(host: Host, real: str, path: str) -> None:
    if not os.path.isdir(real):
        _make_directory(host, os.path.dirname(real), os.path.dirname(path))
        os.makedirs(real, exist_ok=True)
        labels.label(host, path)


def replace_file(host: Host, path: str, data: bytes) -> None:
    """After a power cut the file is whole, old or new. It keeps its mode and, unless we have one for it, its label."""
    target = os.path.realpath(host.path(path))
    directory, temporary = os.path.dirname(target), ""
    try:
        _make_directory(host, directory, os.path.dirname(path))
        descriptor, temporary = tempfile.mkstemp(dir=directory, prefix=os.path.basename(_temporary_prefix(host, path)))
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(data)
            stream.flush()
            _copy_attributes(target, descriptor)
            labels.label(host, path, copy=os.path.relpath(temporary, os.path.realpath(host.root)))
            os.fsync(descriptor)
        os.replace(temporary, target)
        _sync_directory(directory)
    except OSError as error:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
        raise TuningError(f"cannot write {path}: {error.strerror}") from None


def _copy_attributes(target: str, descriptor: int) -> None:
    """A new file takes its directory's label, as SELinux gives it."""
    if not os.path.exists(target):
        os.fchmod(descriptor, 0o644)
        return
    os.fchmod(descriptor, os.stat(target).st_mode & 0o7777)
    if selinux.ATTRIBUTE in os.listxattr(target):
        label = os.getxattr(target, selinux.ATTRIBUTE)
        # The EFI partition shows one label for all its files, and refuses to set any.
        if os.getxattr(descriptor, selinux.ATTRIBUTE) != label:
            os.setxattr(descriptor, selinux.ATTRIBUTE, label)


def _sync_directory(directory: str) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

"""What one area has changed since boot, and the first value of each thing.

An area claims all that it wants on every pass. Whatever it claimed before, and no longer does,
goes back to its first value, so a setting that leaves the policy leaves the node.
"""

import contextlib
from typing import Dict, Optional, Set

from ..common import RUN, Json, TuningError
from ..host import tasks
from ..host.kernel import selected
from ..state import store
from ..state.changes import Changes, replace_file
from ..values import cpulist

HEADER = "# Written by node-tuning at each boot. Change the policy, not this file.\n"


class KnobRefused(TuningError):
    def __init__(self, path: str, value: str, cause: OSError) -> None:
        super().__init__(f"the kernel refused {value} for {path}: {cause.strerror}")
        self.errno = cause.errno


class Claims:
    def __init__(self, changes: Changes, area: str) -> None:
        self.changes = changes
        self.host = changes.host
        self._path = f"{RUN}/claims/{area}.json"
        nothing: Json = {"files": [], "knobs": {}, "threads": {}}
        self._first = store.load(self.host, self._path, *nothing) or nothing
        self._claimed: Set[str] = set()
        self._saved = store.encode(self._first)
        self.changed_files: Set[str] = set(self._first.pop("postponed", []))

    def set_files(self, files: Dict[str, str]) -> None:
        """Make these the area's only files under /run."""
        for path, text in files.items():
            if self.changes.write_file(path, text.encode()):
                self.changed_files.add(path)
        for path in set(self._first["files"]) - set(files):
            if self.changes.remove_file(path):
                self.changed_files.add(path)
        self._first["files"] = sorted(files)
        self.save()

    def postpone_changed_files(self) -> None:
        """They did not take effect, and the next pass would otherwise find nothing to do."""
        self._first["postponed"] = sorted(self.changed_files)
        self.save()

    def keep(self, key: str) -> None:
        """Leave a knob or a thread as it is now, and still owned."""
        self._claimed.add(key)

    def set_knob(self, path: str, value: str, current: Optional[str] = None) -> None:
        """current is for a file that does not read back in the form it takes. A missing file is left to verify."""
        self.keep(path)
        if current is None:
            current = selected(self.host.read(path))
        if current is None or current == value:
            return
        self._first["knobs"].setdefault(path, current)
        try:
            self.changes.write_knob(path, current, value)
        except OSError as error:
            raise KnobRefused(path, value, error) from None

    def pin_kernel_thread(self, thread: tasks.Thread, cpus: Set[int]) -> None:
        self._first["threads"].setdefault(str(thread.id), {"name": thread.name, "cpus": cpulist.render(thread.cpus)})
        self.keep(str(thread.id))
        self._move(thread, cpus)

    def release_unclaimed(self) -> None:
        for path in sorted(set(self._first["knobs"]) - self._claimed):
            first = self._first["knobs"].pop(path)
            # The interrupt or the CPU may be gone, and its setting with it.
            with contextlib.suppress(OSError):
                self.changes.write_knob(path, selected(self.host.read(path)) or "", first)
        for number in sorted(set(self._first["threads"]) - self._claimed):
            first, thread = self._first["threads"].pop(number), tasks.read_thread(self.host, f"/proc/{number}")
            if thread and thread.is_kernel and thread.name == first["name"]:
                self._move(thread, cpulist.parse(first["cpus"]))

    def save(self) -> None:
        data = store.encode(self._first)
        if data != self._saved and not self.changes.dry_run:
            replace_file(self.host, self._path, data)
            self._saved = data

    def _move(self, thread: tasks.Thread, cpus: Set[int]) -> None:
        self.changes.note(f"kernel thread {thread}", cpulist.render(thread.cpus) + "\n", cpulist.render(cpus) + "\n")
        if not self.changes.dry_run:
            with contextlib.suppress(ProcessLookupError):
                self.host.set_affinity(thread.id, cpus)

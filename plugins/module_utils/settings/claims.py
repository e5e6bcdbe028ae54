"""One area's changes to the running kernel, each of which can be undone.

An area claims all that it wants on every pass. Whatever it claimed before, and no longer does, goes back to its
original value, so a setting that leaves the policy leaves the node. The record is written before each change and
cleared after each undo, so a pass that is killed anywhere can be run again.

Where a job's preset covers a file, an area reads and writes the value that returns after the job.
"""

import contextlib
from typing import Dict, Iterable, Mapping, Optional, Sequence, Set, Tuple

from ..common import TuningError
from ..host import tasks
from ..state import originals, presets
from ..state.changes import Changes
from ..state.documents import encode
from ..values import cpulist
from . import job_layer, meaning

HEADER = "# Written by node-tuning at each boot. Change the policy, not this file.\n"


class KnobRefused(TuningError):
    def __init__(self, path: str, value: str, cause: OSError) -> None:
        super().__init__(f"the kernel refused {value} for {path}: {cause.strerror}")
        self.errno = cause.errno


class Claims:
    def __init__(self, changes: Changes, area: str) -> None:
        self.changes, self.host, self._area = changes, changes.host, area
        self._document = originals.of_area(area)
        self._record = self._document.load(self.host) or originals.Originals(files=[], knobs={}, threads={})
        self._saved = encode(self._record)
        self._claimed: Set[str] = set()
        self._others: Optional[Dict[str, str]] = None
        self._parsed_layer: Tuple[Optional[bytes], Optional[presets.Layer]] = (None, None)
        self.changed_files: Set[str] = set(self._record.get("postponed", []))
        if self.changed_files:
            changes.note(area, "left unfinished\n", "finished\n")

    def set_files(self, files: Dict[str, str]) -> None:
        """Make these the area's only files under /run."""
        leaving = {path for path in self._record["files"] if path not in files and self.host.exists(path)}
        differing = {path for path, text in files.items() if self.host.read_bytes(path) != text.encode()}
        self.changed_files |= leaving | differing
        self._record["files"] = sorted({*files, *leaving})
        if self.changed_files:
            self._record["postponed"] = sorted(self.changed_files)
        self._save()
        for path in sorted(differing):
            self.changes.write_file(path, files[path].encode())
        for path in sorted(leaving):
            self.changes.remove_file(path)
        self._record["files"] = sorted(files)

    def read(self, path: str) -> Optional[str]:
        layer = self._layer()
        return layer["below"][path] if layer and path in layer["below"] else job_layer.in_kernel(self.host, path)

    def keep(self, key: str) -> None:
        """Leave a knob or a thread as it is now, and still owned."""
        self._claimed.add(key)

    def original(self, path: str) -> Optional[str]:
        """What the knob held before any tuning."""
        recorded = self._record["knobs"].get(path, self._held_by_others().get(path))
        return self.read(path) if recorded is None else recorded

    def remember(self, paths: Iterable[str]) -> None:
        """Record these originals now, ahead of writes that may change them on the side."""
        for path in paths:
            original = self.original(path)
            if original is not None:
                self._record["knobs"][path] = original
        self._save()

    def keep_bystanders(self, paths: Sequence[str]) -> None:
        """Keep their originals on record. One that an earlier pass had set itself goes back to that now."""
        for path in sorted(set(paths).intersection(self._record["knobs"]) - set(self._record.pop("bystanders", []))):
            if self.read(path) != self._record["knobs"][path]:
                self._restore(path, self._record["knobs"][path])
        self._claimed.update(paths)
        if paths:
            self._record["bystanders"] = sorted(paths)

    def forget(self, paths: Iterable[str]) -> None:
        """For files that are no longer those whose originals were recorded."""
        for path in paths:
            self._record["knobs"].pop(path, None)

    def set_knob(self, path: str, value: str, current: Optional[str] = None) -> None:
        self.set_knobs({path: value}, None if current is None else {path: current})

    def set_knobs(self, wanted: Mapping[str, str], current: Optional[Mapping[str, str]] = None) -> None:
        """current is for files that do not read back in the form that they take. A missing file is left to verify."""
        self._claimed.update(wanted)
        found = {path: current[path] if current and path in current else self.read(path) for path in wanted}
        differing = {path: now for path, now in found.items() if now is not None and now != wanted[path]}
        own, others = self._record["knobs"], self._held_by_others()
        new = {path: others.get(path, differing.get(path)) for path in wanted if path not in own}
        for path, original in new.items():
            if original is not None:
                own[path] = original
                if path not in differing:
                    # Or the area that set it would undo it.
                    self.changes.note(path, "set by another area\n", f"set by {self._area}\n")
        if any(original is not None for original in new.values()):
            self._save()
        for path, now in differing.items():
            try:
                self._write(path, now, wanted[path])
            except OSError as error:
                raise KnobRefused(path, wanted[path], error) from None

    def pin_kernel_thread(self, thread: tasks.Thread, cpus: Set[int]) -> None:
        self._record["threads"].setdefault(str(thread.id), {"name": thread.name, "cpus": cpulist.render(thread.cpus)})
        self._save()
        self.keep(str(thread.id))
        self._move(thread, cpus)

    def release_unclaimed(self) -> None:
        """Restore what this pass has not claimed."""
        restored = {}
        for path in sorted(set(self._record["knobs"]) - self._claimed):
            original = self._record["knobs"].pop(path)
            if path in self._held_by_others():
                self.changes.note(path, f"set by {self._area}\n", "set by another area\n")
                continue
            restored[path] = original
            if self.read(path) == original:
                # Even a write of 0 to vm.dirty_background_ratio would clear vm.dirty_background_bytes.
                self.changes.note(path, f"set by {self._area}\n", "as it was\n")
                continue
            self._restore(path, original)
        # One may have been in another's way, as the governor is in the energy preference's, or have changed it.
        for path, original in restored.items() if len(restored) > 1 and not self.changes.dry_run else []:
            now = self.read(path)
            if now is not None and not meaning.same(original, now, path):
                self._restore(path, original)
        for number in sorted(set(self._record["threads"]) - self._claimed):
            before, thread = self._record["threads"].pop(number), tasks.read_thread(self.host, f"/proc/{number}")
            if thread and thread.is_kernel and thread.name == before["name"]:
                self._move(thread, cpulist.parse(before["cpus"]))
        self._save()

    def finish(self) -> None:
        """The pass has put all its files into effect."""
        self._record.pop("postponed", None)
        self.release_unclaimed()

    def _restore(self, path: str, original: str) -> None:
        # The interrupt, the disk or the CPU may be gone, and its setting with it.
        with contextlib.suppress(OSError):
            self._write(path, self.read(path) or "", original)

    def _write(self, path: str, before: str, value: str) -> None:
        layer = self._layer()
        if layer and path in layer["below"]:
            job_layer.write_below(self.changes, layer, path, value)
        else:
            self.changes.write_knob(path, before, value)

    def _layer(self) -> Optional[presets.Layer]:
        """Another area may have changed it, and parsing it for each of a thousand files would take seconds."""
        data = self.host.read_bytes(presets.LAYER.path)
        if data != self._parsed_layer[0]:
            self._parsed_layer = data, presets.LAYER.peek(self.host)
        return self._parsed_layer[1]

    def _held_by_others(self) -> Dict[str, str]:
        if self._others is None:
            self._others = originals.held_by_others(self.host, self._area)
        return self._others

    def _save(self) -> None:
        """The record itself is no change to the node."""
        data = encode(self._record)
        if data != self._saved:
            self.changes.write_quietly(self._document.path, data)
            self._saved = data

    def _move(self, thread: tasks.Thread, cpus: Set[int]) -> None:
        self.changes.note(f"kernel thread {thread}", cpulist.render(thread.cpus) + "\n", cpulist.render(cpus) + "\n")
        if not self.changes.dry_run:
            with contextlib.suppress(ProcessLookupError):
                self.host.set_affinity(thread.id, cpus)

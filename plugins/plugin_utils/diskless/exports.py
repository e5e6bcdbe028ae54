"""The controller's record of what each diskless node is to boot with. Nodes that boot alike form a class."""

import re
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import cast

from ...module_utils.common import Json, TuningError
from ...module_utils.host import hardware
from ...module_utils.state.changes import Changes
from ...module_utils.state.generation import Generation, early_files, kernel_arguments
from ...module_utils.values import digests
from .. import documents
from . import forms

_CLASS_PREFIX = "node-tuning-"


def _digest(*parts: object) -> str:
    return digests.of(parts)[:10]


def _class_of(generation: Generation) -> str | None:
    arguments, files = kernel_arguments(generation["sections"]), early_files(generation["sections"])
    contents = {path: data.hex() for path, data in files.items()}
    return _CLASS_PREFIX + _digest(arguments, contents) if arguments or files else None


class Exports:
    def __init__(self, report_dir: str) -> None:
        self.directory = Path(report_dir, "boot").expanduser().absolute()
        self._nodes, self._generations = self.directory / "nodes", self.directory / "generations"

    def record(self, host: str, generation: Generation) -> None:
        """One generation stands for all nodes of the same hardware, since it may hold megabytes of microcode."""
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", host):
            raise TuningError(f"'{host}' is no name for a provisioner; use letters, digits and _ . - in the inventory")
        if generation["sections"].get("virtual_numa", {}).get("at_boot", {}).get("estimate"):
            raise TuningError("the capture has no SRAT, so its tables cannot be made; export from a running node")
        fingerprint = generation["physical"]["fingerprint"]
        gib = hardware.ram_gib(fingerprint)
        name = _digest(generation["id"], _class_of(generation), fingerprint["present_cpus"], fingerprint["dmi"], gib)
        sections = {area: section for area, section in generation["sections"].items() if area != "bios"}
        # Another run that publishes between the two would remove the generation as unused.
        with documents.exclusive(self.directory):
            documents.write(documents.path_for(str(self._generations), name), {**generation, "sections": sections})
            path = documents.path_for(str(self._nodes), host)
            earlier = sorted(self._classes_so_far(path) - {_class_of(generation)})
            documents.write(path, {"host": host, "generation": name, "earlier_classes": earlier})

    def _classes_so_far(self, path: Path) -> set[str]:
        """The provisioner may still have the node in any of them. A damaged record is simply replaced."""
        with suppress(TuningError):
            node = documents.read(path, {"generation": str})
            classes = {*node.get("earlier_classes", []), _class_of(self._generation(node["generation"]))}
            return set(filter(None, classes))
        return set()

    def _members(self) -> dict[str, list[str]]:
        """By generation."""
        members: dict[str, list[str]] = {}
        for path in sorted(self._nodes.glob("*.json")):
            node = _read(path, {"host": str, "generation": str})
            members.setdefault(node["generation"], []).append(node["host"])
        return members

    def _earlier_classes(self, hosts: list[str]) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for host in hosts:
            for name in _read(documents.path_for(str(self._nodes), host), {}).get("earlier_classes", []):
                members.setdefault(name, []).append(host)
        return members

    def _generation(self, name: str) -> Generation:
        path = documents.path_for(str(self._generations), name)
        return cast(Generation, _read(path, {"id": str, "physical": dict, "sections": dict}))

    def generations(self) -> list[Generation]:
        return [self._generation(name) for name in sorted(self._members())]

    def publish(self, changes: Changes) -> list[Json]:
        """Write each class in every form, and remove those that no node is in."""
        with nullcontext() if changes.dry_run else documents.exclusive(self.directory):
            return self._publish(changes)

    def _publish(self, changes: Changes) -> list[Json]:
        members = self._members()
        classes: dict[str, forms.BootClass] = {}
        for name, hosts in members.items():
            generation = self._generation(name)
            sections, class_name = generation["sections"], _class_of(generation)
            if class_name:
                empty = forms.BootClass(class_name, kernel_arguments(sections), early_files(sections), [], {})
                classes.setdefault(class_name, empty).members.extend(hosts)
        for boot_class in classes.values():
            boot_class.members.sort()
            boot_class.earlier.update(self._earlier_classes(boot_class.members))
            for file_name, content in forms.files(boot_class).items():
                changes.write_file(str(self.directory / boot_class.name / file_name), content)
        if not changes.dry_run:
            for path in self.directory.glob(f"{_CLASS_PREFIX}*"):
                if path.name not in classes and re.fullmatch(f"{_CLASS_PREFIX}[0-9a-f]{{10}}", path.name):
                    shutil.rmtree(path)
            for path in self._generations.glob("*.json"):
                if path.stem not in members:
                    path.unlink()
        return [
            {"name": each.name, "members": each.members, "arguments": each.arguments, "has_initrd": bool(each.files)}
            for each in sorted(classes.values(), key=lambda each: each.members)
        ]


def _read(path: Path, parts: dict[str, type]) -> Json:
    try:
        return documents.read(path, parts)
    except TuningError as error:
        raise TuningError(f"{path} cannot be used, since {error}") from None

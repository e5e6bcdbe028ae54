"""systemd-boot with Type 1 entries.

A generation's entry is a file beside the site's, and names the site's kernel and initrds. An entry has no conditions,
so a trial starts a second file, which has the trial's arguments and is never the default.
"""

import re
from typing import Dict, List, Optional, Sequence

from ...common import Json, TuningError
from ...host import boot_partitions, kernel_files, loader_variables
from ...host.tree import Host
from ...state import store
from ...state.changes import Changes
from ...state.generation import BASE
from ...state.trial import TRIAL_ARGUMENTS
from ...values import cmdline, sizes
from . import cmdline_seed, load_options, sdboot_default, sdboot_menu
from .bls import INSTALL_HOOK
from .loader import Entry, Loader, differences
from .sdboot_menu import Item, entry_id, generation_of

# Earlier ones sort their menu otherwise, and could take a staged entry for the default.
_OLDEST = 252
# For a few entries, and an early initrd with a CPU's microcode.
_ROOM_KIB = 4096
_TRIAL = "on trial"
_ONE_SHOT = "LoaderEntryOneShot"
_WAITS_FOR_A_KEY = ("menu-force", str(2**32 - 1))


class SystemdBoot(Loader):
    name = "systemd-boot"
    hooks = (INSTALL_HOOK,)

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._found: Optional[boot_partitions.Partitions] = None

    def is_present(self) -> bool:
        return loader_variables.is_systemd_boot(self.host)

    @property
    def _partitions(self) -> boot_partitions.Partitions:
        self._found = self._found or boot_partitions.find(self.host)
        return self._found

    @property
    def _mount_points(self) -> List[str]:
        return sorted({mount.path for mount in self._partitions})

    @property
    def initrd_directory(self) -> str:
        """An entry can name only the files of its own partition."""
        return self._partitions.boot.path

    @property
    def _entry_directory(self) -> str:
        return f"{self.initrd_directory}/loader/entries"

    def _our_files(self) -> List[str]:
        return [name for name in self.host.names(self._entry_directory) if generation_of(name)]

    def _variable(self, name: str) -> Optional[str]:
        return (loader_variables.text(self.host, name) or "").lower() or None

    def _configured(self, key: str) -> Optional[str]:
        return dict(sdboot_menu.read_fields(self.host, f"{self._partitions.esp.path}/loader/loader.conf")).get(key)

    def _menu(self) -> List[Item]:
        return sdboot_menu.entry_files(self.host, self._mount_points)

    def _site_menu(self) -> List[Item]:
        return [item for item in self._menu() if not generation_of(item.id)]

    def _site_patterns(self) -> List[Optional[str]]:
        return sdboot_default.patterns(sdboot_default.of_the_site(self.host), self._configured("default"))

    def _site_default(self) -> Item:
        """A unified image's place in the menu is inside it. This boot's menu shows whether an entry comes before it."""
        files, images = self._site_menu(), sdboot_menu.unified_images(self.host, self._mount_points)
        allowed = sdboot_menu.matching([*files, *images], self._site_patterns())
        if not allowed:
            raise TuningError(f"{self._entry_directory} has no entry with a kernel, or only root can read it")
        listed = [name.lower() for name in loader_variables.texts(self.host, "LoaderEntries")]
        good = {item.id for item in allowed if item in files and item.has_tries_left}
        overtaken = next((listed[place:] for place, name in enumerate(listed) if name in good), [])
        return next((item for item in allowed if item in images and item.id not in overtaken), allowed[0])

    def _model(self, release: Optional[str] = None) -> Item:
        """The site's entry that is copied: its default, or the one for a kernel."""
        item = self._site_default()
        if release and item.release != release:
            others = [each for each in self._site_menu() if each.release == release]
            whole = [each for each in others if each.values("initrd") or not item.values("initrd")]
            if not whole:
                raise TuningError(
                    f"{self._entry_directory} has no entry with kernel {release} and its initramfs; run "
                    f"'kernel-install add {release} {kernel_files.image(self.host, release) or 'IMAGE'}'"
                )
            item = whole[0]
        fault = self._copy_fault(item)
        if fault:
            raise TuningError(f"systemd-boot's entry {item.path} {fault}")
        return item

    def _copy_fault(self, item: Item) -> Optional[str]:
        kernel, initrds = item.value("linux"), item.values("initrd")
        keys = set(map(cmdline.key_of, item.arguments))
        missing = [name for name in initrds if not self.host.exists(item.file(name))]
        if not kernel or (kernel.lower().endswith(".efi") and not initrds):
            return (
                "is a unified kernel image or another EFI program, which cannot be copied with other arguments; "
                "make an entry with 'linux' and 'initrd' lines the default (layout=bls in /etc/kernel/install.conf)"
            )
        if item.partition != self.initrd_directory:
            return f"is not on the XBOOTLDR partition, {self.initrd_directory}; run 'kernel-install add' for its kernel"
        if missing:
            return f"names {item.file(missing[0])}, which is missing; run 'kernel-install add' for its kernel"
        if "initrd" in keys and not initrds:
            return "has initrd= among its options, which an early initrd would displace; use an 'initrd' line"
        if store.SELECTOR in keys:
            return f"has taken over a tuned boot's arguments; take them out of it, and out of {cmdline_seed.PATH}"
        return None

    def _require_the_live_menu(self, default: Item) -> None:
        """The firmware may lack a driver for a partition that we can read, or read one that is not mounted."""
        menu = [*self._menu(), *sdboot_menu.unified_images(self.host, self._mount_points)]
        # A profile of a unified image follows an @.
        selected = (self._variable("LoaderEntrySelected") or "").partition(".efi@")
        started = selected[0] + selected[1].rstrip("@")
        if not generation_of(started) and started not in [item.id for item in menu]:
            raise TuningError(
                f"systemd-boot started '{started}', which is no entry in {' or '.join(self._mount_points)}; mount "
                "the partition that has it at /boot, or reboot if its kernel was removed"
            )
        listed = {name.lower() for name in loader_variables.texts(self.host, "LoaderEntries")}
        if not any(item.id in listed for item in menu if item.partition == default.partition):
            raise TuningError(
                f"systemd-boot's menu had no entry of {self._entry_directory} in this boot, so it may be unable to "
                "read that partition; reboot the node if they are all new"
            )

    def _require_writable(self) -> None:
        options = {mount.path: mount.options for mount in (*self.host.mounts(), self._partitions.boot)}
        for path in (loader_variables.DIRECTORY, self.initrd_directory):
            if "ro" in options.get(path, []):
                raise TuningError(f"{path} is mounted read-only, so no entry can be added or chosen; mount it writable")
        if self.host.is_capture:
            return
        if not self.host.which("bootctl"):
            raise TuningError("the node boots with systemd-boot, and bootctl is not installed; install its package")
        # A node that has entries must be able to roll back, which needs no room.
        free_kib = kernel_files.free_in(self.host, self.initrd_directory) >> 10
        if free_kib < _ROOM_KIB and not self._our_files():
            raise TuningError(
                f"{self.initrd_directory} has {sizes.describe(free_kib)} free, and boot entries need "
                f"{sizes.describe(_ROOM_KIB)}; remove an old kernel"
            )

    def _require_staging_to_be_safe(self, default: Item, names: Sequence[str]) -> None:
        """Ours come last, except after an entry that boot counting has given up."""
        if not default.has_tries_left:
            raise TuningError(
                f"systemd-boot's default entry, {default.path}, has used up its boot attempts, so it is no fallback; "
                "choose another, or run '/usr/lib/systemd/systemd-bless-boot good' if the node runs it"
            )
        ours = [default._replace(id=name) for name in names]
        images = sdboot_menu.unified_images(self.host, self._mount_points)
        if sdboot_menu.matching([*self._site_menu(), *images, *ours], self._site_patterns())[0] in ours:
            raise TuningError(
                "systemd-boot's default is a pattern that matches none of the site's entries and would match a tuned "
                "one; correct it in loader.conf, or with 'bootctl set-default'"
            )

    def site_entry(self) -> Json:
        version = re.search("[0-9]+", self._variable("LoaderInfo") or "")
        if version and int(version.group()) < _OLDEST:
            raise TuningError(f"the node boots with systemd-boot {version.group()}, and {_OLDEST} or later is needed")
        item = self._model()
        self._require_the_live_menu(item)
        self._require_writable()
        self._require_staging_to_be_safe(item, [entry_id(BASE)])
        return {"site_args": item.arguments, "kernel_release": item.release}

    def site_kernel(self) -> Optional[str]:
        return self._site_default().release

    def site_arguments(self, release: str) -> List[str]:
        return self._model(release).arguments

    def _our_item(self, generation: str, is_trial: bool = False) -> Optional[Item]:
        return next((item for item in self._menu() if item.id == entry_id(generation, is_trial)), None)

    def kernel_of(self, generation: str) -> Optional[str]:
        return (self._our_item(generation) or self._site_default()).release

    def drift(self, entry: Entry) -> List[str]:
        ours = self._our_item(entry.generation)
        if not ours:
            return ["the entry is missing"]
        fresh = ours._replace(fields=sdboot_menu.parse(self._files_of(entry, is_dry_run=False)[ours.id]))
        has, wants = ([item.value("linux"), *item.arguments, *item.values("initrd")] for item in (ours, fresh))
        return differences(has, wants)

    def next_boot_doubt(self) -> Optional[str]:
        return load_options.next_boot_problem(self.host)

    def one_shot_problem(self) -> Optional[str]:
        if (self._variable("LoaderConfigTimeout") or self._configured("timeout")) in _WAITS_FOR_A_KEY:
            return "systemd-boot's timeout is menu-force, so every boot waits for a key"
        return None

    def default(self) -> str:
        patterns = sdboot_default.patterns(sdboot_default.current(self.host), self._configured("default"))
        images = sdboot_menu.unified_images(self.host, self._mount_points)
        chosen = sdboot_menu.matching([*images, *self._menu()], patterns)
        return (generation_of(chosen[0].id) if chosen else None) or BASE

    def armed(self) -> Optional[str]:
        name = self._variable(_ONE_SHOT)
        if not name or generation_of(name):
            return generation_of(name)
        return BASE if not self._our_item(BASE) and name == self._site_default().id else None

    def site_next_entry(self) -> Optional[str]:
        return None if self.armed() else loader_variables.text(self.host, _ONE_SHOT)

    def ignored_trial(self, generation: str) -> Optional[str]:
        name = entry_id(generation, is_trial=True)
        if self._variable("LoaderEntrySelected") == name:
            return None
        if self.armed() == generation:
            return (
                f"{_ONE_SHOT} is still set, and systemd-boot clears it before it starts any entry; "
                "the node may have restarted through kexec"
            )
        listed = loader_variables.texts(self.host, "LoaderEntries")
        if listed and name not in listed and name in self._our_files():
            return f"systemd-boot's menu lacked {self._entry_directory}/{name}; it may have read another disk"
        return None

    def _files_of(self, entry: Entry, is_dry_run: bool) -> Dict[str, bytes]:
        model, name = self._model(entry.kernel), entry.generation
        # systemd-boot gives up on an entry whose initrd is missing. Check mode has not written it.
        has_early = is_dry_run or self.host.exists(f"{self.initrd_directory}/{entry.early_initrd}")
        early = entry.early_initrd if has_early else None
        files = {entry_id(name): sdboot_menu.copy(model, f"tuned ({name})", entry.arguments, early)}
        if entry.trial_arguments or self._variable(_ONE_SHOT) == entry_id(name, is_trial=True):
            arguments = [*entry.arguments, *TRIAL_ARGUMENTS, *entry.trial_arguments]
            files[entry_id(name, is_trial=True)] = sdboot_menu.copy(
                model, f"tuned ({name}), {_TRIAL}", arguments, early
            )
        return files

    def set_entries(self, changes: Changes, entries: List[Entry]) -> None:
        """The default moves between the writing and the removing, so that it always names an entry."""
        files = {name: data for entry in entries for name, data in self._files_of(entry, changes.dry_run).items()}
        if set(files) - set(self._our_files()):
            self._require_staging_to_be_safe(self._site_default(), list(files))
        if files:
            self._seed_later_kernels(changes)
        for name, data in files.items():
            changes.write_file(f"{self._entry_directory}/{name}", data)
        borrowed_for = generation_of(sdboot_default.current(self.host)["default"])
        if borrowed_for in (None, BASE) and entry_id(BASE) in files:
            sdboot_default.take(changes, entry_id(BASE))
        elif borrowed_for == BASE or not files:
            sdboot_default.give_back(changes)
        for name in self._our_files():
            if name not in files:
                changes.remove_file(f"{self._entry_directory}/{name}")

    def _seed_later_kernels(self, changes: Changes) -> None:
        if cmdline_seed.is_needed(self.host):
            item = self._model()
            # kernel-install adds this one by itself.
            added = f"systemd.machine_id={item.id.partition('-')[0]}"
            cmdline_seed.write(changes, [word for word in item.arguments if word != added])

    def set_default(self, changes: Changes, generation: str) -> None:
        if generation == BASE and entry_id(BASE) not in self._our_files():
            sdboot_default.give_back(changes)
        else:
            sdboot_default.take(changes, entry_id(generation))

    def arm(self, changes: Changes, generation: Optional[str]) -> None:
        name = self._trial_entry(changes, generation) if generation else None
        if name != self._variable(_ONE_SHOT):
            changes.run(["bootctl", "set-oneshot", name or ""])

    def _trial_entry(self, changes: Changes, generation: str) -> str:
        name, item = entry_id(generation, is_trial=True), self._our_item(generation)
        if generation == BASE and not item:
            return self._site_default().id
        if not item and not changes.dry_run:
            raise TuningError(f"{self._entry_directory} has no entry for generation {generation}; stage it again")
        if item and not self._our_item(generation, is_trial=True):
            changes.write_file(f"{self._entry_directory}/{name}", sdboot_menu.copy(item, _TRIAL, TRIAL_ARGUMENTS))
        return name

"""GRUB 2 as Debian, Ubuntu and SLES configure it.

Each generation is a copy of the site's default entry, in a section of its own at the end of grub.cfg.
The site's files and the rest of grub.cfg stay as they are, so the untuned entry is the one that has
always booted. When grub-mkconfig next runs, as for a new kernel, HOOK makes the section again.
"""

import re
from typing import Dict, List, Optional, Tuple

from ...common import Json, TuningError
from ...state import store
from ...state.changes import Changes
from ...state.generation import BASE
from ...state.trial import TRIAL_ARGUMENTS
from . import grub_menu
from .grub_menu import MARK_ARMED, MARK_BEGAN, MARK_VARIABLE, TRIAL_VARIABLE, Item, entry_id
from .loader import Entry, Loader

HOOK = "/etc/grub.d/99_node_tuning"
_DEFAULT_VARIABLE = "node_tuning_default"
# Every byte is a character in Latin-1, so the site's part of the file is written back exactly.
ENCODING = "latin-1"
_DEFAULTS = "/etc/default/grub"
_WORDS_AFTER_THE_QUOTE = r"""(?m)^[ \t]*(GRUB_CMDLINE_\w+)=(?:"(?:[^"\\`(]|\\.)*"|'[^']*')[ \t]+[^\s#;]"""
# What a trial and a default add to grubenv, which cannot grow.
_ENVIRONMENT_BYTES, _ENVIRONMENT_ROOM = 1024, len(f"next_entry={entry_id('0' * 10)}\n{_DEFAULT_VARIABLE}={'0' * 10}\n")


def _section_pattern(script: str) -> str:
    return rf"(?ms)^### BEGIN {script} ###\n(.*?)^### END {script} ###$\n?"


def section_lines(site_entries: List[Item], entries: List[Entry]) -> List[str]:
    """The first of site_entries is the site's default."""
    if not entries:
        return []
    lines = [
        f"set {TRIAL_VARIABLE}=",
        'if [ "${boot_once}" = true ]; then',
        f'\tset {TRIAL_VARIABLE}="{" ".join(TRIAL_ARGUMENTS)}"',
    ]
    for entry in entries:
        chosen = '""' if entry.generation == BASE else entry.generation
        lines.append(f'elif [ "${{{_DEFAULT_VARIABLE}}}" = {chosen} ]; then')
        lines.append(f"\tset default={entry_id(entry.generation)}")
    lines.append("fi")
    for entry in entries:
        model = grub_menu.for_kernel(site_entries, entry.kernel) if entry.kernel else site_entries[0]
        lines += grub_menu.copy_entry(model, entry)
    return lines


class Grub2(Loader):
    name = "grub2"
    hooks: Tuple[str, ...] = (HOOK,)

    @property
    def _stem(self) -> str:
        """SLES says grub2 wherever Debian says grub."""
        return "grub2" if self.host.exists("/boot/grub2/grub.cfg") else "grub"

    @property
    def _config_path(self) -> str:
        return f"/boot/{self._stem}/grub.cfg"

    @property
    def _environment_path(self) -> str:
        return self._config_path.replace("grub.cfg", "grubenv")

    def is_present(self) -> bool:
        return self.host.exists(self._config_path)

    def _config(self) -> str:
        data = self.host.read_bytes(self._config_path)
        if data is None:
            raise TuningError(f"only root can read {self._config_path}; run with become")
        return data.decode(ENCODING)

    def _site_config(self) -> str:
        return re.sub(_section_pattern(HOOK), "", self._config())

    def environment(self) -> Dict[str, str]:
        text = (self.host.read_bytes(self._environment_path) or b"").decode(ENCODING)
        # On btrfs, SLES keeps next_entry in a raw block that only its tool can find.
        if "\nenv_block=" in text and not self.host.is_capture:
            text = self.host.run([f"{self._stem}-editenv", self._environment_path, "list"]).text or text
        return dict(re.findall(r"(?m)^(\w+)=(.*)$", text))

    def _default_name(self) -> str:
        header = re.split(r"(?m)^\s*(?:menuentry|blscfg)\s", self._site_config())[0]
        settings = [value for value in re.findall(r'(?m)^\s*set default="(.*)"$', header) if value != "${next_entry}"]
        default: str = settings[-1] if settings else "0"
        return self.environment().get("saved_entry", "0") if default == "${saved_entry}" else default

    def linux_menu(self) -> List[Item]:
        linux = re.search(_section_pattern("/etc/grub.d/10_linux"), self._site_config())
        return grub_menu.parse(linux.group(1).split("\n")) if linux else []

    def _default_path(self) -> List[Item]:
        config, default = self._site_config(), self._default_name()
        # SLES's header has a submenu that exists only while a snapshot is being booted.
        menu = re.sub(_section_pattern("/etc/grub.d/00_header"), "", config)
        path = grub_menu.resolve(grub_menu.parse(menu.split("\n")), default)
        # The hook sees only what 10_linux prints, and must come to the same entry.
        linux_items = self.linux_menu()
        if not linux_items or grub_menu.resolve(linux_items, default) != path:
            raise TuningError(
                f"GRUB's default entry, '{path[-1].title}', does not come from /etc/grub.d/10_linux, or its number "
                "counts other entries; set GRUB_DEFAULT to the id of one of that script's entries"
            )
        return path

    def _variables(self) -> Dict[str, str]:
        assigned = re.findall(r"(?m)^\s*set (\w+)=\"?([^\"\n]*)\"?$", self._site_config())
        return {**self.environment(), **dict(assigned)}

    def _require_sound_files(self) -> None:
        broken = re.search(_WORDS_AFTER_THE_QUOTE, self.host.read(_DEFAULTS) or "")
        if broken:
            raise TuningError(
                f"{_DEFAULTS} is broken: {broken.group(1)} has words after its closing quote, so {self._stem}-mkconfig "
                "would fail for the next kernel; move them inside the quotes"
            )
        theirs = {
            name: text for name, text in self.environment().items() if name not in ("next_entry", _DEFAULT_VARIABLE)
        }
        used = len("# GRUB Environment Block\n") + sum(len(f"{name}={text}\n") for name, text in theirs.items())
        if used + _ENVIRONMENT_ROOM > _ENVIRONMENT_BYTES:
            raise TuningError(f"{self._environment_path} is too full to choose an entry; shorten what it holds")

    def site_entry(self) -> Json:
        self._require_sound_files()
        item = self._default_path()[-1]
        return {
            "site_args": grub_menu.kernel_line(item, self._variables())[1:],
            "kernel_release": grub_menu.release_of(item),
        }

    def site_kernel(self) -> Optional[str]:
        return grub_menu.release_of(self._default_path()[-1])

    def _site_entries(self) -> List[Item]:
        return [self._default_path()[-1], *grub_menu.flattened(self.linux_menu())]

    def site_arguments(self, release: str) -> List[str]:
        return grub_menu.kernel_line(grub_menu.for_kernel(self._site_entries(), release), self._variables())[1:]

    def _our_item(self, generation: str) -> Optional[Item]:
        section = re.search(_section_pattern(HOOK), self._config())
        return grub_menu.named(grub_menu.parse(section.group(1).split("\n")), entry_id(generation)) if section else None

    def kernel_of(self, generation: str) -> Optional[str]:
        return grub_menu.release_of(self._our_item(generation) or self._default_path()[-1])

    def one_shot_problem(self) -> Optional[str]:
        if not re.search(r"(?m)^\s*save_env\b.* next_entry\b", self._site_config()):
            return f"{self._config_path} does not read and clear next_entry"
        holders = [m for m in self.host.mounts() if f"{self._environment_path}/".startswith(m.path.rstrip("/") + "/")]
        if not holders:
            return None
        mount = sorted(holders, key=lambda holder: len(holder.path))[-1]
        has_raw_block = "env_block" in self.environment()
        if mount.source.startswith(("/dev/mapper/", "/dev/dm-", "/dev/md")):
            return f"GRUB cannot write {self._environment_path} on {mount.source} (LVM or RAID)"
        if mount.kind in ("btrfs", "zfs") and not has_raw_block:
            return f"GRUB cannot write {self._environment_path} on {mount.kind}"
        return None

    def default(self) -> str:
        return self.environment().get(_DEFAULT_VARIABLE) or BASE

    def _menu_name(self, generation: str) -> str:
        is_the_sites = generation == BASE and not self._our_item(BASE)
        return ">".join(item.id for item in self._default_path()) if is_the_sites else entry_id(generation)

    def armed(self) -> Optional[str]:
        name = self.environment().get("next_entry", "")
        if name.startswith(entry_id("")):
            return name[len(entry_id("")) :]
        return BASE if name and name == self._menu_name(BASE) else None

    def site_next_entry(self) -> Optional[str]:
        return None if self.armed() else self.environment().get("next_entry") or None

    def set_entries(self, changes: Changes, entries: List[Entry]) -> None:
        config = self._config()
        lines = section_lines(self._site_entries(), entries) if entries else []
        section = "\n".join([f"### BEGIN {HOOK} ###", *lines, f"### END {HOOK} ###\n"]) if lines else ""
        old = re.search(_section_pattern(HOOK), config)
        # grub-mkconfig puts an empty line before each section.
        before, after = (config[: old.start() - 1], config[old.end() :]) if old else (config, "")
        data = (before + ("\n" + section if section else "") + after).encode(ENCODING)
        if data != config.encode(ENCODING):
            self.host.run_checked([f"{self._stem}-script-check"], data)
            changes.write_file(self._config_path, data)
        if not any(entry.trial_arguments for entry in entries):
            self._set_variable(changes, MARK_VARIABLE, None)

    def _set_variable(self, changes: Changes, name: str, value: Optional[str]) -> None:
        if (self.environment().get(name) or None) != value:
            action = ["set", f"{name}={value}"] if value else ["unset", name]
            changes.run([f"{self._stem}-editenv", self._environment_path, *action])

    def set_default(self, changes: Changes, generation: str) -> None:
        self._set_variable(changes, _DEFAULT_VARIABLE, None if generation == BASE else generation)

    def arm(self, changes: Changes, generation: Optional[str]) -> None:
        # On btrfs, GRUB can write only the raw block, where the tool does not put the mark.
        can_mark = not self.one_shot_problem() and "env_block" not in self.environment()
        is_marked = generation and can_mark and self._leaves_mark(generation)
        self._set_variable(changes, MARK_VARIABLE, MARK_ARMED if is_marked else None)
        self._set_variable(changes, "next_entry", self._menu_name(generation) if generation else None)

    def _leaves_mark(self, generation: str) -> bool:
        item = self._our_item(generation)
        return item is not None and any(grub_menu.SAVE_MARK in line for line in item.body)

    def ignored_trial(self, generation: str) -> Optional[str]:
        mark = self.environment().get(MARK_VARIABLE)
        # Where GRUB cannot write, it leaves the same traces whether it started the entry or not.
        if mark == MARK_BEGAN or store.booted_id(self.host) == generation or self.one_shot_problem():
            return None
        if self.armed() == generation:
            return (
                f"next_entry is still set in {self._environment_path}, so the boot did not read that file; "
                "the firmware may have started another boot loader, or the node restarted through kexec"
            )
        if mark == MARK_ARMED and not self._our_item(generation):
            return f"{self._config_path} has lost the entry {entry_id(generation)}"
        if mark == MARK_ARMED and self._leaves_mark(generation):
            return (
                f"next_entry was cleared, but the entry {entry_id(generation)} never started; "
                f"GRUB may read another menu than {self._config_path}, or someone chose another entry"
            )
        return None

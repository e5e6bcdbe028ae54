"""GRUB 2 as Debian, Ubuntu and SLES configure it, and EL with GRUB_ENABLE_BLSCFG=false.

Each generation is a copy of the site's default entry, in a section of its own at the end of grub.cfg.
The site's files and the rest of grub.cfg stay as they are, so the untuned entry is the one that has
always booted. When grub-mkconfig next runs, as for a new kernel, HOOK makes the section again.
"""

import posixpath
import re
from typing import Dict, List, Optional, Tuple

from ...common import Json, TuningError
from ...host.tree import Host
from ...state import store
from ...state.changes import Changes
from ...state.generation import BASE
from ...state.trial import TRIAL_ARGUMENTS
from . import grub_menu, grub_path, grub_script, grubenv, volumes
from .grub_menu import MARK_ARMED, MARK_BEGAN, MARK_VARIABLE, TRIAL_VARIABLE, Item, entry_id
from .loader import Entry, Loader, differences

HOOK = "/etc/grub.d/99_node_tuning"
_DEFAULT_VARIABLE = "node_tuning_default"
# Every byte is a character in Latin-1, so the site's part of the file is written back exactly.
ENCODING = "latin-1"
_DEFAULTS = "/etc/default/grub"
_WORDS_AFTER_THE_QUOTE = r"""(?m)^[ \t]*(GRUB_CMDLINE_\w+)=(?:"(?:[^"\\`(]|\\.)*"|'[^']*')[ \t]+[^\s#;]"""
# What a trial and a default add to grubenv.
_CHOICES = {"next_entry": entry_id("0" * 10), _DEFAULT_VARIABLE: "0" * 10}
_WITH_MARK = {**_CHOICES, MARK_VARIABLE: MARK_ARMED}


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

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._path = grub_path.find(host)
        self._config_path = self._path.menu
        # SLES and EL say grub2 wherever Debian says grub.
        is_grub2 = host.exists("/boot/grub2") and not self._config_path.startswith("/boot/grub/")
        self._stem = "grub2" if is_grub2 else "grub"

    @property
    def _environment_path(self) -> str:
        """GRUB saves to the file in its prefix, but EL's menu loads the one beside itself if there is one."""
        beside, saved = f"{posixpath.dirname(self._config_path)}/grubenv", f"{self._path.prefix}/grubenv"
        is_other = beside != saved and self.host.exists(beside)
        return beside if is_other and "{config_directory}/grubenv" in self._config() else saved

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
        return grubenv.read(self.host, self._environment_path, f"{self._stem}-editenv")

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
        variables = self.environment()
        # grub-mkconfig may be making the first one.
        config = self._site_config() if self.is_present() else ""
        for name, value in re.findall(r"(?m)^\s*set (\w+)=(.*)$", config):
            variables[name] = [*grub_script.words(value, variables), ""][0]
        return variables

    def _require_live_files(self) -> None:
        doubt = None if self._path.has_booted else self._path.doubt
        problem = doubt or grubenv.read_problem(self.host, self._environment_path)
        if problem:
            raise TuningError(problem)

    def _require_sound_files(self) -> None:
        self._require_live_files()
        broken = re.search(_WORDS_AFTER_THE_QUOTE, self.host.read(_DEFAULTS) or "")
        if broken:
            raise TuningError(
                f"{_DEFAULTS} is broken: {broken.group(1)} has words after its closing quote, so {self._stem}-mkconfig "
                "would fail for the next kernel; move them inside the quotes"
            )
        # A tuned node must be able to go back, so there a trial does without the mark if need be.
        wanted = _WITH_MARK if store.booted_id(self.host) == BASE else _CHOICES
        if self._has_raw_block():
            wanted = {_DEFAULT_VARIABLE: _CHOICES[_DEFAULT_VARIABLE], "env_block": "512+1"}
        lacking = -grubenv.spare_bytes(self.host, self._environment_path, wanted)
        if lacking > 0:
            raise TuningError(
                f"{self._environment_path} is too full to choose an entry; shorten what it holds by {lacking} bytes"
            )

    def _has_raw_block(self) -> bool:
        """SLES's tool makes one on btrfs when next_entry is first set, and its menu is ready to save there."""
        mount = volumes.holder(self.host, self._environment_path)
        is_prepared = re.search(r"(?m)^\s*save_env\b.*env_block.* next_entry\b", self._site_config())
        return bool(is_prepared and mount and mount.kind == "btrfs")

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

    def drift(self, entry: Entry) -> List[str]:
        ours = self._our_item(entry.generation)
        if not ours:
            return ["the entry is missing"]
        fresh, variables = grub_menu.parse(section_lines(self._site_entries(), [entry]))[0], self._variables()
        has, wants = (
            [*grub_menu.kernel_line(item, variables), *grub_menu.initrds(item, variables)] for item in (ours, fresh)
        )
        return differences(has, wants)

    def next_boot_doubt(self) -> Optional[str]:
        return self._path.doubt

    def one_shot_problem(self) -> Optional[str]:
        if not re.search(r"(?m)^\s*save_env\b.* next_entry\b", self._site_config()):
            return f"{self._config_path} does not read and clear next_entry"
        if posixpath.dirname(self._environment_path) != self._path.prefix:
            return f"GRUB reads next_entry from {self._environment_path}, but clears it in {self._path.prefix}"
        return grubenv.write_problem(self.host, self._environment_path, self._has_raw_block())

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
        if generation:
            self._require_live_files()
        is_marked = generation and self._leaves_mark(generation) and self._can_mark()
        self._set_variable(changes, MARK_VARIABLE, MARK_ARMED if is_marked else None)
        self._set_variable(changes, "next_entry", self._menu_name(generation) if generation else None)

    def _can_mark(self) -> bool:
        """On btrfs, GRUB can write only the raw block, where the tool does not put the mark."""
        has_room = grubenv.spare_bytes(self.host, self._environment_path, _WITH_MARK) >= 0
        return has_room and not self.one_shot_problem() and not self._has_raw_block()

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

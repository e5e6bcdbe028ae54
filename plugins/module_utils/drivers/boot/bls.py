"""GRUB 2 with Boot Loader Specification entries, as on EL 8, 9 and 10.

A generation's entry is a copy in grub.cfg here too, and not a file among the site's. grubby and grub2-mkconfig
rewrite the options of every such file, and seed later kernels from the last one; and each kernel that is
installed takes saved_entry for itself. None of that reaches a copy.
"""

import posixpath
import re
from typing import Dict, List, Optional, Tuple

from ...common import TuningError
from ...state.changes import Changes
from ...values import cmdline, versions
from . import cmdline_seed, grub_menu, grub_script
from .grub2 import ENCODING, Grub2
from .grub_menu import Item
from .loader import Entry

INSTALL_HOOK = "/etc/kernel/install.d/99-node-tuning.install"
_ENTRIES = "/boot/loader/entries"
_COMMAND = r"(?m)^\s*blscfg\b.*$"
_VARIABLE = re.compile(r"(?<!\\)\$(\w+)")


def _options(pairs: List[Tuple[str, str]]) -> str:
    return next((value for key, value in pairs if key == "options"), "$default_kernelopts")


def _as_script(options: str, variables: Dict[str, str]) -> str:
    """blscfg pastes a variable's text into the script, so quotes, backslashes and variables in it count.

    A copy has to paste such a text too. Any other means the same as the variable, which stays live.
    """

    def pasted(match: "re.Match[str]") -> str:
        text = variables.get(match.group(1), "")
        is_script = re.search(r"""["'\\$]""", text) and grub_script.has_closed_quotes(text)
        return " ".join(grub_script.commands(text)[:1]) if is_script else match.group()

    return _VARIABLE.sub(pasted, options)


def _item(name: str, pairs: List[Tuple[str, str]], variables: Dict[str, str]) -> Optional[Item]:
    """The menu entry that GRUB makes of a file. Only the first line of each key counts, except for initrd."""
    first = dict(reversed(pairs))
    if "linux" not in first:
        return None
    initrds = [value for key, value in pairs if key == "initrd"]
    directory = posixpath.dirname((initrds or [first["linux"]])[0].partition(" ")[0])
    initrds[:0] = [posixpath.join(directory, early) for early in variables.get("early_initrd", "").split()]
    arguments = _as_script(_options(pairs), variables)
    body = ["load_video", "set gfxpayload=keep", "insmod gzio"]
    if "$kernelopts" in arguments:
        body.append('if [ -z "${kernelopts}" ]; then set kernelopts="${default_kernelopts}"; fi')
    body.append(f"linux {first['linux']} {arguments}")
    body += [f"initrd {' '.join(initrds)}"] if initrds else []
    body += [f"devicetree {first['devicetree']}"] if "devicetree" in first else []
    users = first.get("grub_users", "$grub_users")
    options = ["--unrestricted"] if users.startswith("$") else ["--users", users]
    return Item(first.get("title", name), name, options, [f"\t{line}" for line in body], False)


class Bls(Grub2):
    name = "bls"
    hooks = (*Grub2.hooks, INSTALL_HOOK)

    def is_present(self) -> bool:
        return bool(re.search(_COMMAND, self.host.read(self._config_path) or ""))

    def linux_menu(self) -> List[Item]:
        environment = self.environment()
        if environment.get("blsdir"):
            raise TuningError(f"GRUB reads its entries from {environment['blsdir']}, and only {_ENTRIES} is supported")
        names = [name[: -len(".conf")] for name in self.host.names(_ENTRIES) if name.endswith(".conf")]
        variables = self._variables()
        items = (_item(name, self._keys(name), variables) for name in sorted(names, key=versions.order, reverse=True))
        return [item for item in items if item]

    def _keys(self, name: str) -> List[Tuple[str, str]]:
        text = (self.host.read_bytes(f"{_ENTRIES}/{name}.conf") or b"").decode(ENCODING)
        return re.findall(r"(?m)^(\w+)[ \t]+(.*?)[ \t\r]*$", text)

    def _default_path(self) -> List[Item]:
        entries = self.linux_menu()
        if not entries:
            raise TuningError(f"{_ENTRIES} has no entry")
        before, after = (
            grub_menu.parse(text.split("\n")) for text in re.split(_COMMAND, self._site_config(), maxsplit=1)
        )
        path = grub_menu.resolve([*before, *entries, *after], self._default_name())
        if path[-1] not in entries:
            raise TuningError(f"GRUB's default entry, '{path[-1].title}', is not in {_ENTRIES}; choose one that is")
        return path

    def _variables(self) -> Dict[str, str]:
        """What grub.cfg says of kernelopts is only for when grubenv lacks it."""
        variables = super()._variables()
        spare = variables.get("kernelopts") or variables.get("default_kernelopts", "")
        return {**variables, "kernelopts": self.environment().get("kernelopts") or spare}

    def set_entries(self, changes: Changes, entries: List[Entry]) -> None:
        if entries:
            self._seed_later_kernels(changes)
        super().set_entries(changes, entries)

    def _seed_later_kernels(self, changes: Changes) -> None:
        """It holds only the site's arguments, and grubby keeps it current from then on."""
        options = _options(self._keys(self._default_path()[-1].id))
        if not re.search(r"\$(default_)?kernelopts", options) and cmdline_seed.is_needed(self.host):
            cmdline_seed.write(changes, cmdline.split(_VARIABLE.sub("", options)))

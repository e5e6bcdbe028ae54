"""The variable LoaderEntryDefault, which we borrow while an entry of ours is the default. loader.conf stays."""

from typing import List, Optional

from ...common import RUN
from ...host import loader_variables
from ...host.tree import Host
from ...state.changes import Changes
from ...state.files import SITE_DEFAULT, SiteDefault
from .sdboot_menu import generation_of

_DEFAULT, _LAST_BOOTED = "LoaderEntryDefault", "LoaderEntryLastBooted"
_SAVED = "@saved"


def current(host: Host) -> SiteDefault:
    return {"default": loader_variables.text(host, _DEFAULT), "last_booted": loader_variables.text(host, _LAST_BOOTED)}


def of_the_site(host: Host) -> SiteDefault:
    """Both as they would be without us. Under @saved, choosing our entry in the menu saves it."""
    now = current(host)
    if generation_of(now["default"]):
        return SITE_DEFAULT.peek(host) or {"default": None, "last_booted": None}
    return {**now, "last_booted": None} if generation_of(now["last_booted"]) else now


def patterns(variables: SiteDefault, configured: Optional[str]) -> List[Optional[str]]:
    """What systemd-boot looks for, in turn. configured is the default of loader.conf."""
    choices = (variables["default"], configured)
    return [variables["last_booted"] if (choice or "").lower() == _SAVED else choice for choice in choices]


def take(changes: Changes, entry_id: str) -> None:
    now = current(changes.host)["default"]
    if not generation_of(now):
        SITE_DEFAULT.save(changes, of_the_site(changes.host))
    if now != entry_id:
        changes.run(["bootctl", "set-default", entry_id])


def give_back(changes: Changes) -> None:
    """A default that the site has set in the meantime stays."""
    now, theirs = current(changes.host), of_the_site(changes.host)
    if now["last_booted"] != theirs["last_booted"]:
        _set_last_booted(changes, theirs["last_booted"])
    if now["default"] != theirs["default"]:
        changes.run(["bootctl", "set-default", theirs["default"] or ""])
    SITE_DEFAULT.save(changes, None)


def _set_last_booted(changes: Changes, entry_id: Optional[str]) -> None:
    """systemd-boot deletes it at any boot that @saved does not govern, and bootctl has no command to set it."""
    path, content = loader_variables.path(_LAST_BOOTED), f"{RUN}/{_LAST_BOOTED}"
    if changes.host.exists(path):
        changes.run(["chattr", "-i", path])
        changes.remove_file(path)
    if entry_id:
        changes.write_quietly(content, loader_variables.encode(entry_id))
        # efivarfs takes a variable in one write, and cannot rename.
        changes.run(["dd", f"if={content}", f"of={path}", "bs=4096"])

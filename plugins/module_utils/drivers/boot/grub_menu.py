"""Read the menu of a generated grub.cfg, and copy one of its entries."""

import posixpath
import re
import shlex
from typing import Dict, List, NamedTuple, Optional

from ...common import TuningError
from . import grub_script
from .loader import Entry

TRIAL_VARIABLE = "node_tuning_trial"
# In grubenv during a trial. Both values have one length, so GRUB needs no room to change it.
MARK_VARIABLE, MARK_ARMED, MARK_BEGAN = "node_tuning_mark", "armed", "began"
SAVE_MARK = f"save_env {MARK_VARIABLE}"
_OPENING = re.compile(r"\s*(menuentry|submenu)\s+(.*)\{\s*")
_ONE_LINE_ENTRY = re.compile(r"\s*menuentry\s+(.*?)\s\{\s(.*)\}\s*")
_LINUX = re.compile(r"(\s*(?:'?linux(?:efi|16)?'?|\$linux)\s+)(\S+)(.*)")
_INITRD = re.compile(r"(\s*)('?initrd(?:efi|16)?'?|\$initrd)\s+(.*)")
_TUNED_VARIABLE = re.compile(r"(?<!\\)\$(tuned_params|tuned_initrd)\b")
# These write GRUB's environment. In a copy they would make a trial the default, or hold the menu after one fails.
_ENVIRONMENT_WRITERS = ("savedefault", "recordfail", "initrdfail")
# Ubuntu's cloud images try first without an initramfs. A copy always takes the branch that has one.
_INITRDLESS_TEST = 'if [ "${initrdfail}" = 1 ]; then'


class Item(NamedTuple):
    title: str
    id: str
    options: List[str]
    body: List[str]
    is_submenu: bool


def parse(lines: List[str]) -> List[Item]:
    """The items at the top level of lines. The generators put each brace of an item on a line of its own kind."""
    items, depth = [], 0
    opening: Optional[Item] = None
    for line in lines:
        match, stripped = _OPENING.fullmatch(line), line.strip()
        if opening is None:
            whole = _ONE_LINE_ENTRY.fullmatch(line)
            if match:
                opening, depth = _item(match.group(2), match.group(1) == "submenu"), 1
            elif whole:
                items.append(_item(whole.group(1), False)._replace(body=whole.group(2).split(";")))
            continue
        depth += (stripped.endswith("{") and not stripped.startswith("#")) - (stripped == "}")
        if depth:
            opening.body.append(line)
        else:
            items.append(opening)
            opening = None
    return items


def _item(heading: str, is_submenu: bool) -> Item:
    try:
        title, *options = shlex.split(heading)
    except ValueError:
        raise TuningError(f"grub.cfg has an entry whose heading cannot be read: {heading}") from None
    for flag in ("$menuentry_id_option", "--id"):
        if flag in options[:-1]:
            place = options.index(flag)
            return Item(title, options[place + 1], options[:place] + options[place + 2 :], [], is_submenu)
    return Item(title, title, options, [], is_submenu)


def named(items: List[Item], default: str) -> Optional[Item]:
    name = default.partition(">")[0]
    return next((item for index, item in enumerate(items) if name in (str(index), item.id, item.title)), None)


def resolve(items: List[Item], default: str) -> List[Item]:
    """The path to the entry that GRUB boots. Like GRUB, take the first where default names none."""
    if not items:
        raise TuningError("grub.cfg has no menu entry")
    item = named(items, default) or items[0]
    return [item, *resolve(parse(item.body), default.partition(">")[2])] if item.is_submenu else [item]


def kernel_line(item: Item, variables: Dict[str, str]) -> List[str]:
    """The entry's kernel, and then its arguments."""
    for line in item.body:
        match = _LINUX.fullmatch(line)
        if match:
            words = grub_script.words(match.group(3), variables)
            return [match.group(2), *(re.sub(r"^([^= ]+=)?(.* .*)", r'\1"\2"', word) for word in words)]
    raise TuningError(f"GRUB's default entry, '{item.title}', starts no Linux kernel")


def initrds(item: Item, variables: Dict[str, str]) -> List[str]:
    """Every image that the entry may load, in any branch."""
    commands = (re.sub(r"^(?:then|else)\s", "", each) for each in grub_script.commands("\n".join(item.body)))
    matches = filter(None, map(_INITRD.fullmatch, commands))
    return list(dict.fromkeys(image for match in matches for image in grub_script.words(match.group(3), variables)))


def release_of(item: Item) -> Optional[str]:
    images = [match.group(2) for match in map(_LINUX.fullmatch, item.body) if match]
    return posixpath.basename(images[0]).partition("-")[2] or None if images else None


def _has_initrd(item: Item) -> bool:
    return any(_INITRD.fullmatch(line) for line in item.body)


def flattened(items: List[Item]) -> List[Item]:
    return [entry for item in items for entry in (flattened(parse(item.body)) if item.is_submenu else [item])]


def for_kernel(site_entries: List[Item], release: str) -> Item:
    """The site's own entry for a kernel. Where its package made none that will do, another kernel's, renamed."""
    linux = [item for item in site_entries if release_of(item)]
    whole = [item for item in linux if _has_initrd(item)] or linux
    model = next((item for item in whole if release_of(item) == release), whole[0])
    old = str(release_of(model))
    return model._replace(
        title=model.title.replace(old, release), body=[line.replace(old, release) for line in model.body]
    )


def entry_id(generation: str) -> str:
    return f"node-tuning-{generation}"


def _trial_lines(entry: Entry) -> List[str]:
    return [
        f'\tif [ -n "${{{TRIAL_VARIABLE}}}" ]; then',
        f'\t\tset {TRIAL_VARIABLE}="${{{TRIAL_VARIABLE}}} "{shlex.quote(" ".join(entry.trial_arguments))}',
        f'\t\tif [ "${{{MARK_VARIABLE}}}" = {MARK_ARMED} ]; then set {MARK_VARIABLE}={MARK_BEGAN}; {SAVE_MARK}; fi',
        "\tfi",
    ]


def _safe_from_tuned(body: List[str]) -> List[str]:
    """TuneD rewrites grub.cfg unless it names its two variables equally often.

    It strips both, and appends them to the lines that begin with linux or initrd. That would put its arguments after
    ours, and lose its initrd. GRUB reads these other spellings alike, and TuneD sees neither.
    """
    names = _TUNED_VARIABLE.findall("\n".join(body))
    if names.count("tuned_params") == names.count("tuned_initrd"):
        return body
    braced = (_TUNED_VARIABLE.sub(r"${\1}", line) for line in body)
    return [re.sub(r"^(\s*)((?:linux|initrd)(?:efi|16)?)(?=\s)", r"\1'\2'", line) for line in braced]


def copy_entry(item: Item, entry: Entry) -> List[str]:
    kernel_directory = posixpath.dirname(kernel_line(item, {})[0])
    early = posixpath.join(kernel_directory, entry.early_initrd) if entry.early_initrd else None
    heading = [f"{item.title}, tuned ({entry.generation})", *item.options, "--id", entry_id(entry.generation)]
    lines = _trial_lines(entry) if entry.trial_arguments else []
    for line in item.body:
        linux, initrd = _LINUX.fullmatch(line), _INITRD.fullmatch(line)
        if linux:
            # What follows -- is for init, not for the kernel.
            own, dashes, for_init = f"{linux.group(3).rstrip()} ".partition(" -- ")
            added = " ".join([*entry.arguments, f"${TRIAL_VARIABLE}"])
            lines.append(f"{linux.group(1)}{linux.group(2)}{own.rstrip()} {added}{dashes}{for_init}".rstrip())
            if early and not _has_initrd(item):
                lines.append(f"\tif [ -f {early} ]; then initrd {early}; fi")
        elif initrd and early:
            indent, command, images = initrd.groups()
            lines.append(f"{indent}if [ -f {early} ]; then {command} {early} {images}; else {command} {images}; fi")
        elif line.strip() not in _ENVIRONMENT_WRITERS:
            lines.append(line.replace(_INITRDLESS_TEST, "if true; then"))
    if entry.kernel:
        # boot returns only if GRUB could not load the kernel, as when Secure Boot refuses it.
        lines.append(f'\tif [ -n "${{{TRIAL_VARIABLE}}}" ]; then boot; reboot; fi')
    return ["menuentry " + " ".join(map(shlex.quote, heading)) + " {", *_safe_from_tuned(lines), "}"]

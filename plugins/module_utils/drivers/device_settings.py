"""Read and write the table's settings of each disk and network card."""

import re
from typing import Dict, List, Mapping, Optional, Sequence

from ..common import TuningError
from ..host.devices import NET, network_cards
from ..host.tree import Host
from ..settings import by_device, meaning
from ..settings.by_device import DeviceReading, DeviceReadings
from ..settings.claims import Claims
from ..settings.files import distinct
from ..settings.plain import Wanted, apply_values
from ..settings.table import CARD, DEVICE_SETTINGS, DISK, Setting
from ..state import originals
from ..state.changes import Changes
from ..state.documents import encode
from . import ethtool

_BLOCK = "/sys/block"
_HIDDEN_PATH = "(nvme[0-9]+)c[0-9]+(n[0-9]+)"
# By a setting's name, and then by file.
_DiskValues = Dict[str, Dict[str, str]]


def _disks(host: Host) -> List[str]:
    """A loop device loses its settings each time that a job mounts an image."""
    names = (name for name in host.names(_BLOCK) if not re.fullmatch(f"(loop|z?ram)[0-9]+|{_HIDDEN_PATH}", name))
    return [name for name in names if host.read(f"{_BLOCK}/{name}/removable") != "1"]


def _index(host: Host, card: str) -> str:
    return host.read(f"{NET}/{card}/ifindex") or card


def _usable_files(host: Host, disks: Sequence[str], setting: Setting) -> Dict[str, str]:
    """A device that only passes requests on, such as a logical volume, shows "none" and takes no scheduler."""
    texts = {path: host.read(path) or "" for path in (setting.path.replace("*", disk) for disk in disks)}
    return {
        path: meaning.value_in(path, text)
        for path, text in texts.items()
        if meaning.is_number(text) or meaning.choices(path, text)
    }


def _disk_values(host: Host, disks: Sequence[str], settings: Sequence[Setting]) -> Dict[str, _DiskValues]:
    """Under NVMe's own multipathing, it is a drive's hidden paths that have a scheduler."""
    hidden: Dict[str, List[str]] = {}
    for match in filter(None, (re.fullmatch(_HIDDEN_PATH, name) for name in host.names(_BLOCK))):
        hidden.setdefault("".join(match.groups()), []).append(match.group())
    return {
        disk: {
            setting.name: _usable_files(host, [disk], setting) or _usable_files(host, hidden.get(disk, []), setting)
            for setting in settings
        }
        for disk in disks
    }


def _disk_readings(found: Mapping[str, _DiskValues]) -> Dict[str, DeviceReading]:
    return {
        disk: DeviceReading(now={name: distinct(values) for name, values in own.items() if values}, most={})
        for disk, own in found.items()
    }


def _read_card(host: Host, card: str, settings: Sequence[Setting], wanted: Sequence[Wanted]) -> DeviceReading:
    reading = DeviceReading(now={}, most={})
    for setting in settings:
        own = _options_for(card, setting, wanted)
        if wanted and not own:
            continue
        shown = ethtool.show(host, card, setting, must_answer=bool(own))
        kept = [option for option, now in shown.now.items() if option not in shown.fixed or own.get(option) == now]
        reading["now"].update((f"{setting.name}.{option}", shown.now[option]) for option in kept)
        reading["most"].update((f"{setting.name}.{option}", most) for option, most in shown.most.items())
    return reading


def read_device_settings(
    host: Host, settings: Sequence[Setting] = DEVICE_SETTINGS, wanted: Sequence[Wanted] = ()
) -> DeviceReadings:
    """With wanted, only that is read of the cards. An offload that is fixed is there only if it is as wanted."""
    # A container would show its host's devices.
    if not (host.is_booted or host.is_capture):
        return {}
    of_disks, of_cards = ([each for each in settings if each.device == kind] for kind in (DISK, CARD))
    return {
        DISK: _disk_readings(_disk_values(host, _disks(host), of_disks)),
        CARD: {card: _read_card(host, card, of_cards, wanted) for card in network_cards(host)},
    }


def _disk_files(host: Host, disks: Sequence[str], wanted: Sequence[Wanted]) -> Dict[str, str]:
    found = _disk_values(host, disks, [each for each in DEVICE_SETTINGS if each.device == DISK])
    readings = {DISK: _disk_readings(found)}
    return {
        path: each.value
        for each in wanted
        if each.entry and each.entry.device == DISK
        for disk in by_device.devices_of(each, wanted, readings)
        for path in found[disk][each.entry.name]
    }


def _targets(files: Mapping[str, str], claims: Claims) -> Dict[str, str]:
    return {path: meaning.target(value, claims.original(path), path) for path, value in files.items()}


def set_disks(wanted: Sequence[Wanted], claims: Claims) -> None:
    apply_values(_targets(_disk_files(claims.host, _disks(claims.host), wanted), claims), claims)


def set_new_disk(wanted: Sequence[Wanted], claims: Claims, number: str) -> None:
    host = claims.host
    files = _disk_files(host, [disk for disk in _disks(host) if host.read(f"{_BLOCK}/{disk}/dev") == number], wanted)
    # Unless it holds what we wrote, as early in a boot, any original on record is that of an earlier disk of its name.
    claims.forget(path for path, value in _targets(files, claims).items() if claims.read(path) != value)
    apply_values(_targets(files, claims), claims)


def _options_for(card: str, setting: Setting, wanted: Sequence[Wanted]) -> Dict[str, str]:
    own = [each for each in wanted if each.entry == setting]
    winners = (by_device.winner([each for each in own if each.option == one.option], card) for one in own)
    return {each.option: each.value for each in winners if each}


def set_cards(wanted: Sequence[Wanted], changes: Changes, only_index: Optional[str] = None) -> None:
    """An option that is no longer wanted gets its original value back. A card that refuses does not stop the others."""
    host, faults = changes.host, []
    held = (originals.OF_CARDS.load(host) or originals.CardOriginals(options={}))["options"]
    cards = network_cards(host) if wanted or held else []
    for card in (card for card in cards if only_index in (None, _index(host, card))):
        for setting in (each for each in DEVICE_SETTINGS if each.device == CARD):
            try:
                _set_options(changes, card, setting, _options_for(card, setting, wanted), held)
            except TuningError as error:
                faults.append(str(error))
    if faults:
        raise TuningError("; ".join(faults))


def _set_options(
    changes: Changes, card: str, setting: Setting, wanted: Mapping[str, str], held: Dict[str, Dict[str, str]]
) -> None:
    key = f"{_index(changes.host, card)} {setting.name}"
    before = held.get(key, {})
    if not (wanted or before):
        return
    shown = ethtool.show(changes.host, card, setting, must_answer=True)
    changeable = shown.now.keys() - shown.fixed
    targets = {
        option: str(shown.most[option]) if value == by_device.MOST else value
        for option, value in wanted.items()
        if option in changeable
    }
    # Switching a whole group back on would also switch on the parts that were off.
    owned = {part for option in targets for part in shown.parts.get(option, [option]) if part in changeable}
    asked = {**shown.now, **shown.asked}
    leaving = {option: value for option, value in before.items() if option in changeable - owned}
    writes = {option: value for option, value in leaving.items() if asked[option] != value}
    for option, value in targets.items():
        # One that is off only for want of another would come back with that.
        may_return = value == "off" and any(shown.asked.get(part) == "on" for part in shown.parts.get(option, [option]))
        if may_return or shown.now[option] != value:
            writes[option] = value
    if writes:
        _hold(changes, held, key, {**{option: asked[option] for option in owned}, **before})
        for command in ethtool.commands(card, setting, writes):
            changes.run(command)
    _hold(changes, held, key, {option: value for option, value in held.get(key, {}).items() if option not in leaving})


def _hold(changes: Changes, held: Dict[str, Dict[str, str]], key: str, values: Dict[str, str]) -> None:
    if values != held.get(key, {}):
        held[key] = values
        record = originals.CardOriginals(options={name: own for name, own in held.items() if own})
        changes.write_quietly(originals.OF_CARDS.path, encode(record))

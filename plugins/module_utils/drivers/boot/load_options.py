"""The firmware's boot entries: UEFI's Boot#### variables."""

import struct
from typing import List, NamedTuple, Optional

from ...host.tree import Host

_VARIABLE = "/sys/firmware/efi/efivars/{}-8be4df61-93ca-11d2-aa0d-00e098032b8c"
# A device path's nodes, by type and subtype.
_PARTITION, _FILE, _END = (4, 1), (4, 4), (0x7F, 0xFF)
_NETWORK = ((3, 11), (3, 12), (3, 13), (3, 24))
_GPT_SIGNATURE = 2


class LoadOption(NamedTuple):
    name: str
    is_active: bool
    is_network: bool
    # The GPT partition's own id, and a path on it. Either may be empty.
    partition: str
    file: str


def _variable(host: Host, name: str) -> bytes:
    """efivarfs puts four bytes of attributes first."""
    return (host.read_bytes(_VARIABLE.format(name)) or b"")[4:]


def _guid(data: bytes) -> str:
    """Python 3.6's uuid module runs ldconfig when it is imported."""
    return "-".join(part.hex() for part in (data[3::-1], data[5:3:-1], data[7:5:-1], data[8:10], data[10:]))


def listed_in(host: Host, variable: str) -> List[str]:
    """The names of the entries in BootCurrent, BootNext or BootOrder."""
    data = _variable(host, variable)
    return [f"Boot{data[place + 1]:02X}{data[place]:02X}" for place in range(0, len(data) - 1, 2)]


def next_boot_problem(host: Host) -> Optional[str]:
    """A firmware update and a reinstallation each borrow the next boot."""
    others = [name for name in listed_in(host, "BootNext") if name not in listed_in(host, "BootCurrent")]
    return f"the firmware's BootNext names {others[0]}; reboot first, or run 'efibootmgr -N'" if others else None


def read(host: Host, name: str) -> Optional[LoadOption]:
    """None for an entry that is gone or cut short."""
    data = _variable(host, name)
    title_end = next((place for place in range(6, len(data), 2) if data[place : place + 2] == b"\0\0"), len(data))
    option, rest = LoadOption(name, bool(data and data[0] & 1), False, "", ""), data[title_end + 2 :]
    while len(rest) >= 4:
        kind, subkind, length = struct.unpack_from("<BBH", rest)
        node, body, rest = (kind, subkind), rest[4:length], rest[max(length, 4) :]
        if node == _END:
            return option
        if node in _NETWORK:
            option = option._replace(is_network=True)
        elif node == _PARTITION and len(body) == 38 and body[37] == _GPT_SIGNATURE:
            option = option._replace(partition=_guid(body[20:36]))
        elif node == _FILE:
            # A path may be spread over several nodes.
            text = body.decode("utf-16-le", "replace").partition("\0")[0].replace("\\", "/")
            option = option._replace(file="/".join([option.file, *filter(None, text.split("/"))]))
    return None

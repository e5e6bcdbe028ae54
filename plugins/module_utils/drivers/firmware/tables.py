"""The header that all ACPI tables share, and the tables of the running node."""

import base64
import struct
from typing import Dict, NamedTuple

from ...common import Record, TuningError
from ...host.tree import Host

DIRECTORY = "/sys/firmware/acpi/tables"
_HEADER = struct.Struct("<4sIBB6s8sI4sI")
_CHECKSUM_OFFSET = 9
# Marks a table as rewritten here, so that it is never taken for the firmware's.
_CREATOR = b"NTUN"


class Acpi(Record):
    # In base64.
    tables: Dict[str, str]
    is_overridden: bool
    needs_root: bool


class Table(NamedTuple):
    signature: bytes
    revision: int
    oem_id: bytes
    oem_table_id: bytes
    oem_revision: int
    body: bytes


def unpack(data: bytes, signature: bytes) -> Table:
    if len(data) < _HEADER.size or data[:4] != signature or _HEADER.unpack_from(data)[1] != len(data):
        raise TuningError(f"the firmware's {signature.decode()} is cut short or damaged")
    fields = _HEADER.unpack_from(data)
    return Table(signature, fields[2], fields[4], fields[5], fields[6], data[_HEADER.size :])


def pack_override(table: Table) -> bytes:
    """The kernel takes a table in place of the firmware's only if the ids match and the OEM revision is higher."""
    if table.oem_revision == 0xFFFFFFFF:
        raise TuningError(f"the firmware's {table.signature.decode()} has the highest revision, so none can replace it")
    ids = (table.oem_id, table.oem_table_id, table.oem_revision + 1, _CREATOR, 1)
    data = bytearray(
        _HEADER.pack(table.signature, _HEADER.size + len(table.body), table.revision, 0, *ids) + table.body
    )
    data[_CHECKSUM_OFFSET] = -sum(data) % 256
    return bytes(data)


def read_acpi(host: Host) -> Acpi:
    found = {name: host.read_bytes(f"{DIRECTORY}/{name}") for name in ("SRAT", "SLIT")}
    return {
        "tables": {name: base64.b64encode(data).decode() for name, data in found.items() if data},
        "is_overridden": (found["SRAT"] or b"")[28:32] == _CREATOR,
        "needs_root": found["SRAT"] is None and host.exists(f"{DIRECTORY}/SRAT"),
    }

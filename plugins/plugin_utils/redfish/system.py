"""The computer system that a BMC manages, and that must be the node."""

import contextlib
from collections.abc import Iterator

from ...module_utils.common import PREFIX, Json, TuningError
from .client import Client
from .identity import is_another_machine


class System:
    def __init__(self, values: Json, identity: Json) -> None:
        """identity is the node's own UUID and serial number, as far as they are known."""
        self.client, self.identity = Client(values), identity
        with self.expecting_redfish():
            self.root = self.client.get("/redfish/v1/").body
            self._path = self._find(values["bmc_system"])
        self.read()
        if is_another_machine(self.body, identity):
            raise self.mismatch("which is not this node")

    def read(self) -> Json:
        self.body = self.client.get(self._path).body
        return self.body

    @contextlib.contextmanager
    def expecting_redfish(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, TypeError, AttributeError) as error:
            raise self.client.fault(f"its answers are not Redfish's for a server; they lack {error}") from None

    def mismatch(self, verdict: str) -> TuningError:
        return self.client.fault(
            f"it manages serial number {self.body.get('SerialNumber')} and UUID {self.body.get('UUID')}, "
            f"{verdict}; check {PREFIX}bmc_url"
        )

    def _find(self, wanted: str | None) -> str:
        members = self.client.members(self.client.get(self.root["Systems"]["@odata.id"]))
        paths = {member["@odata.id"].rstrip("/").rpartition("/")[2]: str(member["@odata.id"]) for member in members}
        name = wanted or (next(iter(paths)) if len(paths) == 1 else None)
        if name not in paths:
            raise self.client.fault(f"its systems are {', '.join(paths) or 'none'}; name one in {PREFIX}bmc_system")
        return paths[name]

"""A head and some nodes on a network of their own, under a real scheduler."""

import base64
import secrets
import socket
from pathlib import Path

import yaml

from .guest import GUESTS, Guest, LabError
from .images import LAB

HEAD = "head"
# The scheduler and the image for each kind of cluster.
KINDS = {
    "slurm": ("slurm", "debian"),
    "slurm26": ("slurm", "slurm26"),
    "jobs": ("slurm", "jobs"),
    "htcondor": ("htcondor", "debian"),
}


def _udp_port(file: Path) -> int:
    """Free when it was first asked for, and the same from then on."""
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            file.write_text(str(probe.getsockname()[1]))
    return int(file.read_text())


class Cluster:
    def __init__(self, name: str, kind: str, size: int) -> None:
        self._name, self._size = name, size
        self._scheduler, flavour = KINDS[kind]
        names = [HEAD, *(f"n{number}" for number in range(1, size + 1))]
        self._guests = {
            member: Guest(f"{name}-{member}", flavour, threads=1, more_options=self._network(number))
            for number, member in enumerate(names)
        }
        self.head = self._guests[HEAD]
        self.nodes = {member: self._guests[member] for member in names[1:]}

    def _wire(self, number: int, is_at_the_hub: bool) -> tuple[str, str]:
        """UDP, so that either end can lose its power. On a Unix socket the hub spins while a node is not listening."""
        ports = [_udp_port(GUESTS / f"{self._name}.{number}{end}") for end in ("node", "hub")]
        own, other = reversed(ports) if is_at_the_hub else ports
        return "-netdev", f"socket,id=wire{number},localaddr=127.0.0.1:{own},udp=127.0.0.1:{other}"

    def _network(self, number: int) -> list[tuple[str, str]]:
        """The head's emulator is the hub."""
        card = ("-device", f"virtio-net-pci,netdev=wire{number},mac=52:54:00:00:00:1{number}")
        if number:
            return [self._wire(number, is_at_the_hub=False), card]
        options = [("-netdev", "hubport,id=wire0,hubid=1"), card]
        for node in range(1, self._size + 1):
            options += [
                self._wire(node, is_at_the_hub=True),
                ("-netdev", f"hubport,id=port{node},hubid=1,netdev=wire{node}"),
            ]
        return options

    def start(self) -> None:
        key = base64.b64encode(secrets.token_bytes(48)).decode()
        for guest in self._guests.values():
            guest.power_on()
        for number, (member, guest) in enumerate(self._guests.items()):
            guest.start()
            arguments = f"{self._scheduler} {member} {number} {self._size} {key}"
            joined = guest.ssh(f"sudo sh -s {arguments}", (LAB / "join-cluster").read_text())
            if joined.returncode:
                raise LabError(f"{guest.name} did not join: {joined.stderr}")

    def write_inventory(self, path: Path) -> None:
        hosts = {member: guest.connection() for member, guest in self.nodes.items()}
        path.write_text(yaml.safe_dump({"lab": {"hosts": hosts}}))

"""Keep each network card's watchdog timer off the job CPUs.

It stays on the CPU that brought the link up, which may be before the system is confined, and interrupts that CPU every
few seconds. The kernel starts it afresh, on the caller's CPU, when the length of the card's queue changes.
"""

from typing import Set

from ..host.devices import NET, network_cards
from ..host.tree import Host


def restart_on(host: Host, cpus: Set[int]) -> None:
    """A packet that is queued at that moment is dropped, so this is not for a node with jobs."""
    for card in network_cards(host):
        knob = f"{NET}/{card}/tx_queue_len"
        length = host.read_int(knob)
        if length is not None and host.read(f"{NET}/{card}/operstate") != "down":
            try:
                host.set_affinity(0, cpus)
                host.write_knob(knob, str(length + 1))
            except OSError:
                # A card may go, or refuse. The cost is then only that noise.
                continue
            host.write_knob(knob, str(length))

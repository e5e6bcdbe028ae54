"""Recognise a node whose system is an ostree or bootc image."""

from typing import Sequence

from ...host import kernel
from ...host.tree import Host
from ...values import cmdline

PROBLEM = (
    "the node runs an ostree or bootc image, which is not supported: "
    "its /usr is read-only, and each deployment replaces its kernel and its boot entries"
)


def is_started_by(arguments: Sequence[str]) -> bool:
    """bootc names its deployment with either."""
    return any(cmdline.value_of(arguments, key) for key in ("ostree", "composefs"))


def is_booted(host: Host) -> bool:
    return host.exists("/run/ostree-booted") or is_started_by(kernel.running_arguments(host))

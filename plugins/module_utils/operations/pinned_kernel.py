"""What a node has of its pinned kernel."""

from typing import List, Optional

from ..common import TuningError
from ..drivers.boot.registry import find_loader
from ..drivers.kernels import readiness
from ..drivers.packages import locks
from ..drivers.packages.registry import find_manager
from ..host import kernel, kernel_files
from ..host.tree import Host
from ..planning.facts import PinnedKernel
from ..policy.pins import NEWEST
from ..values import versions
from ..values.pins import KernelPin


def read_pinned_kernel(host: Host, pin: KernelPin) -> PinnedKernel:
    running = kernel.running_release(host) or ""
    is_newest = pin["release"] == NEWEST
    kin = kernel_files.of_the_same_flavour(host, running if is_newest else pin["release"])
    release = (kin or [running])[-1] if is_newest else pin["release"]
    is_installed, manager = kernel_files.image(host, release) is not None, find_manager(host)
    newer = [other for other in kin if versions.order(other) > versions.order(release)][-1:]
    if manager and is_installed and not is_newest:
        newer += locks.held_back(manager, manager.kernel_packages(release))
    return {
        "release": release,
        "is_installed": is_installed,
        "config": kernel.read_config(host, release, release == running),
        "faults": readiness.faults(host, release, pin["required_modules"]) if is_installed else [],
        "lack_of_room": None if host.is_capture else readiness.lack_of_room(host, release),
        "held_back": newer,
        "has_fallback": host.is_capture or kernel_files.image(host, running) is not None,
        "site_args": _site_arguments(host, release),
    }


def _site_arguments(host: Host, release: str) -> Optional[List[str]]:
    """Each BLS entry has its own. The facts say what is wrong with a loader."""
    try:
        return find_loader(host).site_arguments(release)
    except TuningError:
        return None

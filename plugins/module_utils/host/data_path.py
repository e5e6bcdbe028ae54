"""Daemons, kernel threads and interrupts that work for the jobs, and so are exempt from housekeeping."""

from fnmatch import fnmatchcase
from typing import Iterable, List

from .tree import Host

SLICE = "datapath.slice"
SERVICES = (
    "beegfs-client.service",
    "beegfs-helperd.service",
    "daos_agent.service",
    "gpfs.service",
    "ibacm.service",
    "lnet.service",
    "mmsysmon.service",
    "nvidia-fabricmanager.service",
    "nvidia-imex.service",
    "nvidia-persistenced.service",
    "rdma-ndd.service",
    "weka-agent.service",
    # systemd applies this name's drop-ins to every mount under /cvmfs.
    "cvmfs-.mount",
)
KERNEL_THREADS = (
    # Lustre and LNet
    *("ptlrpcd*", "ldlm_*", "ll_*", "kiblnd_*", "socknal_*", "lnet_*", "kfilnd*"),
    # Storage Scale and BeeGFS
    *("mmfs*", "gpfs*", "mmkproc*", "beegfs*"),
    # InfiniBand, Omni-Path and Slingshot
    *("ib_*", "ib-*", "*mlx4*", "*mlx5*", "*hfi1*", "cxi*"),
    # GPUs
    *("*nvidia*", "nv_queue", "nv_open_q", "UVM*", "*amdgpu*", "kfd_*"),
)
INTERRUPTS = ("mlx4*", "mlx5*", "hfi1*", "ib_qib*", "cxi*", "efa*", "nvidia*", "amdgpu*")


def matches(names: Iterable[str], patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def unit_name(name: str) -> str:
    return name if name.endswith((".service", ".mount", ".socket")) else f"{name}.service"


def services_on(host: Host) -> List[str]:
    """CVMFS clients are started by autofs, and stay in its cgroup."""
    return [*SERVICES, "autofs.service"] if host.exists("/usr/bin/cvmfs2") else list(SERVICES)

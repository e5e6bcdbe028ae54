"""The count of system management interrupts (SMIs), which Intel's CPUs keep in a register."""

import os
from typing import Optional

from .topology import CPU
from .tree import Host

SMI_COUNT_WRAPS_AT = 1 << 32
_SMI_COUNT, _REGISTER_BYTES = 0x34, 8
# Not from /proc/cpuinfo, since opening that interrupts every CPU on older kernels.
_INTEL = "cpu:type:x86,ven0000"


def read_smi_count(host: Host, cpu: int) -> Optional[int]:
    """It interrupts that CPU. None unless the driver msr is loaded, and the caller is root."""
    # Opening the device's file without its driver would load the module.
    if not (host.read(f"{CPU}/modalias") or "").startswith(_INTEL) or not host.exists(f"/sys/class/msr/msr{cpu}"):
        return None
    try:
        with open(host.path(f"/dev/cpu/{cpu}/msr"), "rb", buffering=0) as device:
            value = os.pread(device.fileno(), _REGISTER_BYTES, _SMI_COUNT)
    except OSError:
        return None
    return int.from_bytes(value, "little")

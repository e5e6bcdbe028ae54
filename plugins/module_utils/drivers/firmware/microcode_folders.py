"""The folders from which the node's next initramfs would take its microcode."""

import re
from typing import List

from ...host import kernel
from ...host.tree import Host
from ...values import signatures

_NAMES = {signatures.INTEL: "intel-ucode", signatures.AMD: "amd-ucode"}
_FIRMWARE = ("/lib/firmware", "/lib/firmware/updates")
# EL keeps the updates that have harmed some machines apart, a folder for each "caveat", and the others in "intel".
_CAVEATS, _ORDINARY = "/usr/share/microcode_ctl/ucode_with_caveats", "intel"
_CHECK_CAVEATS = "/usr/libexec/microcode_ctl/check_caveats"


def _allowed_caveats(host: Host) -> List[str]:
    """EL's own script weighs the CPU, the kernel and the site's overrides, as it does for dracut."""
    answer = re.search(r"(?m)^ok_cfgs(.*)", host.run([_CHECK_CAVEATS, "-e", "-m"]).text)
    if answer:
        return answer.group(1).split()
    # A capture runs nothing, so EL's defaults stand.
    configs = {name: host.read(f"{_CAVEATS}/{name}/config") or "" for name in host.names(_CAVEATS)}
    return [name for name, config in configs.items() if not re.search(r"(?m)^disable\b.*\bearly\b", config)]


def installed(host: Host, vendor: str) -> List[str]:
    if host.exists(_CAVEATS):
        # EL's dracut leaves out a kernel's own folder, which is for loading late.
        further = [f"{_CAVEATS}/{name}" for name in sorted({_ORDINARY, *_allowed_caveats(host)})]
    else:
        further = [f"{top}/{kernel.running_release(host)}" for top in _FIRMWARE]
    folders = [f"{top}/{_NAMES[vendor]}" for top in (*_FIRMWARE, *further)] if vendor in _NAMES else []
    return [folder for folder in folders if host.exists(folder)]

"""A class's kernel arguments and early initrd, in the forms that provisioners take."""

from typing import NamedTuple

import yaml

from ...module_utils.drivers.boot import cpio

EARLY_INITRD = "early.cpio"


class BootClass(NamedTuple):
    name: str
    arguments: list[str]
    files: dict[str, bytes]
    members: list[str]


def _warewulf(boot_class: BootClass) -> str:
    """A list, since 'wwctl --kernelargs' splits an argument at its commas."""
    return yaml.safe_dump({"nodeprofiles": {boot_class.name: {"kernel": {"args": boot_class.arguments}}}})


def _xcat(boot_class: BootClass) -> str:
    return (
        f"# <xCAT data object stanza file>\n\n{boot_class.name}:\n    objtype=group\n"
        f"    members={','.join(boot_class.members)}\n    addkcmdline={' '.join(boot_class.arguments)}\n"
    )


def _ipxe(boot_class: BootClass) -> str:
    """Under UEFI, older kernels and iPXE builds load only the initrds that the command line names."""
    words = [f"initrd={EARLY_INITRD}"] * bool(boot_class.files) + boot_class.arguments
    fetch = f"initrd --name {EARLY_INITRD} {EARLY_INITRD}\n" if boot_class.files else ""
    return f"#!ipxe\n{fetch}set node-tuning-args {' '.join(words)}\n"


def files(boot_class: BootClass) -> dict[str, bytes]:
    texts = {
        "warewulf.yml": _warewulf(boot_class),
        "xcat.stanza": _xcat(boot_class),
        "boot.ipxe": _ipxe(boot_class),
        "members": "".join(f"{host}\n" for host in boot_class.members),
    }
    initrd = {EARLY_INITRD: cpio.archive(boot_class.files)} if boot_class.files else {}
    return {**{name: text.encode() for name, text in texts.items()}, **initrd}

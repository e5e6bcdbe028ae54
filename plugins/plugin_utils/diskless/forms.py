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
    # The classes that its members were in before, each with those members.
    earlier: dict[str, list[str]]


def _warewulf(boot_class: BootClass) -> str:
    """A list, since 'wwctl --kernelargs' splits an argument at its commas.

    Warewulf joins the lists of all a node's profiles, so this one cancels the classes that it replaces.
    """
    cancelled = {"profiles": [f"~{name}" for name in sorted(boot_class.earlier)]} if boot_class.earlier else {}
    profile = {"kernel": {"args": boot_class.arguments}, **cancelled}
    return yaml.safe_dump({"nodeprofiles": {boot_class.name: profile}})


def _xcat(boot_class: BootClass) -> str:
    return (
        f"# <xCAT data object stanza file>\n\n{boot_class.name}:\n    objtype=group\n"
        f"    members={','.join(boot_class.members)}\n    addkcmdline={' '.join(boot_class.arguments)}\n"
    )


def _xcat_commands(boot_class: BootClass) -> str:
    """Of a node's groups, the first with addkcmdline counts. Only nodeset writes it into the node's boot files."""
    leaving = [
        f"chdef -t node -o {','.join(hosts)} -m groups={name}" for name, hosts in sorted(boot_class.earlier.items())
    ]
    commands = [
        'cd "$(dirname "$0")"',
        "chdef -z < xcat.stanza",
        *leaving,
        f'nodeset {boot_class.name} "osimage${{1:+=$1}}"',
    ]
    return "#!/bin/sh\n# Usage: sh xcat.sh [OSIMAGE]\nset -e\n" + "".join(f"{command}\n" for command in commands)


def _ipxe(boot_class: BootClass) -> str:
    """Under UEFI, older kernels and iPXE builds load only the initrds that the command line names."""
    words = [f"initrd={EARLY_INITRD}"] * bool(boot_class.files) + boot_class.arguments
    fetch = f"initrd --name {EARLY_INITRD} {EARLY_INITRD}\n" if boot_class.files else ""
    return f"#!ipxe\n{fetch}set node-tuning-args {' '.join(words)}\n"


def files(boot_class: BootClass) -> dict[str, bytes]:
    texts = {
        "warewulf.yml": _warewulf(boot_class),
        "xcat.stanza": _xcat(boot_class),
        "xcat.sh": _xcat_commands(boot_class),
        "boot.ipxe": _ipxe(boot_class),
        "members": "".join(f"{host}\n" for host in boot_class.members),
    }
    initrd = {EARLY_INITRD: cpio.archive(boot_class.files)} if boot_class.files else {}
    return {**{name: text.encode() for name, text in texts.items()}, **initrd}

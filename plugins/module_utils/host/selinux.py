"""SELinux's labels, and which of them the loaded policy knows."""

import os
from typing import Optional

from .tree import Host

ATTRIBUTE = "security.selinux"
_VALIDATOR = "/sys/fs/selinux/context"


def label_of(host: Host, path: str) -> Optional[str]:
    try:
        return os.getxattr(host.path(path), ATTRIBUTE, follow_symlinks=False).decode().rstrip("\0")
    except OSError:
        return None


def is_valid(host: Host, label: str) -> bool:
    """The write is a question, and changes nothing. Trying the label on a file would not do: root may set any."""
    try:
        with open(host.path(_VALIDATOR), "r+b", buffering=0) as validator:
            validator.write(label.encode() + b"\0")
    except OSError:
        return False
    return True

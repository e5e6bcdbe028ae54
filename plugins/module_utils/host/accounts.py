"""Users and groups, by name or by number."""

import grp
import pwd

from ..common import TuningError


def account_id(name: str, is_group: bool) -> int:
    try:
        return int(name) if name.isdigit() else (grp.getgrnam(name) if is_group else pwd.getpwnam(name))[2]
    except KeyError:
        raise TuningError(
            f"the node knows no {'group' if is_group else 'user'} {name}; "
            "for an account from a directory service, which starts later, give the number"
        ) from None

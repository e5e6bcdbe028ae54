"""A node in the middle of a reboot, as the task's connection sees it."""

import contextlib
import re
import time
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

_LOOKS, _PAUSE_S = 3, 2
# Ansible calls these unreachable too, but only a running sshd can cause them.
_TURNED_AWAY = re.compile(r"(?i)permission denied \(|host key|authenticat|password|system is (booting|going down)")


class RebootingNode:
    def __init__(self, action: Any, test_command: str) -> None:
        self._action, self._test_command = action, test_command

    def answers(self) -> bool:
        """One lost connection is no silence, and neither is a fault that is not the connection's."""
        for look in range(_LOOKS):
            time.sleep(_PAUSE_S if look else 0)
            try:
                self._run("true", as_root=False)
            except AnsibleError as error:
                if isinstance(error, AnsibleConnectionFailure) and not _TURNED_AWAY.search(str(error)):
                    continue
            return True
        return False

    def comes_back(self, seconds: int) -> bool:
        deadline = time.monotonic() + seconds
        while True:
            with contextlib.suppress(AnsibleError):
                if self._run(self._test_command, as_root=True) == 0:
                    return True
            if time.monotonic() > deadline:
                return False
            time.sleep(_PAUSE_S)

    def _run(self, command: str, as_root: bool) -> int:
        # A connection that was kept from before would hang.
        with contextlib.suppress(AnsibleConnectionFailure):
            self._action._connection.reset()
        return int(self._action._low_level_execute_command(command, sudoable=as_root)["rc"])

"""The ansible-playbook processes in which a run works on its nodes.

A play cannot repeat, and a host that waits in one holds a fork. So each piece of work is a short play of its own.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import yaml
from ansible import context
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display

from ...module_utils.common import Json
from . import identity
from .progress import STAMPED

_DIRECTORY = Path(__file__).parents[3] / "playbooks" / "internal"
_SETTINGS = {
    # The run has asked for these already, and hands them over.
    "ANSIBLE_ASK_PASS": "false",
    "ANSIBLE_BECOME_ASK_PASS": "false",
    "ANSIBLE_ASK_VAULT_PASS": "false",
    "ANSIBLE_INVENTORY_ENABLED": "yaml",
    "ANSIBLE_STDOUT_CALLBACK": "default",
    # Such as one that sends a mail at the end of every playbook.
    "ANSIBLE_CALLBACKS_ENABLED": "default",
    "ANSIBLE_RETRY_FILES_ENABLED": "false",
    "PYTHONUNBUFFERED": "1",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LAST_WORDS = 2000


class _Inventory(yaml.SafeDumper):
    """The values have been through Jinja, and must not go through it again."""


_Inventory.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("!unsafe" if "{" in text else "tag:yaml.org,2002:str", text, '"')
)


class Playbook:
    def __init__(self, name: str, variables: Mapping[str, Json], forks: int, is_quiet: bool) -> None:
        """variables are by host. A quiet one shows only its lines of news."""
        self.hosts, self._is_quiet = list(variables), is_quiet and not context.CLIARGS.get("verbosity")
        self._output, self._shown, self.last_words = tempfile.TemporaryFile(), 0, ""  # noqa: SIM115
        flags = ["-v"] * context.CLIARGS.get("verbosity", 0) + ["--diff"] * bool(context.CLIARGS.get("diff"))
        environment = {
            **os.environ,
            **_SETTINGS,
            "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(AnsibleCollectionConfig.collection_paths),
            identity.RUN_PID: str(identity.own()["pid"]),
        }
        # In memory alone, since it may hold passwords.
        with open(os.memfd_create("inventory"), "w", encoding="utf-8") as inventory:
            yaml.dump({"all": {"hosts": dict(variables)}}, inventory, _Inventory, sort_keys=False)
            inventory.flush()
            command = [sys.executable, "-m", "ansible.cli.playbook", f"--inventory=/proc/self/fd/{inventory.fileno()}"]
            self._process = subprocess.Popen(
                [*command, f"--forks={forks}", *flags, str(_DIRECTORY / f"{name}.yml")],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                env=environment,
                pass_fds=[inventory.fileno()],
            )

    def poll(self) -> int | None:
        """Show what it has printed since the last time. Returns its exit code once it has ended."""
        code, descriptor = self._process.poll(), self._output.fileno()
        unseen = os.pread(descriptor, os.fstat(descriptor).st_size - self._shown, self._shown)
        whole = unseen if code is not None else unseen[: unseen.rfind(b"\n") + 1]
        self._shown += len(whole)
        text = whole.decode(errors="replace")
        self.last_words = (self.last_words + _COLOUR.sub("", text))[-_LAST_WORDS:]
        lines = [line for line in text.splitlines() if not self._is_quiet or STAMPED.match(line)]
        if lines:
            # It writes to Ansible's log itself.
            Display().display("\n".join(lines), screen_only=True)
        if code is not None:
            self._output.close()
        return code

    def end(self) -> None:
        self._process.terminate()

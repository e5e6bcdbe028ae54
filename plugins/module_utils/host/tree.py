"""Read access to a node through a root directory: the live node, a sosreport or a test capture."""

import os
import re
import shutil
from typing import Callable, List, NamedTuple, Optional, Sequence, Set, TypeVar

from ..common import TuningError
from ..values import cpulist

_COMMAND_PATH = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin"
_COMMAND_TIMEOUT_S = 120
_SHOWN_OUTPUT = 2000
# After any installation, Ubuntu would restart every daemon that has an old library, under running jobs.
_QUIET_APT = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
Answer = TypeVar("Answer")


class Output(NamedTuple):
    status: int
    text: str
    error: str = ""


class Mount(NamedTuple):
    source: str
    path: str
    kind: str
    options: List[str]


class Host:
    def __init__(self, root: str = "/") -> None:
        self.root = root

    @property
    def is_capture(self) -> bool:
        return self.root != "/"

    @property
    def is_booted(self) -> bool:
        """Whether the kernel is this node's own. A container or a chroot sees its host's, and must not tune it."""
        containers = ("/.dockerenv", "/run/.containerenv", "/run/systemd/container")
        if self.is_capture or not self.exists("/run/systemd/system") or any(map(self.exists, containers)):
            return False
        return os.geteuid() != 0 or os.path.samefile("/proc/1/root", "/")

    def path(self, path: str) -> str:
        return os.path.join(self.root, path.lstrip("/"))

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.path(path))

    def read_bytes(self, path: str) -> Optional[bytes]:
        """None for a file that is missing or unreadable, as sysfs files often are."""
        try:
            with open(self.path(path), "rb") as stream:
                return stream.read()
        except OSError:
            return None

    def read(self, path: str) -> Optional[str]:
        data = self.read_bytes(path)
        return None if data is None else data.decode(errors="replace").strip(" \t\n\0")

    def lines(self, path: str) -> List[str]:
        return (self.read(path) or "").splitlines()

    def read_int(self, path: str) -> Optional[int]:
        text = self.read(path) or ""
        return int(text) if re.fullmatch("-?[0-9]+", text) else None

    def read_cpus(self, path: str) -> Set[int]:
        """A list of CPUs or nodes. The kernel prints "(null)" for some empty ones."""
        return cpulist.parse((self.read(path) or "").replace("(null)", ""))

    def read_mask(self, path: str) -> Set[int]:
        return cpulist.parse_mask(self.read(path) or "")

    def names(self, directory: str) -> List[str]:
        try:
            return sorted(os.listdir(self.path(directory)))
        except OSError:
            return []

    def numbered(self, directory: str, prefix: str = "", suffix: str = "") -> List[int]:
        """The numbers in names such as cpu12 or hugepages-2048kB."""
        matches = (re.fullmatch(f"{prefix}([0-9]+){suffix}", name) for name in self.names(directory))
        return sorted(int(match.group(1)) for match in matches if match)

    def mounts(self) -> List[Mount]:
        rows = (line.split() for line in self.lines("/proc/mounts"))
        return [Mount(row[0], row[1], row[2], row[3].split(",")) for row in rows if len(row) > 3]

    def ask(self, question: str, answer: Callable[[], Answer]) -> Answer:
        """For what no file and no command tells, such as free space. A capture keeps the answer, as JSON."""
        return answer()

    def which(self, program: str) -> Optional[str]:
        return None if self.is_capture else shutil.which(program, path=_COMMAND_PATH)

    def run(self, argv: Sequence[str], stdin: bytes = b"", is_patient: bool = False) -> Output:
        """A patient run is for a package manager: it is never cut short, and keeps the caller's proxy settings."""
        # Late, for the sake of 'node-tuning run'.
        import subprocess

        inherited = {**os.environ, **_QUIET_APT} if is_patient else {}
        program = self.which(argv[0])
        if program is None:
            return Output(127, "", f"{argv[0]} is not installed")
        try:
            done = subprocess.run(
                [program, *argv[1:]],
                input=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**inherited, "PATH": _COMMAND_PATH, "LC_ALL": "C"},
                timeout=None if is_patient else _COMMAND_TIMEOUT_S,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return Output(124, "", f"no answer in {_COMMAND_TIMEOUT_S} s")
        return Output(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))

    def run_with_profile(self, argv: Sequence[str]) -> Output:
        """In the environment of root's login, which is where sites put their scheduler's paths."""
        return self.run(["bash", "-c", 'argv=("$@"); . /etc/profile > /dev/null 2>&1; exec "${argv[@]}"', "-", *argv])

    def run_checked(self, argv: Sequence[str], stdin: bytes = b"", is_patient: bool = False) -> str:
        output = self.run(argv, stdin, is_patient)
        if output.status:
            raise TuningError(f"'{' '.join(argv)}' failed: {(output.error or output.text).strip()[-_SHOWN_OUTPUT:]}")
        return output.text

    def write_knob(self, path: str, value: str) -> None:
        """Write to a kernel file. Every write to /proc and /sys passes this guard."""
        self._require_booted(path)
        with open(self.path(path), "wb", buffering=0) as stream:
            stream.write(value.encode() + b"\n")

    def set_affinity(self, thread_id: int, cpus: Set[int]) -> None:
        self._require_booted(f"thread {thread_id}")
        os.sched_setaffinity(thread_id, cpus)

    def _require_booted(self, target: str) -> None:
        if not self.is_booted:
            raise TuningError(f"{target} belongs to another machine's kernel, so it stays as it is")

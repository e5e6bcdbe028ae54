"""Time how node-tuning why reads and ranks a million events, and ten million: python -m bench.trace_reading

recorded/ has four seconds of a test guest's trace, with every plant of molecule/diagnosis and a job that writes to its
disk, and the threads of that trace. It is repeated with later times.
"""

import json
import lzma
import re
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.diagnosis import why
from plugins.module_utils.operations.diagnosis.owners import Owners
from plugins.module_utils.operations.diagnosis.ranking import Ranking
from plugins.module_utils.operations.diagnosis.remedies import Adviser
from plugins.module_utils.state.generation import NO_GENERATION
from plugins.module_utils.state.live import LiveNode
from tests.unit.machine import Machine
from tests.unit.made_up_trace import Task, add_process

from .playbook_cost import judge

RECORDED = Path(__file__).with_name("recorded")
EVENTS, ROUNDS = 1_000_000, 3
MOST_SECONDS, MOST_MB, MOST_GROWTH = 10, 200, 12
CPUS, WORST = set(range(2, 8)), "python3 (backup.service)"
_SECOND = re.compile(rb" +([0-9]+)(?=\.[0-9]{6}: )")


def write_trace(path: Path, events: int) -> why.Window:
    recorded = lzma.decompress((RECORDED / "why.trace.xz").read_bytes())
    parts = _SECOND.split(recorded)
    seconds = list(map(int, parts[1::2]))
    length, copies = seconds[-1] - seconds[0] + 1, -(-events // len(seconds))
    with path.open("wb") as stream:
        for copy in range(copies):
            parts[1::2] = [b" %5d" % (second + copy * length) for second in seconds]
            stream.write(b"".join(parts))
    return why.Window(seconds[0] * 10**6, (seconds[0] + copies * length) * 10**6)


def chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from iter(lambda: stream.read(1 << 20), b"")


def read(root: Path, path: Path, window: why.Window) -> tuple[int, float, float]:
    """The events, the seconds and the MB, in a process of its own."""
    host, start = Host(str(root)), time.perf_counter()
    owners = Owners(host)
    owners.read_all()
    reader = why.follow(chunks(path), window, dict.fromkeys(CPUS), owners)
    for track in reader.tracks.values():
        track.finish(window.ended_us)
    ranking = Ranking(reader.tracks, Adviser(LiveNode(host, NO_GENERATION), CPUS).describe)
    causes = ranking.causes()
    ranking.per_cpu(causes)
    if max(causes, key=lambda cause: cause["stolen_us"])["name"] != WORST:
        sys.exit(f"{WORST} is not the worst cause")
    return reader.events, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        root = Machine(Path(name, "node")).root
        for thread, (command, cgroup) in json.loads((RECORDED / "why.threads.json").read_text()).items():
            add_process(root, Task(command, int(thread), cgroup))
        small, large = Path(name, "small"), Path(name, "large")
        windows = {small: write_trace(small, EVENTS)}
        windows[large] = write_trace(large, 10 * small.read_bytes().count(b"\n"))
        rounds = []
        for _ in range(ROUNDS):
            with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
                rounds.append([pool.submit(read, root, *each).result() for each in windows.items()])
    medians = [[statistics.median(column) for column in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]
    for events, seconds, megabytes in medians:
        print(f"{events:,} events: {seconds:.1f} s and {megabytes:.0f} MB")
    (_, seconds, megabytes), (_, longer, _) = medians
    return judge(
        ("seconds", seconds, MOST_SECONDS),
        ("MB", megabytes, MOST_MB),
        ("times as long for ten times the events", longer / seconds, MOST_GROWTH),
    )


if __name__ == "__main__":
    sys.exit(main())

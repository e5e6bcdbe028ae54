"""Time the summary and page of diagnose.yml on 2,000 made-up nodes of 128 CPUs: python -m bench.diagnosis_scale"""

import gc
import resource
import sys
import tempfile
import time
from pathlib import Path

from plugins.plugin_utils.diagnosis import findings, page, summary
from tests.controller import synthetic_diagnoses as made_up
from tests.controller.synthetic_fleet import FULL_SIZE, write_full_size

from .playbook_cost import judge

NODES = 2_000
MOST_SECONDS, MOST_MB, MOST_PAGE_MB = 30, 500, 10


def write_fleet(directory: Path) -> None:
    """Each node has its HOST.json too. One in 100 has a stray process, and one in 200 is slow in its benchmarks."""
    write_full_size(directory, range(NODES))
    healthy = [made_up.full_size_diagnosis(seed) for seed in range(21)]
    disturbed = made_up.full_size_diagnosis(0, made_up.BACKUP)
    for number in range(NODES):
        found = disturbed if number % 100 == 42 else healthy[number % len(healthy)]
        made_up.save(directory, f"n{number:05}", found, FULL_SIZE[(0, 1, 0, 2, 0)[number % 5]])


def main() -> int:
    """Without Ansible, since only what a play has itself brought back from nodes counts in its totals."""
    with tempfile.TemporaryDirectory() as name:
        directory, path = Path(name), Path(name, "page.html")
        write_fleet(directory)
        # As the task does.
        gc.disable()
        start = time.perf_counter()
        found = findings.examine(directory, made_up.RUN, [])
        summary.summarise(found)
        page.write(path, found)
        seconds, page_mb = time.perf_counter() - start, path.stat().st_size / 1e6
        read_mb = sum(each.stat().st_size for each in directory.rglob("*.json")) / 1e6
    peak_kib = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(f"{len(found.current)} nodes, of which {len(found.slow)} are slow, and {read_mb:.0f} MB of JSON")
    return judge(
        ("seconds", seconds, MOST_SECONDS),
        ("MB", peak_kib * 1024 / 1e6, MOST_MB),
        ("MB of page", page_mb, MOST_PAGE_MB),
    )


if __name__ == "__main__":
    sys.exit(main())

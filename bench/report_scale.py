"""Time playbooks/report.yml on made-up fleets of 1,000 and 10,000 nodes: python -m bench.report_scale"""

import sys
import tempfile
from pathlib import Path

from tests.controller.synthetic_fleet import write_full_size

from .playbook_cost import Cost, judge, run_playbook

SMALL, LARGE = 1_000, 10_000
RUNS = 3
MOST_SECONDS, MOST_MB, MOST_GROWTH = 20, 1000, 12


def measure(directory: Path, nodes: int) -> Cost:
    arguments = ["-i", "localhost,", "playbooks/report.yml", "-e", f"node_tuning_report_dir='{directory}'"]
    runs = sorted(run_playbook(*arguments) for run in range(RUNS))
    cost = runs[RUNS // 2]._replace(peak_mb=max(run.peak_mb for run in runs))
    read_mb, page_mb = (sum(path.stat().st_size for path in directory.glob(end)) / 1e6 for end in ("*.json", "*.html"))
    print(
        f"{nodes:6} nodes, {read_mb:4.0f} MB of JSON: {cost.seconds:4.1f} s "
        f"({runs[0].seconds:.1f} to {runs[-1].seconds:.1f}), {cost.cpu_seconds:.1f} CPU s, "
        f"peak RSS {cost.peak_mb:.0f} MB, page {page_mb:.1f} MB"
    )
    return cost


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_full_size(directory, range(SMALL))
        small = measure(directory, SMALL)
        write_full_size(directory, range(SMALL, LARGE))
        large = measure(directory, LARGE)
    return judge(
        ("seconds", large.seconds, MOST_SECONDS),
        ("MB", large.peak_mb, MOST_MB),
        (f"times the time of {SMALL} nodes", large.seconds / small.seconds, MOST_GROWTH),
    )


if __name__ == "__main__":
    sys.exit(main())

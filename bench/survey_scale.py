"""Time playbooks/survey.yml on 100 and 1,000 simulated nodes, beside a play that pings: python -m bench.survey_scale

Each node is this machine, over a local connection. The survey only reads it.
"""

import sys
import tempfile
from pathlib import Path

from .playbook_cost import Cost, judge, run_playbook

SMALL, LARGE = 100, 1_000
FORKS = 10
MOST_GROWTH, MOST_OVER_PING = 12, 4
PING = "- {hosts: all, gather_facts: false, tasks: [ansible.builtin.ping: ]}"
VARIABLES = f"""[all:vars]
ansible_connection=local
ansible_become=false
ansible_python_interpreter={sys.executable}
node_tuning_scheduler=none
"""


def measure(directory: Path, nodes: int) -> tuple[Cost, Cost]:
    inventory, ping, reports = directory / "hosts.ini", directory / "ping.yml", directory / str(nodes)
    inventory.write_text(f"n[1:{nodes}]\n{VARIABLES}node_tuning_report_dir={reports}\n")
    ping.write_text(PING)
    pinged, surveyed = (
        run_playbook("-i", str(inventory), f"--forks={FORKS}", play) for play in (str(ping), "playbooks/survey.yml")
    )
    if len(list(reports.glob("*.json"))) != nodes:
        sys.exit("the survey did not read every node")
    for name, cost in (("ping", pinged), ("survey", surveyed)):
        print(f"{nodes:5} nodes, {name:6}: {cost.seconds:5.1f} s, {cost.cpu_seconds:.0f} CPU s, {cost.peak_mb:.0f} MB")
    return pinged, surveyed


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        (_, small), (ping, large) = (measure(Path(name), nodes) for nodes in (SMALL, LARGE))
    return judge(
        (f"times the time of {SMALL} nodes", large.seconds / small.seconds, MOST_GROWTH),
        (f"times the memory of {SMALL} nodes", large.peak_mb / small.peak_mb, MOST_GROWTH),
        ("times the time of a ping", large.seconds / ping.seconds, MOST_OVER_PING),
        ("times the memory of a ping", large.peak_mb / ping.peak_mb, MOST_OVER_PING),
    )


if __name__ == "__main__":
    sys.exit(main())

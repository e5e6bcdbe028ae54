"""Record a release: in its checkout, with ../shared beside it, run 'python -m tests.released.record'."""

import sys
import tempfile
from pathlib import Path
from unittest import mock

from plugins.plugin_utils import documents, report
from tests.controller import synthetic_fleet
from tests.unit.node_steps import PARTITIONED, plan

from . import names, nodes, plans, public, recordings


def write_reports(node, directory):
    """The HOST.json of a tuned node with checks, probes and a comparison, and its baseline."""
    measured = synthetic_fleet.measured_node(synthetic_fleet.SMALL)
    news = {
        "checks": public.verified(node)[0]["checks"],
        "probes": measured["probes"],
        "comparison": synthetic_fleet.comparison(measured, "accepted"),
    }
    (directory / "n1.json").unlink(missing_ok=True)
    report.update(directory / "n1.json", public.facts(node), plan(node, PARTITIONED), news)
    baseline = {"cpus": "2-7", "capacity": {"cpus": 6, "memory_kib": 28 << 20}, "probes": measured["probes"]}
    documents.write(directory / "baselines/n1.json", baseline)


def _in_new_directory(work, *arguments):
    with tempfile.TemporaryDirectory() as root:
        return work(*arguments, Path(root))


def _record_reports(root):
    node = nodes.restore_node("partitioned", recordings.load("nodes/partitioned"), root)
    with mock.patch.object(sys, "executable", "/usr/bin/python3"):
        write_reports(node, recordings.DIRECTORY / "reports")


def main():
    recordings.save("names", names.read_names(), depth=2)
    for name in plans.machine_names():
        recordings.save(f"plans/{name}", _in_new_directory(plans.read_plans, name), depth=2)
    for name in nodes.SITUATIONS:
        recordings.save(f"nodes/{name}", _in_new_directory(nodes.record_node, name), depth=2)
    _in_new_directory(_record_reports)


if __name__ == "__main__":
    with public.same_everywhere():
        main()

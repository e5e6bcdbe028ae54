"""A rollout over a modelled cluster that is always full: python -m bench.busy_cluster --nodes 2000 --seed 1 --json

The passes and their decisions are the collection's own. The clock, the nodes and their jobs are simulated.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
import time
from pathlib import Path

from plugins.module_utils.common import Json
from plugins.plugin_utils.rollout.ledger import Ledger
from plugins.plugin_utils.rollout.limits import agreed_rules
from plugins.plugin_utils.rollout.supervisor import Supervisor

from .model_cluster import ModelCluster
from .model_node import HOUR, WORKLOADS
from .playbook_cost import judge

_DAY_S, _RACK_SIZE, _DEFAULT_SHARE_OUT = 24 * HOUR, 20, 0.1
_MOST_OVER_BOUND, _LONGEST_FORK_WAIT_MINUTES, _LONGEST_PASS_S = 1.1, 15, 5


def _cluster(options: argparse.Namespace) -> ModelCluster:
    variables = {
        "drain_method": "reservation" if options.reservations else "drain",
        "max_out_by_group": {"rack*": options.rack_cap} if options.rack_cap else {},
    }
    work_s = options.work_minutes * 60
    return ModelCluster(options.nodes, options.seed, options.jobs, variables, options.forks, work_s, _RACK_SIZE)


def _cap(options: argparse.Namespace) -> int:
    by_racks = options.rack_cap * math.ceil(options.nodes / _RACK_SIZE) if options.rack_cap else options.nodes
    return min(max(int(options.nodes * _DEFAULT_SHARE_OUT), 1), int(by_racks))


def _bound_s(cluster: ModelCluster, cap: int) -> float:
    """Each node takes a place under the cap while it empties and is changed, and no place is ever unused."""
    emptying_s = statistics.fmean(max((job.ends for job in node.jobs(0)), default=0) for node in cluster.nodes.values())
    return len(cluster.nodes) * max((emptying_s + cluster.work_s) / cap, cluster.work_s / cluster.forks)


def simulate(options: argparse.Namespace) -> Json:
    cluster, cap = _cluster(options), _cap(options)
    bound_s = _bound_s(cluster, cap)
    cluster.supervisor().run()
    ahead = cluster.first_forecast
    return {
        "nodes": options.nodes,
        "done": len(cluster.tuned),
        "stopped": cluster.stop and cluster.stop.reason,
        "days": round(cluster.clock / _DAY_S, 2),
        "bound_days": round(bound_s / _DAY_S, 2),
        "most_out": cluster.most_out,
        "cap": cap,
        "most_out_in_a_rack": cluster.most_out_in_a_rack,
        "most_at_work": cluster.most_at_work,
        "jobs_killed": cluster.jobs_killed,
        "idle_node_hours": round(sum(node.idle_node_s for node in cluster.nodes.values()) / HOUR),
        "longest_fork_wait_minutes": round(cluster.longest_fork_wait_s / 60, 1),
        "longest_wait_minutes": round(cluster.longest_wait_s / 60, 1),
        "forecast_days": ahead and round(ahead.seconds / _DAY_S, 2),
        "forecast_idle_node_hours": ahead and round(ahead.core_hours / cluster.read("n0").entry["cores"]),
    }


class _PassEnded(Exception):
    pass


def time_a_pass(options: argparse.Namespace) -> float:
    """From reading a real ledger to writing the decision, when half of the nodes are done and the caps are free."""
    cluster = _cluster(options)
    cluster.supervisor()
    for host in list(cluster.nodes)[::2]:
        cluster.finish(host)

    def end(steps: dict[str, str]) -> None:
        if "drain" in steps.values():
            raise _PassEnded

    cluster.visit = end  # type: ignore[method-assign]
    with tempfile.TemporaryDirectory() as directory:
        book = Ledger(Path(directory, "nodes.jsonl"))
        book.replace(cluster.book.load())
        began = time.perf_counter()
        try:
            Supervisor(book, cluster, "1", cluster.nodes, agreed_rules({"all": cluster.values}), cluster.forks).run()
        except _PassEnded:
            return time.perf_counter() - began
    sys.exit("the pass closed no node")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.busy_cluster", description=__doc__)
    parser.add_argument("--nodes", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--forks", type=int, default=50)
    parser.add_argument("--jobs", choices=WORKLOADS, default="staggered", help="16 of 48 hours, or of 1 to 48")
    parser.add_argument("--work-minutes", type=float, default=30, help="how long changing a node takes")
    parser.add_argument("--reservations", action="store_true", help="in place of drains")
    parser.add_argument("--rack-cap", type=int, default=0, help=f"the most out of each rack of {_RACK_SIZE}")
    parser.add_argument("--time-a-pass", action="store_true", help="only time one pass's decision")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    if min(options.nodes, options.forks) < 1 or options.work_minutes <= 0 or options.rack_cap < 0:
        parser.error("the numbers must be above 0")
    return options


def main() -> int:
    options = parse(sys.argv[1:])
    figures = {"pass_seconds": round(time_a_pass(options), 2)} if options.time_a_pass else simulate(options)
    if options.json:
        print(json.dumps(figures))
        return 0
    print("\n".join(f"{name}: {value}" for name, value in figures.items()))
    if options.time_a_pass:
        return judge(("seconds for a pass", figures["pass_seconds"], _LONGEST_PASS_S))
    return judge(
        ("nodes left", figures["nodes"] - figures["done"], 0),
        ("jobs killed", figures["jobs_killed"], 0),
        ("nodes out at once", figures["most_out"], figures["cap"]),
        ("times the bound", figures["days"] / max(figures["bound_days"], 0.01), _MOST_OVER_BOUND),
        ("minutes of waiting for a fork", figures["longest_fork_wait_minutes"], _LONGEST_FORK_WAIT_MINUTES),
    )


if __name__ == "__main__":
    sys.exit(main())

"""Made-up diagnoses, stored as diagnose.yml stores them."""

import json
import random
from typing import NamedTuple

from plugins.module_utils.common import timestamp
from plugins.module_utils.values.diagnosis import DISTURBANCES, PROBED
from plugins.plugin_utils.diagnosis import files
from plugins.plugin_utils.fleet.reading import read_node

from . import synthetic_fleet

RUN, SECONDS, SLOTS = "this run", 10, 100


class Source(NamedTuple):
    kind: str
    name: str
    # What it takes of each of its CPUs' time.
    share: float = 0
    # None for all.
    cpus: tuple[int, ...] | None = None
    slots: range = range(SLOTS)


TICK = Source("timer", "tick_nohz_handler", 0.002)
VMSTAT = Source("workqueue", "vmstat_update", 0.0002, slots=range(3, SLOTS, 10))
BACKUP = Source("thread", "rsync (backup.service)", 0.3, (2, 3), range(20, 70))
THROTTLED = Source("throttling", "thermal throttling")


def _cause(source, cpus, stolen_us):
    return {
        "kind": source.kind,
        "name": source.name,
        "cpus": list(cpus),
        "count": len(source.slots) * len(cpus),
        "stolen_us": stolen_us * len(cpus),
        "longest_us": stolen_us // len(source.slots),
        "detail": f"This is what is particular to {source.name} here.",
        "remedy": f"Move {source.name} to the housekeeping CPUs, which node_tuning_profile=partitioned does.",
        "command": "systemctl set-property --runtime system.slice AllowedCPUs=0-1" if source.kind == "thread" else "",
    }


def diagnosis(*sources, cpus=range(8), scale=1, mode=PROBED, **unexplained):
    sources = sorted(sources, key=lambda each: -each.share * len(each.cpus or cpus))
    causes, stolen, timelines = [], dict.fromkeys(cpus, 0), {cpu: {} for cpu in cpus}
    for index, source in enumerate(sources):
        stolen_us = round(scale * source.share * SECONDS * 1e6)
        causes.append(_cause(source, source.cpus or cpus, stolen_us))
        for cpu in (source.cpus or cpus) if stolen_us else ():
            stolen[cpu] += stolen_us
            for slot in source.slots:
                timelines[cpu].setdefault(slot, []).append((stolen_us // len(source.slots), index))
    per_cpu = [
        {"cpu": cpu, "interrupts": 10, "switches": 2, "stolen_us": stolen[cpu]}
        | {"timeline": [[slot, sum(us for us, _ in took), max(took)[1]] for slot, took in sorted(slots.items())]}
        for cpu, slots in timelines.items()
    ]
    return {
        "format": 1,
        "time": timestamp(),
        "mode": mode,
        "cpus": list(cpus),
        "seconds": SECONDS,
        "slots": SLOTS,
        "causes": causes,
        "unexplained": dict.fromkeys(("count", "stolen_us", "longest_us", "smi_count", "steal_us")) | unexplained,
        "per_cpu": per_cpu,
        "events": {"read": 1000, "lost": 0},
        "notes": [],
    }


def save(directory, name, found, kind=synthetic_fleet.SMALL, **changes):
    """As files.store does, without its wait for the disk."""
    path = files.path_for(str(directory), name)
    path.parent.mkdir(exist_ok=True)
    stored = {"format": 1, "run": RUN, "read_at": timestamp(), "out_of_date": None, "asked_cpus": ""}
    stored |= {"hardware": read_node(name, synthetic_fleet.document(kind)).hardware._asdict(), "diagnosis": found}
    path.write_text(json.dumps(stored | changes, separators=(",", ":")))
    return path


def full_size_diagnosis(seed, *more):
    """As large as one can be: 50 causes, and a loss in every slot of 128 CPUs."""
    chance, kinds = random.Random(seed), list(DISTURBANCES)
    small = [
        Source(
            kinds[number % len(kinds)],
            f"cause_{number}",
            chance.uniform(0.0001, 0.0005),
            tuple(sorted(chance.sample(range(128), 64))),
            range(chance.randrange(20), SLOTS, chance.randrange(20, 60)),
        )
        for number in range(49 - len(more))
    ]
    return diagnosis(TICK, *more, *small, cpus=range(128), scale=chance.lognormvariate(0, 0.2))

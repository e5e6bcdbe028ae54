"""What a node still lacks, by a dry run of the very functions that would supply it."""

from ..areas.registry import AREAS, NAMES
from ..common import Json
from ..host.tree import Host
from ..state.changes import Changes
from . import gate, lifecycle
from .apply import update_areas
from .jobs import software


def survey(host: Host, generation: Json) -> Json:
    for area in AREAS:
        if area.name in generation["sections"]:
            area.require_ready(generation["sections"][area.name], host)
    trials = {name: Changes(host, dry_run=True) for name in (*NAMES, "boot", "job_software")}
    for name in NAMES:
        update_areas(trials[name], generation, [name])
    lifecycle.stage(trials["boot"], generation)
    software.provide(trials["job_software"], generation)
    # What is yet to be installed hides these areas' own work.
    for name in ("huge_malloc", "kernel_modules"):
        trials[name].log += trials["job_software"].log
    return {
        "work": [name for name, changes in trials.items() if changes.log],
        "awaits_promotion": lifecycle.awaits_promotion(host, generation["id"]),
        "gate": gate.state(host),
    }

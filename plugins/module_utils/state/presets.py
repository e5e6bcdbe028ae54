"""The presets that a node offers, and the one that a job has: a layer above the policy's values.

It is all under /run, since a boot ends every job and puts the policy in force.
"""

from typing import ContextManager, Dict, List, Optional

from ..common import PRESETS, RUN, Record
from ..host.tree import Host
from . import locks
from .documents import Document


class Offered(Record):
    names: List[str]


class Preset(Record):
    """In this node's own files, so that a prolog has nothing to look for."""

    knobs: Dict[str, str]
    # The files that those writes may change on the side.
    bystanders: List[str]


class JobPreset(Record):
    name: str
    job: str


class Layer(JobPreset):
    # Slurm's name for the node.
    node: str
    knobs: Dict[str, str]
    # What each knob and bystander is to hold after the job. A change of the policy meanwhile is made here.
    below: Dict[str, str]
    # False while it is being put on or taken off.
    is_on: bool
    # Why it could not be taken off.
    fault: Optional[str]


class Refusals(Record):
    # By job, why it runs without the preset that it named.
    reasons: Dict[str, str]


_REAPPLY = "run 'node-tuning apply'"
OFFERED = Document(PRESETS, Offered, _REAPPLY)
LAYER = Document(
    f"{RUN}/job-preset.json", Layer, "it held the values that a job's preset replaced, so drain the node and reboot it"
)
REFUSALS = Document(f"{RUN}/refused-presets.json", Refusals)


def preset_file(name: str) -> Document[Preset]:
    return Document(f"{RUN}/presets/{name}.json", Preset, _REAPPLY)


def in_force(host: Host) -> Optional[JobPreset]:
    layer = LAYER.peek(host)
    return JobPreset(name=layer["name"], job=layer["job"]) if layer else None


def exclusive(host: Host) -> ContextManager[None]:
    """Not the lock of a whole change, which is held while packages are installed. No job should wait for that."""
    return locks.held(host, "presets.lock")

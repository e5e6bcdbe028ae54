"""The batch systems."""

from typing import Dict, Type

from .htcondor import HTCondor
from .lsf import Lsf
from .pbs import Pbs
from .scheduler import Scheduler
from .slurm import Slurm

_KINDS = (
    Slurm,
    HTCondor,
    Lsf,
    Pbs,
)
SCHEDULERS: Dict[str, Type[Scheduler]] = {kind.name: kind for kind in _KINDS}
UNITS = [unit for scheduler in SCHEDULERS.values() for unit in scheduler.units]

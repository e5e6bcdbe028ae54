"""A node's saved measurement, for benchmark.yml to compare with."""

import math
import os
from pathlib import Path
from typing import cast

from ..module_utils.common import PREFIX, Json, TuningError
from ..module_utils.operations.probes.results import Measured
from . import documents


def path_for(values: Json, host: str) -> Path:
    return documents.path_for(values["baseline_dir"] or os.path.join(values["report_dir"], "baselines"), host)


def load(path: Path) -> Measured | None:
    if not path.exists():
        return None
    try:
        baseline = documents.read(path, {"probes": dict, "capacity": dict})
        if not _is_whole(baseline):
            raise TuningError("a measurement in it is damaged")
    except documents.NewerFormat as error:
        raise documents.NewerFormat(f"The baseline {path} cannot be used: {error}.") from None
    except TuningError as error:
        raise TuningError(f"The baseline {path} cannot be used: {error}. {PREFIX}save_baseline replaces it.") from None
    return cast(Measured, baseline)


def _is_whole(baseline: Json) -> bool:
    try:
        probes = baseline["probes"].values()
        series = [metric["samples"] for probe in probes for metric in probe["metrics"].values()]
        return (
            all(isinstance(probe[key], str) for probe in probes for key in ("status", "message", "program", "cpus"))
            and all(samples and all(map(math.isfinite, samples)) for samples in series)
            and all(isinstance(baseline["capacity"][key], int) for key in ("cpus", "memory_kib"))
        )
    except (AttributeError, KeyError, TypeError, OverflowError):
        return False

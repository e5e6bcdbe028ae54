"""The site's own benchmark: a shell command, and a pattern that finds its score."""

import json
import math
import re
from typing import Optional

from ...common import PREFIX
from ...values import cpulist
from ...values.probe_catalog import FAILED
from .launcher import Limit
from .results import Measurement, ProbeSettings, Stopped
from .session import Session

_A_NUMBER_ALONE = r"(?m)^\s*([-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?)\s*$"


def identity(settings: ProbeSettings) -> bytes:
    """Scores are comparable only where this is equal."""
    return json.dumps(
        [settings["benchmark_command"], settings["benchmark_score"], settings["benchmark_better"]]
    ).encode()


def read_score(output: str, pattern: Optional[str]) -> float:
    """The last match counts, since a benchmark prints its total after its parts."""
    matches = list(re.finditer(pattern or _A_NUMBER_ALONE, output, re.MULTILINE))
    if not matches:
        wanted = f"match of {PREFIX}benchmark_score" if pattern else "line with a number alone"
        raise Stopped(FAILED, f"its output has no {wanted}; it ends with {output.strip()[-200:]!r}")
    text = matches[-1].group(matches[-1].re.groups) or ""
    try:
        score = float(text)
    except ValueError:
        score = math.nan
    if not 0 < score < math.inf:
        raise Stopped(FAILED, f"its score, {text[:60]!r}, is not a positive number with a decimal point or none")
    return score


def measure(session: Session) -> Measurement:
    settings, cpus = session.settings, cpulist.render(session.cpus)
    seconds = settings["benchmark_timeout"]
    # timeout ends the command even if the connection, and this process with it, is lost.
    wrappers = ["timeout", "--signal=KILL", str(seconds + 10), "taskset", "--cpu-list", cpus]
    # Not as an argument, in which a recent systemd-run would expand the variables.
    variables = {"CPUS": cpus, "CPU_COUNT": str(len(session.cpus)), "COMMAND": settings["benchmark_command"] or ""}
    output = session.launcher.run(
        [*wrappers, "sh", "-c", 'eval "$NODE_TUNING_COMMAND"'],
        Limit(seconds, f"{PREFIX}benchmark_timeout, {seconds} s"),
        site_variables={f"NODE_TUNING_{name}": value for name, value in variables.items()},
    )
    if output.status:
        raise Stopped(FAILED, f"it ended with status {output.status}: {(output.error or output.text).strip()[-300:]}")
    return Measurement({"score": read_score(output.text, settings["benchmark_score"])}, {})

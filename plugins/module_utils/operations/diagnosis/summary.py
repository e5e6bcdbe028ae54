"""A diagnosis in words, for a terminal."""

import textwrap
from typing import List

from ...values import cpulist
from ...values.diagnosis import PROBED, SLOWDOWNS, Cause, Diagnosis, Unexplained
from .owners import printable

_SHOWN, _WIDTH = 10, 110
_INDENT = " " * 4


def _time(microseconds: int) -> str:
    if microseconds < 1000:
        return f"{microseconds} us"
    return f"{microseconds / 1e3:.1f} ms" if microseconds < 1_000_000 else f"{microseconds / 1e6:.2f} s"


def _on(cpus: List[int]) -> str:
    return f"CPU{'s' * (len(cpus) > 1)} {cpulist.render(cpus)}"


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def _advice(cause: Cause) -> List[str]:
    words = f"{cause['detail']} {cause['remedy']}".strip()
    lines = textwrap.wrap(words, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT, break_on_hyphens=False)
    return lines + ([f"{_INDENT}$ {cause['command']}"] if cause["command"] else [])


def _disturbances(causes: List[Cause]) -> List[str]:
    lines = []
    for rank, cause in enumerate(causes[:_SHOWN], 1):
        name = f"{rank:2}. {cause['kind'].replace('_', ' ')}: {cause['name']}"
        figures = f"{_time(cause['stolen_us'])} from {_on(cause['cpus'])}, {_times(cause['count'])}"
        lines += [name, f"{_INDENT}It took {figures}, and at most {_time(cause['longest_us'])} at once."]
        lines += _advice(cause)
    more = [f"{len(causes) - _SHOWN} smaller causes are shown with --json."] if len(causes) > _SHOWN else []
    return lines + more or ["The trace shows nothing that took time from a job."]


def _unexplained(found: Unexplained) -> str:
    parts = ["not measured, since only the probe can see it"]
    if found["stolen_us"] is not None:
        parts = [f"{_time(found['stolen_us'])} in {found['count']} gaps, the longest {_time(found['longest_us'] or 0)}"]
    parts += [f"the firmware took {found['smi_count']} SMIs"] if found["smi_count"] else []
    parts += [f"the hypervisor stole {_time(found['steal_us'])}"] if found["steal_us"] else []
    return f"unexplained: {'; '.join(parts)}."


def render(diagnosis: Diagnosis) -> str:
    how = "with the probe on each" if diagnosis["mode"] == PROBED else "only watching"
    events = f"{diagnosis['events']['read']} events read, {diagnosis['events']['lost'] or 'none'} lost"
    slow = [cause for cause in diagnosis["causes"] if cause["kind"] in SLOWDOWNS]
    paragraphs = [
        [f"Traced {_on(diagnosis['cpus'])} for {diagnosis['seconds']:.1f} s, {how}: {events}.", *diagnosis["notes"]],
        [line for cause in slow for line in (f"Slow: {cause['name']}", *_advice(cause))],
        _disturbances([cause for cause in diagnosis["causes"] if cause["kind"] not in SLOWDOWNS]),
        [_unexplained(diagnosis["unexplained"])],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)

"""Store what a search has found: as JSON, as variables and as a page."""

import math
import shlex
from pathlib import Path

from ...module_utils.common import Json, timestamp
from ...module_utils.host.tree import Host
from ...module_utils.state.changes import replace_file
from .. import documents
from ..fleet.summary import printable
from . import page, policy_file, verdict
from .finished import Finished
from .records import Estimate
from .space import variables_of

__all__ = ["Finished", "write_results"]
FOLDER = "search"
_NO_CHANGE = Estimate(0, 0, 0)


def write_results(report_dir: str, finished: Finished) -> str:
    """Returns the closing text for the terminal."""
    folder, made_at = documents.path_for(report_dir, FOLDER).with_name(FOLDER), timestamp()
    files = {"policy.yml": policy_file.render(finished).encode(), "index.html": page.render(finished, made_at)}
    with documents.exclusive(folder):
        for name, content in files.items():
            replace_file(Host(), str(folder / name), content)
        documents.write(folder / "result.json", _document(finished, made_at))
    return "\n".join(map(printable, _closing_lines(finished, folder)))


def _shares(name: str, estimate: Estimate | None) -> Json:
    """JSON has no infinity."""
    values = [share if math.isfinite(share) else None for share in estimate] if estimate else [None] * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def _document(finished: Finished, made_at: str) -> Json:
    space, answer = finished.space, finished.answer
    finalist = answer.finalist and {
        "policy": variables_of(space, answer.finalist),
        "runs": answer.confirming_runs[0],
        "runs_of_today": answer.confirming_runs[1],
        **_shares("gain", answer.gain),
        **_shares("speed", answer.speed),
        **_shares("energy", answer.energy if finished.meter else None),
    }
    effects = [
        {
            "setting": space.choices[effect.factor].name,
            "today": space.choices[effect.factor].words[0],
            "value": space.choices[effect.factor].words[effect.level],
            "runs": effect.runs,
            **_shares("gain", effect.gain),
        }
        for effect in answer.effects
    ]
    return {
        "policy": finished.policy,
        **_shares("gain", answer.gain if finished.policy else _NO_CHANGE),
        "runs": finished.runs_used,
        "reboots": finished.reboots,
        "made_at": made_at,
        "goal": finished.problem.goal,
        "meter": finished.meter,
        "hardware": finished.hardware,
        "nodes": finished.nodes,
        "stopped": finished.stopped,
        "finalist": finalist,
        "effects": effects,
        "left_out": space.left_out,
    }


def _closing_lines(finished: Finished, folder: Path) -> list[str]:
    lines = [f"The search ended early: {finished.stopped.removesuffix('.')}."] if finished.stopped else []
    lines += [verdict.headline(finished), *(f"  {change}" for change in verdict.changes(finished))]
    lines += [*verdict.evidence(finished), verdict.effort(finished), verdict.meter(finished)]
    lines.append(f"Each setting's effect and the course of the search are in {folder / 'index.html'}.")
    if advice := policy_file.advice_on_rule(finished):
        lines.append(advice)
    elif finished.policy:
        options = f"-e {shlex.quote(f'@{folder}/policy.yml')} --limit NODES"
        lines += [
            "To see what the winner means for nodes like these, and then to roll it out, run:",
            *(f"  ansible-playbook hpc.node_tuning.{playbook} {options}" for playbook in ("plan", "rollout")),
            "Then put those variables into your inventory, or the next rollout takes them off again.",
        ]
    return lines

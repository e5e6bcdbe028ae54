"""A job's preset under Slurm: the prolog puts it on, the task prolog tells the job, and the epilog takes it off."""

from typing import Dict, List, Mapping, Optional

from ...drivers.schedulers import slurm_prolog
from ...host.tree import Host
from ...settings import job_layer
from ...state import presets
from ...state.changes import Changes
from ...state.documents import Unreadable

IN_FORCE, _TOLD = "NODE_TUNING_PRESET", "NODE_TUNING_NO_PRESET"
# More than a node has jobs at once. Only lost epilogs leave any behind.
_MOST_REFUSALS = 2048


def _refusals(host: Host) -> Dict[str, str]:
    record = presets.REFUSALS.peek(host)
    return record["reasons"] if record else {}


def _named(host: Host, environment: Mapping[str, str]) -> List[str]:
    offered = presets.OFFERED.peek(host)
    return slurm_prolog.named_among(offered["names"] if offered else [], environment)


def _has_records(host: Host, job: str) -> bool:
    """Without any, a job that names no preset needs no lock, which is held while huge pages are allocated."""
    return host.exists(presets.LAYER.path) or job in _refusals(host)


def _set_refusal(changes: Changes, job: str, reason: Optional[str]) -> None:
    others = {other: text for other, text in _refusals(changes.host).items() if other != job}
    reasons = {other: others[other] for other in sorted(others, key=lambda each: each.zfill(20))[-_MOST_REFUSALS:]}
    reasons.update({job: reason} if reason else {})
    presets.REFUSALS.save(changes, {"reasons": reasons} if reasons else None)


def _grant(changes: Changes, names: List[str], job: str, environment: Mapping[str, str]) -> Optional[str]:
    """Returns why not. That is no fault of the node's, or any user could drain it."""
    try:
        preset = presets.preset_file(names[0]).load(changes.host)
    except Unreadable:
        preset = None
    if preset is None:
        return "the node's copy of it is missing or damaged; tell the administrators"
    if not preset["knobs"]:
        return "the node has none of its settings"
    return job_layer.put_on(changes, names[0], preset, job, slurm_prolog.node_name(environment))


def start(host: Host, environment: Mapping[str, str]) -> None:
    """Raises only if the node may have values that are neither the policy's nor this job's."""
    job, names, changes = slurm_prolog.job_id(environment), _named(host, environment), Changes(host)
    if not (names or _has_records(host, job)):
        return
    reason = "a job can have only one" if len(names) > 1 else None
    if len(names) == 1:
        reason = slurm_prolog.why_shared(host, environment)
    with presets.exclusive(host):
        earlier = presets.LAYER.load(host)
        if earlier:
            # Its epilog was lost or is late, or it has been suspended for this job.
            job_layer.take_off(changes, earlier)
            _set_refusal(changes, earlier["job"], f"the preset {earlier['name']}, since another job has had the node")
        if names and not reason:
            reason = _grant(changes, names, job, environment)
        subject = f"the preset{'s' * (len(names) > 1)} {' and '.join(names)}"
        _set_refusal(changes, job, reason and f"{subject}, since {reason}")


def end(host: Host, environment: Mapping[str, str]) -> None:
    """A preset that the next job has put on already is that job's."""
    job, changes = slurm_prolog.job_id(environment), Changes(host)
    if not (_named(host, environment) or _has_records(host, job)):
        return
    with presets.exclusive(host):
        layer = presets.LAYER.load(host)
        if layer and layer["job"] == job:
            job_layer.take_off(changes, layer)
        _set_refusal(changes, job, None)


def task_lines(host: Host, environment: Mapping[str, str]) -> List[str]:
    """For TaskProlog, which alone reaches the job's output. A step does not repeat what its batch script was told."""
    job, layer = environment.get("SLURM_JOB_ID"), presets.LAYER.peek(host)
    if layer and layer["job"] == job and layer["is_on"]:
        return [f"export {IN_FORCE}={layer['name']}"]
    # A job inherits the environment of the one that submitted it.
    lines = [f"unset {IN_FORCE}"] if IN_FORCE in environment else []
    reason = _refusals(host).get(job or "")
    sentence = f"Job {job} runs without {reason}."
    if reason and environment.get(_TOLD) != sentence:
        lines.append(f"export {_TOLD}={sentence}")
        if environment.get("SLURM_LOCALID", "0") == "0":
            lines.append(f"print node-tuning on {slurm_prolog.node_name(environment)}: {sentence}".replace("\n", " "))
    return lines

"""Put a job's preset on, and take it off. What it covers is on record first, so either can be killed and run again."""

from typing import Dict, Mapping, Optional

from ..common import TuningError
from ..host.tree import Host
from ..state.changes import Changes
from ..state.documents import encode
from ..state.presets import LAYER, Layer, Preset
from . import meaning, paths


def in_kernel(host: Host, path: str) -> Optional[str]:
    text = host.read(path)
    return meaning.value_in(path, text) if text and "[" in text else text


def differing(host: Host, wanted: Mapping[str, str]) -> Dict[str, str]:
    """What the files hold instead. One that is gone, as with its CPU, needs no value."""
    found = ((path, in_kernel(host, path)) for path in wanted)
    return {path: now for path, now in found if now is not None and now != wanted[path]}


def write(changes: Changes, wanted: Mapping[str, str], wrong: Mapping[str, str]) -> Dict[str, str]:
    """wrong has the files that differ, with what they hold. Returns the kernel's refusals, by path."""
    refused = _write_once(changes, wanted, wrong)
    if wrong and not changes.dry_run:
        # One may make room for another, as a highest frequency does for a lowest, or reset it, as the governor does.
        refused = _write_once(changes, wanted, differing(changes.host, wanted))
    return refused


def _write_once(changes: Changes, wanted: Mapping[str, str], wrong: Mapping[str, str]) -> Dict[str, str]:
    refused = {}
    for path, now in wrong.items():
        try:
            changes.write_knob(path, now, wanted[path])
        except OSError as error:
            refused[path] = f"the kernel refused {wanted[path]} for {paths.dotted(path)}: {error.strerror}"
    return refused


def _save(changes: Changes, layer: Layer) -> None:
    changes.write_quietly(LAYER.path, encode(layer))


def put_on(changes: Changes, name: str, preset: Preset, job: str, node: str) -> Optional[str]:
    """All of it or nothing. Returns why not."""
    found = {path: in_kernel(changes.host, path) for path in (*preset["knobs"], *preset["bystanders"])}
    below = {path: now for path, now in found.items() if now is not None}
    knobs = {path: value for path, value in preset["knobs"].items() if path in below}
    layer = Layer(name=name, job=job, node=node, knobs=knobs, below=below, is_on=False, fault=None)
    _save(changes, layer)
    refused = write(changes, knobs, {path: below[path] for path in knobs if below[path] != knobs[path]})
    if refused:
        take_off(changes, layer)
        return refused[min(refused)]
    _save(changes, {**layer, "is_on": True})
    return None


def take_off(changes: Changes, layer: Layer) -> None:
    """If that fails the record stays, so the next prolog tries again and fails too."""
    _save(changes, {**layer, "is_on": False})
    left = differing(changes.host, layer["below"])
    if not changes.dry_run:
        # Most bystanders follow by themselves. To write the clock that they show without boost would make it a limit.
        _write_once(changes, layer["below"], {path: now for path, now in left.items() if path in layer["knobs"]})
    refused = write(changes, layer["below"], differing(changes.host, layer["below"]))
    # The kernel also refuses a value that another setting has overruled since, and that is none of the job's.
    stuck = sorted(path for path in refused.keys() & layer["knobs"] if in_kernel(changes.host, path) == left.get(path))
    if stuck:
        _save(changes, {**layer, "is_on": False, "fault": refused[stuck[0]]})
        raise TuningError(f"the preset {layer['name']} of job {layer['job']} is still on, since {refused[stuck[0]]}")
    changes.note(f"preset of job {layer['job']}", layer["name"] + "\n", "")
    Changes(changes.host, changes.dry_run).remove_file(LAYER.path)


def write_below(changes: Changes, layer: Layer, path: str, value: str) -> None:
    """The policy's new value for a file that the job's preset covers. The kernel gets it when the job ends."""
    changes.note(f"{path}, once job {layer['job']} has ended", layer["below"][path] + "\n", value + "\n")
    if not changes.dry_run:
        layer["below"][path] = value
        if paths.PARTNERS.get(path) in layer["below"] and value != "0":
            layer["below"][paths.PARTNERS[path]] = "0"
        _save(changes, layer)

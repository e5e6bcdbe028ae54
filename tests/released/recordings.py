"""The files in recorded/, and what it means to still agree with one."""

import json
from pathlib import Path

DIRECTORY = Path(__file__).with_name("recorded")


def load(name):
    return json.loads((DIRECTORY / f"{name}.json").read_text())


def save(name, document, depth):
    """With a line for each value at that depth, so that a change makes a readable diff."""
    path = DIRECTORY / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_lines(document, depth, "") + "\n")


def _lines(value, depth, indent):
    if not (depth and value and isinstance(value, dict)):
        return json.dumps(value, sort_keys=True, separators=(",", ":"))
    rows = [f"{indent} {json.dumps(key)}: {_lines(value[key], depth - 1, indent + ' ')}" for key in sorted(value)]
    return "{\n" + ",\n".join(rows) + f"\n{indent}}}"


def without_gains(now, recorded):
    """Without the keys that a mapping has gained, at any depth. What is left must equal the recording."""
    if isinstance(now, dict) and isinstance(recorded, dict):
        return {key: without_gains(now[key], recorded[key]) for key in recorded if key in now}
    if isinstance(now, list) and isinstance(recorded, list) and len(now) == len(recorded):
        return list(map(without_gains, now, recorded))
    return now

"""Saved baselines."""

import json

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils import baselines, documents

from .playbooks import run_playbook
from .test_comparison import STEADY, measured

WHOLE = json.dumps({**measured(STEADY), "format": 1}, indent=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_baseline_opens_however_an_editor_saved_it(tmp_path, encoding):
    (tmp_path / "n1.json").write_text(WHOLE, encoding=encoding, newline="\r\n")
    assert baselines.load(tmp_path / "n1.json") == json.loads(WHOLE)


@pytest.mark.parametrize(
    "text",
    ["", WHOLE[:99], "[]", WHOLE.replace("101", "NaN"), WHOLE.replace("101", '"x"'), WHOLE.replace("program", "p")],
)
def test_a_damaged_baseline_is_named_with_the_way_out(tmp_path, text):
    (tmp_path / "n1.json").write_text(text)
    with pytest.raises(TuningError, match=r"n1\.json cannot be used: .*node_tuning_save_baseline"):
        baselines.load(tmp_path / "n1.json")


def test_a_later_releases_baseline_is_told_apart(tmp_path):
    (tmp_path / "n1.json").write_text('{"format": 2}')
    with pytest.raises(documents.NewerFormat):
        baselines.load(tmp_path / "n1.json")


def test_a_run_without_a_result_does_not_replace_the_baseline(tmp_path):
    (tmp_path / "localhost.json").write_text(WHOLE)
    busy = measured(STEADY)
    for probe in busy["probes"].values():
        probe.update(status="busy", message="jobs run", metrics={})
    planned = {"policy": resolve({"baseline_dir": str(tmp_path), "save_baseline": True}).values}
    task = {"hpc.node_tuning.node_compare": {"planned": planned, "measured": busy}}
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    status, output = run_playbook("-v", "-i", "localhost,", tmp_path / "play.yml")
    assert (status, "not saved as the baseline" in output) == (0, True), output
    assert (tmp_path / "localhost.json").read_text() == WHOLE

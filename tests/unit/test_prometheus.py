"""node-tuning verify --prometheus."""

import os
import shutil
import stat
import subprocess

import pytest

from plugins.module_utils.operations import cli, prometheus
from plugins.module_utils.settings.checks import Rule
from plugins.module_utils.state import store

from .fake_kernel import THP

ODD_CHECK = Rule('hugetlbfs./mnt/"a"\\b\nc', "It is mounted", "It is missing").equal("", "")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "node_tuning.prom"


def verify(node, path):
    return cli.main(["verify", "--prometheus", str(path)], node)


def series(text):
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name[len("node_tuning_") :]: int(value) for name, value in pairs}


def test_the_metrics_follow_the_checks(low_noise, path, capsys):
    assert verify(low_noise, path) == series(path.read_text())["verify_exit_code"] == 0
    low_noise.write_knob(f"{THP}/enabled", "never")
    low_noise.place(1, {0, 1, 2})
    assert verify(low_noise, path) == 1
    found = series(path.read_text())
    assert (found["verify_exit_code"], found["blocking_failures"], found['checks{status="fail"}']) == (1, 2, 3)
    assert found['check_passed{check="thp.enabled",blocking="false"}'] == 0
    assert found['check_passed{check="generation",blocking="true"}'] == 1
    assert "wanted always; found never" in capsys.readouterr().out


def test_an_earlier_pass_does_not_outlive_a_verify_that_cannot_run(low_noise, path):
    verify(low_noise, path)
    with open(low_noise.path(store.generation_file(store.booted_id(low_noise)).path), "w") as stream:
        stream.write("{")
    assert verify(low_noise, path) == 2
    found = series(path.read_text())
    assert (sorted(found), found["verify_exit_code"]) == (["verify_exit_code", "verify_timestamp_seconds"], 2)


def test_the_file_is_replaced_whole_and_anybody_can_read_it(low_noise, path):
    path.write_text("earlier")
    path.chmod(0o600)
    with path.open() as scrape:
        verify(low_noise, path)
        assert scrape.read() == "earlier"
    assert (stat.S_IMODE(path.stat().st_mode), list(path.parent.iterdir())) == (0o644, [path])


def test_a_file_that_cannot_be_written_is_named_and_leaves_the_exit_code(low_noise, path, capsys):
    os.mkfifo(str(path))
    assert verify(low_noise, path) == 0
    assert f"cannot write {path}: it is not a regular file" in capsys.readouterr().err
    assert path.is_fifo()


def test_labels_are_escaped_and_no_series_comes_twice():
    text = prometheus.render([ODD_CHECK._replace(status="unknown"), ODD_CHECK], 3, 0).decode()
    lines = [line for line in text.splitlines() if line.startswith("node_tuning_check_passed")]
    assert lines == [r'node_tuning_check_passed{check="hugetlbfs./mnt/\"a\"\\b\nc",blocking="false"} 0']


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_metrics(low_noise, path):
    verify(low_noise, path)
    for metrics in (path.read_bytes(), prometheus.render([ODD_CHECK], 0, 0), prometheus.render(None, 2, 0)):
        assert subprocess.run(["promtool", "check", "metrics"], input=metrics, check=False).returncode == 0

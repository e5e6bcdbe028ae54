"""The node-tuning program that the controller builds."""

import io
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from plugins.module_utils import common
from plugins.plugin_utils import zipapp


def test_another_checkout_at_another_time_gives_the_same_bytes(tmp_path, monkeypatch):
    first = zipapp.build("/usr/bin/python3")
    shutil.copytree(Path(common.__file__).parent, tmp_path / "copy", copy_function=shutil.copyfile)
    monkeypatch.setattr(common, "__file__", str(tmp_path / "copy/common.py"))
    monkeypatch.setattr("time.time", lambda: 1e9)
    assert zipapp.build("/usr/bin/python3") == first


def test_it_has_only_what_the_program_runs():
    with zipfile.ZipFile(io.BytesIO(zipapp.build("/usr/bin/python3"))) as archive:
        assert "node_tuning/operations/cli.py" in archive.namelist()
        assert [name for name in archive.namelist() if "/probes/" in name or name.endswith("kernels/build.py")] == []
        assert [name for name in archive.namelist() if b"from ansible" in archive.read(name)] == []


def test_it_runs_and_ignores_the_callers_python_path(tmp_path):
    program = tmp_path / "node-tuning"
    program.write_bytes(zipapp.build(os.path.realpath(sys.executable)))
    program.chmod(0o755)
    (tmp_path / "argparse.py").write_text("raise SystemExit(9)")
    done = subprocess.run([program, "--help"], env={"PYTHONPATH": str(tmp_path)}, capture_output=True, check=True)
    assert done.stdout.startswith(b"usage: node-tuning")
    assert b"verify" in done.stdout


def test_run_loads_nothing_that_is_slow_to_import(tmp_path):
    program = tmp_path / "node-tuning"
    program.write_bytes(zipapp.build(sys.executable))
    command = [sys.executable, "-IS", "-X", "importtime", program, "run"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "node_tuning.operations.jobs.run" in loaded
    assert (
        loaded & {"subprocess", "json", "ctypes", "fractions", "tempfile", "node_tuning.drivers.schedulers.registry"}
        == set()
    )

"""The node-tuning program that the controller builds."""

import io
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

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


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs an unpacked copy")
def test_apply_unpacks_a_private_copy_that_later_starts_use(tmp_path, monkeypatch):
    program, unpacked = tmp_path / "node-tuning", tmp_path / "unpacked"
    source = shutil.copytree(Path(common.__file__).parent, tmp_path / "copy", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(common, "__file__", str(source / "common.py"))
    monkeypatch.setattr(zipapp, "UNPACKED", str(unpacked))

    def where_it_runs(command, release):
        # In place of the real commands, which must not run here.
        (source / "operations/cli.py").write_text(f"from .jobs import cli\ndef main(): print(__file__, {release})")
        program.write_bytes(zipapp.build(sys.executable))
        path, said = subprocess.check_output([sys.executable, "-I", program, command], text=True).split()
        assert said == str(release)
        return Path(path).relative_to(tmp_path).parts[0]

    commands = [("verify", 1), ("apply", 1), ("verify", 1), ("verify", 2)]
    assert [where_it_runs(*each) for each in commands] == ["node-tuning", "unpacked", "unpacked", "node-tuning"]
    assert [where_it_runs(hook, 1) for hook in ("grub-entries", "refresh-menu")] == ["node-tuning"] * 2
    assert (unpacked.stat().st_mode & 0o777, len(list(unpacked.rglob("cli.*.pyc")))) == (0o700, 2)
    shutil.rmtree(unpacked)
    unpacked.touch()
    assert where_it_runs("apply", 2) == "node-tuning"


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

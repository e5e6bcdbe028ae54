"""Each controller has ansible-core alone, and its own home outside the checkout. The guest has no network."""

import json
import os
import subprocess

import pytest
from worker import DEMO_POLICY, PROJECT, one_line

from lab.pythons import environment

OLDEST = (("python=3.10", "ansible-core~=2.16.0"), ("python=3.6",))
NEWEST = (("python", "ansible-core"), ("python", "ansible-core"))
NOT_NEEDED = ("site-packages", "__pycache__", "include", "share", "*.a", "libicu*", "test")


class Controller:
    def __init__(self, prefix, home):
        self.prefix, self.home = prefix, home

    def run(self, program, *arguments):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTHON"))}
        done = subprocess.run(
            [self.prefix / "bin" / program, *arguments],
            cwd=self.home,
            env={**inherited, "ANSIBLE_HOME": str(self.home), "PATH": f"{self.prefix}/bin:{inherited['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout
        return one_line(done.stdout)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    home = tmp_path_factory.mktemp("build")
    Controller(environment(*OLDEST[0]), home).run("ansible-galaxy", "collection", "build", PROJECT)
    (built,) = home.glob("hpc-node_tuning-*.tar.gz")
    return built


def send_python(worker, prefix):
    packed = worker.scratch / "python.tar"
    subprocess.run(["tar", "-cf", packed, *(f"--exclude={name}" for name in NOT_NEEDED), "-C", prefix, "."], check=True)
    with packed.open("rb") as stream:
        command = f"sudo mkdir /opt/{prefix.name} && sudo tar -x -C /opt/{prefix.name}"
        subprocess.run([*worker.guest.ssh_command(), command], stdin=stream, check=True)
    return f"/opt/{prefix.name}/bin/python3"


def test_the_archive_is_small_and_galaxy_accepts_it(archive, tmp_path):
    print(f"{archive.stat().st_size} bytes")
    assert archive.stat().st_size < 1 << 20
    said = Controller(environment("python=3.12", "galaxy-importer"), tmp_path).run(
        "python", "-m", "galaxy_importer.main", archive
    )
    assert "Importer processing completed successfully" in said
    assert "ERROR" not in said


@pytest.mark.parametrize(
    ("releases", "is_from_git", "profile"),
    [(OLDEST, False, "low_noise"), (NEWEST, True, "partitioned")],
    ids=["oldest-from-the-archive", "newest-from-git"],
)
def test_it_tunes_and_measures_the_guest(worker, archive, tmp_path, releases, is_from_git, profile):
    controller, python = Controller(environment(*releases[0]), tmp_path), send_python(worker, environment(*releases[1]))
    controller.run("ansible-galaxy", "collection", "install", f"git+file://{PROJECT}" if is_from_git else archive)
    assert [path.name for path in tmp_path.glob("collections/ansible_collections/*/*/")] == ["node_tuning"]
    print(controller.run("ansible", "--version").partition("]")[0], worker.out(f"{python} --version"))
    # Times under emulation mean nothing, so the gate is to measure and not to judge.
    policy = {
        **DEMO_POLICY,
        "profile": profile,
        "gate": True,
        "gate_metrics": "syscalls.null_ns",
        "accept_cost": "emulated",
    }
    given = {f"node_tuning_{name}": value for name, value in policy.items()}
    given.update(ansible_python_interpreter=python, ansible_pipelining=True)
    tune = ("-i", worker.scratch / "inventory/lab.yml", "-e", json.dumps(given), "hpc.node_tuning.tune_worker")
    controller.run("ansible-playbook", *tune)
    assert worker.out("head -n 1 /usr/bin/node-tuning") == f"#!{python} -I"
    assert (worker.verify(), worker.out("cat /sys/devices/system/cpu/nohz_full")) == ((0, {}), "2-7")
    assert len(worker.numa_nodes()) == {"low_noise": 2, "partitioned": 4}[profile]
    report = json.loads((tmp_path / "reports/worker.json").read_text())
    gated = [metric["name"] for metric in report["comparison"]["metrics"] if metric["is_gated"]]
    assert (report["probes"]["syscalls"]["status"], gated) == ("ok", ["syscalls.null_ns"])
    assert "changed=0" in controller.run("ansible-playbook", *tune)
    assert "Diagnosed: 1 node (1 probed)" in controller.run("ansible-playbook", *tune[:-1], "hpc.node_tuning.diagnose")

"""The real 'node-tuning run', on this machine. It binds only the processes that it starts."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.module_utils.host import inotify, topology
from plugins.module_utils.host.tree import Host
from plugins.plugin_utils import zipapp

pytestmark = pytest.mark.skipif(Path("/sys/fs/cgroup/jobs.slice").exists(), reason="this machine is a tuned node")
SHOW_CPUS = ["sh", "-c", "grep Cpus_allowed_list /proc/self/status; exec cat"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("bin") / "node-tuning"
    path.write_bytes(zipapp.build(os.path.realpath(sys.executable)))
    path.chmod(0o755)
    return path


def run(program, *words, **more):
    return subprocess.run([program, "run", *words], capture_output=True, timeout=60, check=False, **more)


def test_streams_arguments_and_the_exit_code_pass_through(program):
    script = 'cat; printf "%s|" "$@" >&2; exit 42'
    done = run(program, "--", "sh", "-c", script, "-", "a b", "--", "--bind", b"\xff", input=b"\0in")
    assert (done.returncode, done.stdout, done.stderr) == (42, b"\0in", b"a b|--|--bind|\xff|")


def test_the_command_gets_its_callers_environment_and_signal_settings(program):
    assert run(program, "--bind=none", "/usr/bin/env", env={"A": "b=c"}).stdout == b"A=b=c\n"
    show = ["grep", "^Sig[IB]", "/proc/self/status"]
    assert run(program, *show).stdout == subprocess.check_output(show)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ([], 125, b"name a command"),
        (["--cores=0", "true"], 125, b"--cores takes 1 to"),
        (["--", "no-such-program"], 127, b"command not found"),
        (["/etc/passwd"], 126, b"cannot be run"),
    ],
)
def test_its_own_failures_have_codes_of_their_own(program, words, status, said):
    done = run(program, *words)
    assert (done.returncode, said in done.stderr) == (status, True)


def test_each_job_has_a_core_until_a_signal_ends_it(program):
    def start(*options):
        return subprocess.Popen([program, "run", *options, *SHOW_CPUS], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    jobs = [start() for _ in topology.read_cores(Host(), os.sched_getaffinity(0))]
    cpus = [job.stdout.readline() for job in jobs]
    assert len(set(cpus)) == len(jobs)
    assert (run(program, "true").returncode, run(program, "--when-full=unbound", "true").returncode) == (125, 0)
    jobs.append(start("--when-full=wait"))
    jobs[0].terminate()
    assert (jobs[0].wait(), jobs[-1].stdout.readline()) == (-signal.SIGTERM, cpus[0])
    for job in jobs:
        job.communicate()


def test_a_job_can_run_it_again_on_its_own_core(program):
    assert run(program, "--", program, "run", "--", "echo", "inner").stdout == b"inner\n"


def test_the_watch_reports_a_new_directory_and_a_write(tmp_path):
    watch = inotify.Watch()
    (tmp_path / "memory.max").touch()
    numbers = {watch.add(str(tmp_path), inotify.MADE), watch.add(f"{tmp_path}/memory.max", inotify.WRITTEN)}
    (tmp_path / "job_1").mkdir()
    (tmp_path / "memory.max").write_text("1")
    assert watch.wait(5) == {f"{tmp_path}/job_1", f"{tmp_path}/memory.max"}
    watch.keep_only({max(numbers)})
    (tmp_path / "job_2").mkdir()
    assert watch.wait(0) == set()

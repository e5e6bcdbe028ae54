"""These share one guest, and run in order. A job runs there from the release's last playbook until the reboot."""

import json
import subprocess
from types import SimpleNamespace

import pytest
from worker import DEMO_POLICY, PROJECT

RELEASE = "268fabb"
# A rollout that wanted the node would otherwise wait an hour for the job.
POLICY = {**DEMO_POLICY, "drain_timeout": 10, "probes": ["site"], "benchmark_command": "echo $((1000 + $$ % 20))"}
PROGRAM = "sha256sum /usr/bin/node-tuning"
DISK = "/boot /etc /usr/bin"
DECISIONS = ("profile", "generation", "housekeeping_cpus", "job_cpus", "kernel_args", "virtual_nodes", "sources")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=PROJECT, stdout=subprocess.PIPE, check=False)
    if archive.returncode:
        pytest.fail(f"This clone lacks the released commit {RELEASE}. Get it with 'git fetch --unshallow'.", False)
    directory = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "--extract", "--directory", directory], input=archive.stdout, check=True)
    return directory


@pytest.fixture(scope="module")
def before():
    """What the release left."""
    return SimpleNamespace()


def key_paths(value, path=""):
    """The entries of a list share one path."""
    if isinstance(value, dict):
        return {path}.union(*(key_paths(inner, f"{path}.{key}") for key, inner in value.items()))
    if isinstance(value, list):
        return {path}.union(*(key_paths(inner, path) for inner in value))
    return {path}


def assert_undisturbed(worker, before):
    assert (worker.guest.boot_id(), worker.default()) == (before.boot_id, before.default)
    assert worker.out("systemctl is-active a-job") == "active"
    now, then = worker.report(), before.report
    assert key_paths(then) - key_paths(now) == set()
    assert now["probes"] == then["probes"]
    assert {key: now["plan"][key] for key in DECISIONS} == {key: then["plan"][key] for key in DECISIONS}
    assert {check["id"] for check in then["checks"]} <= {check["id"] for check in now["checks"]}
    assert [check for check in now["checks"] if check["status"] != "pass"] == []


def rollout_state(worker):
    return json.loads((worker.scratch / "reports/rollout/summary.json").read_text())["nodes"]["worker"]["state"]


def test_the_release_tunes_and_measures_the_guest(worker, release, before):
    worker.record_untuned()
    worker.play(project=release, **POLICY)
    worker.play(project=release, playbook="playbooks/benchmark.yml", **POLICY)
    worker.out("systemd-run --quiet --unit=a-job --slice=jobs.slice sleep infinity")
    before.boot_id, before.default, before.report = worker.guest.boot_id(), worker.default(), worker.report()
    before.program, before.files = worker.out(PROGRAM), worker.files(DISK)
    assert (worker.boots(), before.report["probes"]["site"]["status"]) == (2, "ok")
    assert {check["status"] for check in before.report["checks"]} == {"pass"}


def test_a_rollout_finds_that_it_complies_and_leaves_it_alone(worker, before):
    worker.play(playbook="playbooks/survey.yml", **POLICY)
    assert_undisturbed(worker, before)
    worker.play(playbook="playbooks/rollout.yml", **POLICY)
    assert rollout_state(worker) == "complies"
    assert worker.files(DISK) == before.files
    assert_undisturbed(worker, before)


def test_it_passes_verify_with_the_released_program_still_installed(worker, before):
    worker.play(playbook="playbooks/verify.yml", **POLICY)
    assert (worker.out(PROGRAM), worker.verify()) == (before.program, (0, {}))
    assert_undisturbed(worker, before)


def test_the_new_program_is_installed_without_a_reboot(worker, before):
    worker.play(**POLICY)
    assert worker.out(PROGRAM) != before.program
    worker.assert_partitioned(jobs=["sleep"])
    assert "changed=0" in worker.play(**POLICY)
    assert_undisturbed(worker, before)


def test_the_new_program_applies_the_released_generation_at_boot(worker, before):
    worker.out("systemctl stop a-job")
    worker.guest.reboot()
    assert f"node_tuning.generation={before.default}" in worker.arguments()
    worker.assert_partitioned()


def test_a_rollback_returns_it_to_untuned(worker):
    worker.play(playbook="playbooks/rollback.yml", **POLICY)
    assert (rollout_state(worker), worker.boots()) == ("done", 4)
    worker.assert_untuned()
    assert worker.out(f"find {DISK} -name '*node?tuning*'") == ""

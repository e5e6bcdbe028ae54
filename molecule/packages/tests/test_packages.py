"""These share three containers, and run in order. Each run of the playbook takes all three."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from worker import run_playbook

SCENARIO = Path(__file__).parents[1]
MANAGERS = ("dnf", "zypper", "apt")
SIGNED = {"repository": "file:///srv/repository", "key": "file:///srv/key.asc"}
LIST_LOCKS = {
    "dnf": "cat /etc/dnf/plugins/versionlock.list",
    "zypper": "sed -n 's/^solvable_name: //p' /etc/zypp/locks",
    "apt": "apt-mark showhold",
}


def inside(manager, command):
    argv = ["docker", "exec", f"node-tuning-{manager}", "sh", "-c", command]
    return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@pytest.fixture(scope="module", autouse=True)
def _kernels():
    for manager in MANAGERS:
        subprocess.run(
            ["docker", "cp", "--quiet", SCENARIO / "files/make-kernels", f"node-tuning-{manager}:/"], check=True
        )
        inside(manager, f"/make-kernels {manager}")


def play(pin_for, *flags):
    """For each manager, its failure or else its count of changes."""
    scratch = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])
    pins = {f"node-tuning-{manager}": pin_for(manager) for manager in MANAGERS}
    variables = {"pins": pins, "node_tuning_kernel": "{{ pins[inventory_hostname] }}", "node_tuning_profile": "none"}
    variables.update(node_tuning_report_dir=str(scratch / "reports"), node_tuning_serial=3)
    _, output = run_playbook("-i", SCENARIO / "inventory", "-e", json.dumps(variables), *flags, "tune-worker.yml")
    failures = dict(re.findall(r"(?s)fatal: \[node-tuning-(\w+)\](.*?)(?=fatal: |TASK |PLAY )", output))
    return {
        manager: failures.get(manager) or re.search(rf"{manager} +: ok=\d+ (changed=\d+)", output)[1]
        for manager in MANAGERS
    }


def assert_all_say(results, text):
    assert all(text in result for result in results.values()), results


def from_repository(version):
    def pin(manager):
        packages = {"packages": [f"kernel-{version}-1"]} if manager == "dnf" else {}
        return {"release": f"{version}-1", **({} if manager == "apt" else SIGNED), **packages}

    return pin


def from_file(**changes):
    def pin(manager):
        digest, path = inside(manager, "sha256sum /srv/files/*").split()
        return {"release": "1.3-1", "packages": [{"url": f"file://{path}", "sha256": digest, **changes}]}

    return pin


def kernels(manager):
    names = inside(manager, "ls /boot | sed -n 's/^vmlinuz-//p'").split()
    return sorted("running" if name == os.uname().release else name for name in names)


def locks(manager):
    return sorted(inside(manager, LIST_LOCKS[manager]).split())


def test_check_mode_installs_nothing():
    assert_all_say(play(from_repository("1.2"), "--check"), "changed=")
    assert [kernels(manager) for manager in MANAGERS] == [["running"]] * 3


def test_a_file_that_cannot_be_verified_is_refused():
    assert_all_say(play(from_file(sha256="a" * 64)), "and the pin says aaaa")
    assert_all_say(play(from_file(sha256=None)), "has no signature that the node trusts")


def test_a_repository_whose_key_is_not_trusted_is_refused():
    results = play(lambda manager: "none" if manager == "apt" else {**from_repository("1.2")(manager), "key": None})
    assert [kernels(manager) for manager in MANAGERS] == [["running"]] * 3
    assert not any(results[manager].startswith("changed") for manager in ("dnf", "zypper")), results


def test_an_older_release_goes_in_beside_the_running_one_and_is_locked():
    assert_all_say(play(from_repository("1.2")), "changed=")
    assert_all_say(play(from_repository("1.2")), "changed=0")
    assert [kernels(manager) for manager in MANAGERS] == [["1.2-1", "running"]] * 3
    assert locks("dnf") == ["kernel-0:1.2-1.*", "kernel-0:1.5-1.*"]
    assert locks("zypper") == ["kernel-default"]
    assert locks("apt") == sorted(["linux-image-1.2-1", f"linux-image-{os.uname().release.lower()}"])


def test_an_upgrade_brings_no_newer_kernel():
    inside("dnf", "dnf -y --repofrompath=lab,/srv/repository upgrade --exclude=library")
    inside("zypper", "zypper -n --plus-repo file:///srv/repository update 'kernel*' || true")
    assert [kernels(manager) for manager in ("dnf", "zypper")] == [["1.2-1", "running"]] * 2


def test_a_kernel_that_would_change_the_userland_is_refused():
    assert_all_say(play(from_repository("1.4")), "would also replace library")


def test_the_lock_moves_and_the_fallback_survives():
    inside("dnf", "sed -i s/limit=3/limit=2/ /etc/dnf/dnf.conf")
    assert_all_say(play(from_file()), "changed=")
    assert [kernels(manager) for manager in MANAGERS] == [["1.3-1", "running"], *[["1.2-1", "1.3-1", "running"]] * 2]
    assert locks("dnf") == ["kernel-0:1.3-1.*", "kernel-0:1.5-1.*"]
    assert "linux-image-1.2-1" not in locks("apt")


def test_the_locks_go_with_the_pin():
    inside("dnf", "echo 'library-0:1-1.*' >> /etc/dnf/plugins/versionlock.list")
    inside("zypper", "zypper -n addlock library")
    inside("apt", "apt-mark hold library")
    assert_all_say(play(lambda manager: "none"), "changed=")
    assert [locks(manager) for manager in MANAGERS] == [["library-0:1-1.*"], ["library"], ["library"]]


def test_the_sites_lock_in_the_way_is_named_and_stays():
    inside("dnf", "echo 'kernel-0:1.5-1.*' >> /etc/dnf/plugins/versionlock.list")
    inside("zypper", "zypper -n addlock 'kernel*'")
    inside("apt", "apt-mark hold linux-image-1.1-1")
    assert_all_say(play(from_repository("1.1")), "which is the site's; lift that first")
    assert [len(locks(manager)) for manager in MANAGERS] == [2, 2, 2]

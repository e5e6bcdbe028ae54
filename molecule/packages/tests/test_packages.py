"""These share four containers, and run in order. A run of the playbook takes them all at once."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from worker import run_playbook

from lab.containers import container_image

SCENARIO = Path(__file__).parents[1]
DNF = ("dnf", "dnf5")
RPM = (*DNF, "zypper")
MANAGERS = (*RPM, "apt")
DNF5_LOCKS = "/etc/dnf/versionlock.toml"
SIGNED = {"repository": "file:///srv/repository", "key": "file:///srv/key.asc"}
LIST_LOCKS = {
    "dnf": "cat /etc/dnf/plugins/versionlock.list",
    "dnf5": "dnf versionlock list | sed -n '/^Package name: /{N; s/^Package name: //; s/\\nevr = /=/p}'",
    "zypper": "sed -n 's/^solvable_name: //p' /etc/zypp/locks",
    "apt": "apt-mark showhold",
}


def inside(manager, command):
    argv = ["docker", "exec", f"node-tuning-{manager}", "sh", "-c", command]
    return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def docker(*words):
    subprocess.run(["docker", *words], stdout=subprocess.DEVNULL, check=True)


@pytest.fixture(scope="module", autouse=True)
def _kernels():
    # A run that was killed may have left it.
    subprocess.run(["docker", "rm", "--force", "node-tuning-dnf5"], capture_output=True, check=True)
    docker("run", "--detach", "--network=none", "--name=node-tuning-dnf5", container_image("dnf5"), "sleep", "infinity")
    inside("dnf5", "mkdir -p /boot/grub")
    docker(
        "cp", "--quiet", SCENARIO / "../../tests/unit/fixtures/debian-grub.cfg", "node-tuning-dnf5:/boot/grub/grub.cfg"
    )
    for manager in MANAGERS:
        docker("cp", "--quiet", SCENARIO / "files/make-kernels", f"node-tuning-{manager}:/")
        inside(manager, f"/make-kernels {manager}")
    yield
    docker("rm", "--force", "node-tuning-dnf5")


def reports():
    return Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "reports")


def run(pin_for, *flags, on, playbook="tune-worker.yml"):
    pins = {f"node-tuning-{manager}": pin_for(manager) for manager in on}
    variables = {"pins": pins, "node_tuning_kernel": "{{ pins[inventory_hostname] }}", "node_tuning_profile": "none"}
    variables.update(node_tuning_report_dir=str(reports()), node_tuning_serial=len(on))
    options = ("-i", SCENARIO / "inventory", "--limit", ",".join(pins), "-e", json.dumps(variables))
    return run_playbook(*options, *flags, playbook)[1]


def play(pin_for, *flags, on=MANAGERS):
    """For each manager, its failure or else its count of changes."""
    output = run(pin_for, *flags, on=on)
    failures = dict(re.findall(r"(?s)fatal: \[node-tuning-(\w+)\](.*?)(?=fatal: |TASK |PLAY )", output))
    return {
        manager: failures.get(manager) or re.search(rf"{manager} +: ok=\d+ (changed=\d+)", output)[1] for manager in on
    }


def assert_all_say(results, text):
    assert all(text in result for result in results.values()), results


def from_repository(version):
    def pin(manager):
        packages = {"packages": [f"kernel-{version}-1"]} if manager in DNF else {}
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
    assert [kernels(manager) for manager in MANAGERS] == [["running"]] * 4
    assert "versionlock" not in inside("dnf", "rpm -qa")


def test_a_file_that_cannot_be_verified_is_refused():
    assert_all_say(play(from_file(sha256="a" * 64)), "and the pin says aaaa")
    assert_all_say(play(from_file(sha256=None)), "has no signature that the node trusts")


def test_a_repository_whose_key_is_not_trusted_is_refused():
    results = play(lambda manager: {**from_repository("1.2")(manager), "key": None}, on=RPM)
    assert [kernels(manager) for manager in RPM] == [["running"]] * 3
    assert not any(result.startswith("changed") for result in results.values()), results


def test_an_older_release_goes_in_beside_the_running_one_and_is_locked():
    # It leaves an empty list in the file.
    inside("dnf5", "dnf versionlock clear")
    assert_all_say(play(from_repository("1.2")), "changed=")
    assert_all_say(play(from_repository("1.2")), "changed=0")
    assert [kernels(manager) for manager in MANAGERS] == [["1.2-1", "running"]] * 4
    assert locks("dnf") == ["kernel-0:1.2-1.*", "kernel-0:1.5-1.*"]
    assert locks("dnf5") == ["kernel=1.2-1", "kernel=1.5-1"]
    assert locks("zypper") == ["kernel-default"]
    assert locks("apt") == sorted(["linux-image-1.2-1", f"linux-image-{os.uname().release.lower()}"])
    assert "python3-dnf-plugin-versionlock" in inside("dnf", "rpm -qa")


def test_an_upgrade_brings_no_newer_kernel():
    upgrade = "dnf --repofrompath=lab,file:///srv/repository upgrade --exclude=library"
    for manager in DNF:
        inside(manager, f"{upgrade} --assumeyes")
    inside("zypper", "zypper -n --plus-repo file:///srv/repository update 'kernel*' || true")
    assert [kernels(manager) for manager in RPM] == [["1.2-1", "running"]] * 3
    without_locks = f"mv {DNF5_LOCKS} /tmp; {upgrade} --assumeno 2>&1; mv /tmp/versionlock.toml {DNF5_LOCKS}"
    assert "900.1-1" in inside("dnf5", without_locks)


def test_the_plan_names_the_update_that_the_lock_hides():
    for manager in DNF:
        inside(manager, "printf '[lab]\\nbaseurl=file:///srv/repository\\n' > /etc/yum.repos.d/lab.repo; dnf makecache")
    output = run(from_repository("1.2"), on=DNF, playbook="playbooks/plan.yml")
    for manager in DNF:
        inside(manager, "rm /etc/yum.repos.d/lab.repo")
        warnings = json.loads((reports() / f"node-tuning-{manager}.json").read_text())["plan"]["warnings"]
        assert "kernel 900.1-1" in " ".join(warnings), output


def test_a_kernel_that_would_change_the_userland_is_refused():
    assert_all_say(play(from_repository("1.4")), "would also replace library")


def test_the_lock_moves_and_the_fallback_survives():
    for manager in DNF:
        inside(manager, "sed -i s/limit=3/limit=2/ /etc/dnf/dnf.conf")
    # dnf5 writes the whole file again, in its own way.
    inside("dnf5", "dnf versionlock add library")
    assert_all_say(play(from_file()), "changed=")
    assert [kernels(manager) for manager in DNF] == [["1.3-1", "running"]] * 2
    assert [kernels(manager) for manager in ("zypper", "apt")] == [["1.2-1", "1.3-1", "running"]] * 2
    assert locks("dnf") == ["kernel-0:1.3-1.*", "kernel-0:1.5-1.*"]
    assert locks("dnf5") == ["kernel=1.3-1", "kernel=1.5-1", "library=1-1"]
    assert "linux-image-1.2-1" not in locks("apt")


def test_the_locks_go_with_the_pin():
    inside("dnf", "echo 'library-0:1-1.*' >> /etc/dnf/plugins/versionlock.list")
    inside("zypper", "zypper -n addlock library")
    inside("apt", "apt-mark hold library")
    assert_all_say(play(lambda manager: "none"), "changed=")
    assert [locks(manager) for manager in MANAGERS] == [["library-0:1-1.*"], ["library=1-1"], ["library"], ["library"]]


def test_numactl_is_installed_without_python_bindings(tmp_path):
    """No container has them for zypper or dnf5."""
    assert [inside(manager, "command -v numactl || true") for manager in MANAGERS] == [""] * 4
    task = {"hpc.node_tuning.node_packages": {"names": ["numactl"]}}
    (tmp_path / "tools.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task, task]}]))
    output = run_playbook("-i", SCENARIO / "inventory", tmp_path / "tools.yml")[1]
    assert output.count("ok=2 changed=1 ") == 4, output
    assert [inside(manager, "command -v numactl") for manager in MANAGERS] == ["/usr/bin/numactl"] * 4


def test_the_sites_lock_in_the_way_is_named_and_stays():
    inside("dnf", "echo 'kernel-0:1.5-1.*' >> /etc/dnf/plugins/versionlock.list")
    inside("dnf5", "dnf versionlock add kernel-1.5-1")
    inside("zypper", "zypper -n addlock 'kernel*'")
    inside("apt", "apt-mark hold linux-image-1.1-1")
    assert_all_say(play(from_repository("1.1")), "which is the site's; lift that first")
    assert [len(locks(manager)) for manager in MANAGERS] == [2] * 4


def test_a_flavour_is_found_by_its_release_whatever_locks_the_plain_kernel():
    assert_all_say(play(lambda manager: {"release": "1.6-1.noarch+64k", **SIGNED}, on=DNF), "changed=")
    assert [kernels(manager) for manager in DNF] == [["1.3-1", "1.6-1.noarch+64k", "running"]] * 2
    assert locks("dnf") == ["kernel-0:1.5-1.*", "kernel-64k-0:1.6-1.*", "library-0:1-1.*"]
    assert locks("dnf5") == ["kernel-64k=1.6-1", "kernel=1.5-1", "library=1-1"]

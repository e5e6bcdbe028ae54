"""These share one site, and run in order. One guest runs at a time."""

import subprocess

import pytest
from provisioning import Site

from lab.diskless import Diskless, publish_kernel, publish_root
from lab.images import diskless_root

CONTAINER = "node-tuning-diskless"
DOCKER = {"ansible_connection": "community.docker.docker", "ansible_become": False}
# Threads of a core, and MiB of a socket.
SHAPES = {"smt": (2, 3072), "plain": (1, 2560)}


def docker(*arguments):
    return subprocess.run(["docker", *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def build(site):
    site.play("build_image", {CONTAINER: {**DOCKER, "ansible_python_interpreter": "/usr/bin/python3"}})
    docker("export", f"--output={site.directory}/root.tar", CONTAINER)
    publish_root([f"@{site.directory}/root.tar"], site.served)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    made, root = Site(tmp_path_factory.mktemp("site")), diskless_root("amd64")
    for host, (threads, _) in SHAPES.items():
        made.add(host, Diskless, threads)
    publish_kernel(root, made.served)
    image = docker("import", root)
    docker("run", "--detach", "--network=none", f"--name={CONTAINER}", image, "sleep", "infinity")
    yield made
    docker("rm", "--force", CONTAINER)
    docker("image", "rm", image)


def boot(site, host):
    for guest in site.guests.values():
        guest.power_off()
    site.guests[host].start(SHAPES[host][1])


def test_the_build_writes_only_its_own_files(site):
    build(site)
    changed = {line[2:] for line in docker("diff", CONTAINER).splitlines() if line.startswith("A")}
    expected = ("node-tuning", ".ansible", "pycache", "lab-bytecode")
    assert [path for path in changed if not any(word in path for word in expected)] == []
    assert "physical" not in docker("exec", CONTAINER, "cat", "/var/lib/node-tuning/image.json")


@pytest.mark.parametrize("host", SHAPES)
def test_without_its_class_a_node_is_pending_at_the_provisioner(site, host):
    boot(site, host)
    status, faults = site.verify(host)
    assert (status, {check["status"] for check in faults.values()}) == (3, {"pending_reboot"}), faults
    assert "early initrd: pending at the provisioner" in faults["provisioner"]["found"]
    site.export(host)


def test_the_playbook_says_so_too_and_reboots_nothing(site):
    before = site.guests["plain"].boot_id()
    assert "pending at the provisioner" in site.play_on("plain", "tune_worker", reboot=True)
    assert site.guests["plain"].boot_id() == before
    assert site.out("plain", "find /boot /etc -name '*node?tuning*' ! -name '*.service'") == ""


def test_the_two_have_different_classes_and_one_image(site):
    assert site.guests["smt"].boot_class != site.guests["plain"].boot_class
    build(site)


@pytest.mark.parametrize(("host", "system", "jobs"), [("smt", "0-1", "2-7"), ("plain", "0", "1-3")])
def test_from_its_class_a_node_passes_verify(site, host, system, jobs):
    boot(site, host)
    site.assert_partitioned(host, system, jobs)
    assert "slurmd.service" in site.out(host, "systemctl show --property=Before node-tuning.service")


def test_the_playbooks_agree_with_the_image(site):
    site.play_on("plain", "verify")
    exported = site.guests["plain"].boot_class
    site.export("plain")
    assert site.guests["plain"].boot_class == exported

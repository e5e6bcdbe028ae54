"""These share one guest, and run in order."""

import json
import subprocess
import sys

import pytest
from provisioning import Site
from worker import STRAY_PROCESS

from lab.diskless import DisklessArm, publish_kernel, publish_root
from lab.images import as_root, diskless_root

BUILDER = {"builder": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    made, root = Site(tmp_path_factory.mktemp("site")), diskless_root("arm64")
    made.add("arm", DisklessArm, threads=1)
    publish_kernel(root, made.served)
    (made.directory / "root").mkdir()
    subprocess.run(as_root("tar", "--extract", "--file", root, "--directory", made.directory / "root"), check=True)
    yield made
    subprocess.run(as_root("rm", "-rf", "--one-file-system", made.directory / "root"), check=True)


def build_and_boot(site):
    site.play("build_image", BUILDER, image_root=str(site.directory / "root"))
    publish_root(["--directory", str(site.directory / "root"), "."], site.served)
    site.guests["arm"].power_off()
    site.guests["arm"].start()


def test_an_arm_node_plans_for_itself(site):
    build_and_boot(site)
    assert site.out("arm", "uname -m") == "aarch64"
    status, faults = site.verify("arm")
    assert (status, "provisioner" in faults) == (3, True), faults


def test_from_its_class_it_is_partitioned(site):
    site.export("arm")
    build_and_boot(site)
    site.assert_partitioned("arm", "0", "1-3")


def test_the_probes_are_built_for_it_and_run(site):
    site.play_on("arm", "benchmark", probes="noise,syscalls,bandwidth", probe_repeats=1, probe_memory="10%")
    probes = json.loads((site.directory / "reports/arm.json").read_text())["probes"]
    assert [probes[name]["status"] for name in ("noise", "syscalls", "bandwidth")] == ["ok"] * 3, probes


def test_a_diagnosis_names_a_stray_process(site):
    site.out("arm", STRAY_PROCESS)
    first = json.loads(site.out("arm", "node-tuning why --json --cpus 3 --seconds 5"))["causes"][0]
    assert (first["name"], first["cpus"]) == ("sh (stray.service)", [3])

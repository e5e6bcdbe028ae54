"""These share one guest and one build, and run in order."""

import json
import subprocess
from pathlib import Path

import pytest
from worker import PROJECT

FILES = Path(__file__).parents[1] / "files"
PACKAGES = "linux-source rpm createrepo-c bc bison flex kmod libelf-dev libssl-dev patch rsync xz-utils"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    subprocess.run([PROJECT / "tools/install-packages", *PACKAGES.split()], check=True)
    return {
        "source": str(max(Path("/usr/src").glob("linux-source-*.tar.xz"))),
        "patches": [str(FILES / "greeting.patch")],
        "config": "tinyconfig",
        "fragments": [str(FILES / "guest.config")],
        "suffix": "lab1",
        "output": str(tmp_path_factory.mktemp("kernels")),
    }


def test_it_is_built_once(worker, build):
    for changed in ("changed=1", "changed=0"):
        assert changed in worker.play(playbook="playbooks/build_kernel.yml", kernel_build=build)
    assert Path(build["output"], "rpm/repodata/repomd.xml").exists()


def test_its_rpm_boots(worker, build):
    pin = json.loads(Path(build["output"], "lab1.rpm.json").read_text())["pin"]
    # dnf installs nothing while it has no key at all, and a real node has its distribution's.
    worker.out("rpm --import /srv/lab/key.asc")
    worker.play(profile="none", reboot=True, kernel={**pin, "required_modules": ["dummy"]})
    assert worker.out("uname -r") == pin["release"]
    assert pin["release"].endswith("-lab1")
    assert "lab: this kernel is patched" in worker.out("dmesg")
    assert worker.verify() == (0, {})

"""build_image.yml on a directory, and export_boot.yml on captured trees, through Ansible itself."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.schedulers import drain
from plugins.module_utils.operations.compliance import read_standing
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.image import read_image
from plugins.module_utils.operations.installed import UNITS
from plugins.module_utils.operations.plan import make_plan
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.state.store import PROGRAM
from plugins.plugin_utils.diskless.exports import Exports
from plugins.plugin_utils.diskless.image_policy import image_policy
from plugins.plugin_utils.node_planning import Planned
from plugins.plugin_utils.rollout.needs import judge
from tests.unit.fake_kernel import FakeKernel
from tests.unit.machine import Machine
from tests.unit.netboot import Provisioner

from .playbooks import run_playbook

POLICY = {"profile": "partitioned", "scheduler": "none", "kernel_args": ["console=ttyS0,115200n8"]}
HOSTS = {"n1": "wide", "n2": "wide", "n3": "small"}


def variables(top, **more):
    return json.dumps({f"node_tuning_{k}": v for k, v in {**POLICY, "report_dir": f"{top}/reports", **more}.items()})


def export(top, *flags, **more):
    status, output = run_playbook(
        "-i", top / "hosts", "-e", variables(top, **more), *flags, "playbooks/export_boot.yml"
    )
    assert status == 0, output
    return {(path / "members").read_text(): path for path in (top / "reports/boot").glob("node-tuning-*")}


def make_site(top):
    Machine(top / "wide", cores=32, threads=1)
    Machine(top / "small", sockets=1, cores=4)
    (top / "hosts").write_text("".join(f"{host} node_tuning_root={top / kind}\n" for host, kind in HOSTS.items()))
    return top


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return make_site(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def classes(site):
    return export(site, housekeeping_cores=2)


@pytest.fixture
def chroot(tmp_path):
    for path in ("usr/bin/python3", "usr/bin/numactl", "usr/lib/systemd/systemd", "etc/os-release"):
        (tmp_path / "image" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "image" / path).touch()
    return tmp_path / "image"


def test_each_class_has_every_form_and_commas_stay_inside_their_argument(classes):
    assert sorted(classes) == ["n1\nn2\n", "n3\n"]
    wide = classes["n1\nn2\n"]
    arguments = yaml.safe_load((wide / "warewulf.yml").read_text())["nodeprofiles"][wide.name]["kernel"]["args"]
    assert {"nohz_full=1-31,33-63", "console=ttyS0,115200n8"} <= set(arguments)
    stanza = [line.strip() for line in (wide / "xcat.stanza").read_text().splitlines()[2:]]
    assert stanza == [f"{wide.name}:", "objtype=group", "members=n1,n2", f"addkcmdline={' '.join(arguments)}"]
    assert (wide / "boot.ipxe").read_text().endswith(f"set node-tuning-args initrd=early.cpio {' '.join(arguments)}\n")
    listed = subprocess.run(["cpio", "--list", "--file", wide / "early.cpio"], capture_output=True, check=True)
    assert b"kernel/firmware/acpi/srat.aml" in listed.stdout.split()


def test_a_limited_export_keeps_the_other_nodes_and_drops_an_empty_class(tmp_path):
    before = export(make_site(tmp_path))
    after = export(tmp_path, "--limit=n3", profile="throughput", kernel_args=[])
    assert after == {"n1\nn2\n": before["n1\nn2\n"]}


def test_f10_a_new_class_cancels_the_old_one_and_xcat_gets_its_nodeset(tmp_path):
    old = export(make_site(tmp_path))["n3\n"].name
    new = export(tmp_path, "--limit=n3", kernel_args=["audit=0"])["n3\n"]
    assert yaml.safe_load((new / "warewulf.yml").read_text())["nodeprofiles"][new.name]["profiles"] == [f"~{old}"]
    xcat = 'chdef() { echo chdef "$@"; }; nodeset() { echo nodeset "$@"; }; . "$0"'
    said = subprocess.run(["sh", "-c", xcat, new / "xcat.sh", "tuned-9"], capture_output=True, text=True, check=True)
    assert said.stdout == f"chdef -z\nchdef -t node -o n3 -m groups={old}\nnodeset {new.name} osimage=tuned-9\n"


def test_a_name_that_is_syntax_to_a_provisioner_is_refused(tmp_path):
    with pytest.raises(TuningError, match="no name for a provisioner"):
        Exports(str(tmp_path)).record("n1,n2", {})


@pytest.mark.skipif(os.geteuid() != 0, reason="an image's files are root's")
def test_a_chroot_gets_files_alone_and_a_second_build_changes_nothing(site, classes, chroot):
    command = "{{ '{{' }} echo"
    given = variables(site, image_root=str(chroot), bmc_password="hunter2", state_command=command)
    build = (
        "-i",
        "localhost,",
        "-c",
        "local",
        "-e",
        given,
        "-e",
        f"ansible_become=false ansible_python_interpreter={sys.executable}",
        "playbooks/build_image.yml",
    )
    before = set(chroot.rglob("*"))
    assert (run_playbook("--check", *build)[0], set(chroot.rglob("*"))) == (0, before)
    status, output = run_playbook(*build)
    assert status == 0, output
    assert {str(path.relative_to(chroot)) for path in set(chroot.rglob("*")) - before if not path.is_dir()} == {
        "usr/bin/node-tuning",
        "var/lib/node-tuning/image.json",
        "etc/systemd/system/node-tuning.service",
        "etc/systemd/system/node-tuning-early.service",
        "etc/systemd/system/multi-user.target.wants/node-tuning.service",
        "etc/systemd/system/sysinit.target.wants/node-tuning-early.service",
    }
    record = json.loads((chroot / "var/lib/node-tuning/image.json").read_text())
    assert record["policy"] == {**POLICY, "hardware": [], "state_command": "{{ echo"}
    assert (record["format"], len(record["generations"])) == (1, 2)
    assert "changed=0" in run_playbook(*build)[1]


def test_the_controller_itself_is_no_image():
    status, output = run_playbook("-i", "localhost,", "-c", "local", "--check", "playbooks/build_image.yml")
    assert (status, "this host is the controller itself" in output) == (2, True)


def test_an_image_without_numactl_is_refused(chroot):
    (chroot / "usr/bin/numactl").unlink()
    with pytest.raises(TuningError, match="lacks numactl; install that in it first"):
        read_image(str(chroot))


@pytest.mark.parametrize("link", ["var", "etc/systemd", "usr/bin/node-tuning"])
def test_a_link_out_of_the_image_is_refused(chroot, tmp_path, link):
    (chroot / link).symlink_to(tmp_path / "outside")
    with pytest.raises(TuningError, match="out of the image"):
        read_image(str(chroot))


def test_no_secret_or_download_goes_into_an_image_and_its_rules_still_match():
    kernel = {"release": "6.1.0-9", "repository": "https://mirror.example.org/?token=1"}
    rule = {"name": "old", "match": {"vendor": "amd", "model": "0x31"}, "set": {"kernel": kernel, "gate": True}}
    policy = resolve({"hardware": [rule], "bios": {"attributes": {"smt": False}}, "bmc_password": "hunter2"})
    kept = image_policy(policy)
    (stored,) = resolve(json.loads(json.dumps(kept))).values["hardware"]
    assert (list(kept), stored["match"]) == (["hardware"], policy.values["hardware"][0]["match"])
    assert stored["set"] == {"kernel": {"release": "6.1.0-9", "required_modules": []}}


@pytest.mark.parametrize(
    ("more", "state"), [({}, "complies"), ({"swappiness": 7}, "blocked"), ({"smt": False}, "blocked")]
)
def test_a_rollout_drains_no_diskless_node(tmp_path, monkeypatch, more, state):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    node, policy = FakeKernel(tmp_path), {"scheduler": "none"}
    Provisioner(node).serve_image(policy)
    node.reboot()
    facts, wanted = read_facts(node, drain.AUTOMATIC), resolve({**policy, **more})
    facts["installed"].update(sha256={PROGRAM: ""}, enabled=UNITS)
    planned = Planned(wanted, facts, make_plan(wanted, facts, awaits_drain=True), read_standing(node))
    found, reason = judge(planned, is_rollback=False)
    assert (found, "pending at the provisioner" in reason) == (state, state == "blocked")

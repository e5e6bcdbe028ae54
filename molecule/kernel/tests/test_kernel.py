"""These share one guest, and run in order."""

import pytest
from worker import DEMO_POLICY

from tests.controller.fake_bmc import LENOVO, RECORDINGS, FakeBmc

REPOSITORY = "/srv/lab/repository/x86_64"
PANICKING, NEWER = "9.9.1-amd64", "9.9.2-amd64"
SITE_LOCK = "lab-release-0:9-1.*"
LOCKS = "/etc/dnf/plugins/versionlock.list"


@pytest.fixture
def releases(worker):
    """The one that the image starts with, and one that rpm takes for older."""
    first = worker.out("cd /lib/modules && ls -d *cloud*")
    return {"first": first, "older": first.replace("-cloud", "")}


def pinned(release, **more):
    """The demo's policy and a kernel, both only for stepping 2."""
    kernel = {"release": release, "key": {"url": "file:///srv/lab/key.asc"}, **more}
    rule = {"name": "stepping-2", "match": {"vendor": "intel", "family": 6, "model": "0x2c", "stepping": 2}}
    return {
        **DEMO_POLICY,
        "profile": "none",
        "housekeeping_cores": None,
        "hardware": [{**rule, "set": {**DEMO_POLICY, "kernel": kernel}}],
    }


def site_files(worker):
    return worker.out(
        "cd /boot/loader/entries; cat *cloud* /etc/default/grub; sed '/99_node_tuning/,$d' /boot/grub/grub.cfg"
    )


def test_a_guest_of_another_stepping_keeps_its_kernel(worker, releases):
    worker.out(f"echo '{SITE_LOCK}' >> {LOCKS}")
    assert "changed=0" in worker.play(**pinned(releases["older"]))
    assert (worker.report()["plan"]["hardware_rule"], worker.boots()) == (None, 1)
    assert worker.out("ls /lib/modules") == releases["first"]
    worker.out("sync")
    worker.guest.power_off()
    worker.guest.start(stepping=2)


def test_a_kernel_that_panics_leaves_the_guest_on_the_old_one(worker, releases):
    package = f"{REPOSITORY}/kernel-core-{PANICKING}.x86_64.rpm"
    source = {"url": f"file://{package}", "sha256": worker.out(f"sha256sum {package}").split()[0]}
    policy = pinned(PANICKING, packages=[source])
    assert worker.out("test -d /sys/firmware/efi && grep -lr blscfg /boot/efi") == "/boot/efi/EFI/centos/grub.cfg"
    efi_partition = worker.files("/boot/efi")
    output = worker.play(**policy, succeeds=False)
    assert worker.files("/boot/efi") == efi_partition, "the leftover folder is not what boots"
    assert f"with kernel {PANICKING} did not come up, and the node returned to generation base" in output
    assert "Kernel panic" in worker.guest.console.read_text(errors="replace")
    assert worker.out("grub-editenv list | grep saved_entry").endswith(PANICKING), "the site's default is the bad one"
    assert worker.out("uname -r") == releases["first"]
    boot_id = worker.guest.boot_id()
    assert "node_tuning_retry_failed_trial" in worker.play(**policy, succeeds=False)
    assert worker.guest.boot_id() == boot_id


def test_a_kernel_without_a_required_module_is_installed_and_not_booted(worker, releases):
    boot_id = worker.guest.boot_id()
    output = worker.play(**pinned(releases["older"], required_modules=["dummy", "lustre"]), succeeds=False)
    assert "will not be booted: it has no module lustre" in output
    assert (worker.guest.boot_id(), worker.default()) == (boot_id, "")
    assert len(worker.out("rpm -q kernel-core").splitlines()) == 3, "an older release goes in beside the newer ones"


def test_the_kernel_and_the_tuning_share_one_reboot(worker, releases):
    boots, policy = worker.boots(), pinned(releases["older"], required_modules=["dummy"])
    before = site_files(worker)
    assert "rule: stepping-2" in worker.play(**policy)
    assert (worker.boots(), worker.out("uname -r")) == (boots + 1, releases["older"])
    assert f"node_tuning.generation={worker.default()}" in worker.arguments()
    worker.assert_partitioned()
    passed = {check["id"] for check in worker.report()["checks"] if check["status"] == "pass"}
    assert {"kernel.installed", "kernel.selected", "kernel.running", "kernel.usable"} <= passed
    assert site_files(worker) == before
    executions = worker.module_executions()
    output = worker.play(**policy)
    assert "changed=0" in output
    assert f"holds back an update: {PANICKING}, kernel-core {NEWER}" in output
    assert worker.module_executions() - executions <= 4


def test_the_pin_survives_an_upgrade(worker, releases):
    worker.out("dnf -y upgrade")
    assert NEWER not in worker.out("rpm -qa 'kernel*'")
    assert SITE_LOCK in worker.out(f"cat {LOCKS}").splitlines()
    worker.out(f"dnf -y --disableplugin=versionlock --setopt=installonly_limit=5 install kernel-{NEWER} && update-grub")
    assert "node_tuning" not in worker.out("cat /boot/loader/entries/*.conf"), "the site's entries stay untuned"
    worker.guest.reboot()
    assert (worker.out("uname -r"), worker.verify()) == (releases["older"], (0, {}))


def test_another_microcode_revision_fails_verify(worker, releases):
    policy = {**pinned(releases["older"]), "playbook": "playbooks/verify.yml"}
    worker.play(**policy, microcode=[{"signature": "06-2c-02", "revision": "0x1"}])
    output = worker.play(**policy, microcode=[{"signature": "06-2c-02", "revision": 0x1F}], succeeds=False)
    assert "microcode.revision: wanted 0x1f, found 0x1 on CPUs 0-7" in output


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings of BMCs are not beside the checkout")
def test_a_topology_change_has_an_earlier_reboot_without_the_tables(worker, releases, tmp_path):
    boots, boot_id = worker.boots(), worker.guest.boot_id()
    with FakeBmc(LENOVO, tmp_path) as bmc:
        bmc.before_answer = lambda method: bmc.pending and worker.guest.boot_id() != boot_id and bmc.reboot()
        output = worker.play(**pinned(releases["older"]), **bmc.variables, bios={"attributes": {"sub_numa": 2}})
    assert "no automatic fallback" in output
    assert (bmc.current["Processors_SNC"], len(bmc.patches), worker.boots()) == ("Enabled", 1, boots + 2)
    between = worker.out("journalctl --boot=-1 _TRANSPORT=kernel")
    assert f"Linux version {releases['older']}" in between
    assert "Table Upgrade" not in between
    assert "Table Upgrade" in worker.out("dmesg")
    worker.assert_partitioned()
    assert {"id": "bios.attribute.Processors_SNC", "status": "pass"}.items() <= worker.report()["checks"][-1].items()

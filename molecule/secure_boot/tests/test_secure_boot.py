"""These share one guest, and run in order."""

import json
import re

from worker import DEMO_POLICY, not_passing

# GRUB itself leaves an empty next_entry in grubenv, so that file counts by its values.
BOOT_FILES = """find /boot -printf '%p %m %Z\\n' | sort; find /boot -type f ! -name grubenv | sort | xargs sha256sum
grub-editenv list | grep -v =$; true"""
FROM_A_TIMER = """systemd-run --quiet --unit=verify --on-active=1 --timer-property=AccuracySec=1 --remain-after-exit \
    --service-type=oneshot --property=SyslogIdentifier=verified node-tuning verify --json
until systemctl is-active --quiet verify.service || systemctl is-failed --quiet verify.service; do sleep 2; done
journalctl --sync; journalctl --identifier=verified --output=cat"""


def test_the_guest_is_locked_down(worker):
    assert worker.out("od -An -j4 -tu1 /sys/firmware/efi/efivars/SecureBoot-*") == "1"
    assert "[integrity]" in worker.out("cat /sys/kernel/security/lockdown")
    assert worker.out("getenforce") == "Enforcing"
    assert worker.out("findmnt -no FSTYPE /boot; findmnt -no FSTYPE /boot/efi").split() == ["ext4", "vfat"]
    assert worker.run("grep -q 'denied.*noatsecure' /var/log/audit/audit.log").rc == 0, "dontaudit rules are off"
    (worker.scratch / "boot-files").write_text(worker.out(BOOT_FILES))


def test_partitioned_is_accepted_with_no_denial_of_ours(worker):
    output = worker.play(playbook="playbooks/accept.yml", **DEMO_POLICY)
    print(re.search(r"None of the [1-9]\d* denials in the logs involves the tuning", output).group())
    assert "Secure Boot" in " ".join(worker.report()["plan"]["warnings"]), "the plan says what is lost"
    assert f"node_tuning.generation={worker.default()}" in worker.arguments()
    assert (worker.boots(), worker.out("getenforce")) == (3, "Enforcing")


def test_the_kernel_keeps_the_system_and_the_jobs_apart(worker):
    (system_cpus, system_nodes), (job_cpus, job_nodes) = worker.pid1_allowed(), worker.job_allowed()
    assert (system_cpus, job_cpus) == ({0, 1}, {2, 3, 4, 5, 6, 7})
    assert system_nodes
    assert job_nodes == set(worker.numa_nodes()) - system_nodes
    assert worker.threads_allowed_on(job_cpus) == ([], [])


def test_verify_passes_over_ssh_and_from_a_timer(worker):
    assert worker.verify() == (0, {})
    verified = worker.out(FROM_A_TIMER)
    assert (json.loads(verified)["passed"], not_passing(verified)) == (True, {})
    assert "slices.job_cpus" in verified


def test_a_diagnosis_works_under_lockdown_and_selinux(worker):
    worker.assert_a_stray_process_is_named()


def test_a_crash_writes_a_dump(worker):
    assert worker.out("cat /sys/kernel/kexec_crash_loaded") == "1"
    worker.guest.reboot("sync; echo c > /proc/sysrq-trigger")
    assert int(worker.out("stat --format=%s /var/crash/*/dump.*")) > 10**7
    assert "sysrq triggered crash" in worker.out("cat /var/crash/*/dmesg.*")
    assert worker.verify() == (0, {})


def test_a_rollback_restores_the_efi_partition_and_boot(worker):
    worker.play(playbook="playbooks/rollback.yml", **DEMO_POLICY)
    assert not any("node_tuning" in word for word in worker.arguments())
    assert worker.out(BOOT_FILES).splitlines() == (worker.scratch / "boot-files").read_text().splitlines()

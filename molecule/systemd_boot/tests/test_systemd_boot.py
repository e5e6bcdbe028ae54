"""These share one guest, and run in order."""

from worker import LOW_NOISE

UNBOOTABLE = {**LOW_NOISE, "kernel_args": ["root=/dev/nothing", "rootdelay=1"]}
# The loader renews its random seed at every boot.
BOOT_FILES = """find /boot -type f ! -name random-seed | sort | xargs sha256sum
cd /sys/firmware/efi/efivars; ls LoaderEntryDefault-* LoaderEntryOneShot-* 2> /dev/null; ls /etc/kernel; true"""
LATER = "9.9.9-later"


def generation(worker):
    return next(word for word in worker.arguments() if word.startswith("node_tuning.generation=")).partition("=")[2]


def test_low_noise_takes_one_reboot(worker):
    assert "systemd-boot" in worker.out(
        "tr -d '\\0' < /sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
    )
    (worker.scratch / "boot-files").write_text(worker.out(BOOT_FILES))
    worker.play(**LOW_NOISE)
    assert worker.boots() == 2
    worker.assert_low_noise()
    assert "changed=0" in worker.play(**LOW_NOISE)


def test_an_unbootable_trial_returns_to_the_previous_generation(worker):
    previous = generation(worker)
    assert f"did not come up, and the node returned to generation {previous}" in worker.play(
        **UNBOOTABLE, succeeds=False
    )
    assert "/dev/nothing does not exist" in worker.guest.console.read_text(errors="replace")
    assert generation(worker) == previous
    assert "panic=10" not in worker.arguments()
    worker.assert_low_noise()


def test_a_later_kernel_inherits_the_tuning_and_its_own_entry_is_untuned(worker):
    worker.out(f"kernel-install add {LATER} /boot/vmlinuz-$(uname -r) /boot/initrd.img-$(uname -r)")
    assert "node_tuning" not in worker.out(f"cat /boot/efi/loader/entries/$(cat /etc/machine-id)-{LATER}*.conf")
    worker.guest.reboot()
    assert any(LATER in word for word in worker.arguments()), "the loader names the initrd"
    worker.assert_low_noise()
    worker.out(f"kernel-install remove {LATER}")


def test_a_rollback_restores_the_efi_partition_and_the_variables(worker):
    worker.play(playbook="playbooks/rollback.yml", **LOW_NOISE)
    assert not any("node_tuning" in word for word in worker.arguments())
    assert worker.out(BOOT_FILES).splitlines() == (worker.scratch / "boot-files").read_text().splitlines()

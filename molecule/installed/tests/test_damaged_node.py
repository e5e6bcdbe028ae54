"""These share one guest, and run in order."""

import pytest
from worker import DEMO_POLICY

# All else that a run writes to goes into RAM, so that only /boot is on the full disk.
FILL = """for path in /home/admin/.ansible /var/lib/node-tuning /var/cache /var/log /etc/grub.d /etc/systemd/system; do
  mkdir -p $path /run/spare$path; cp -a $path/. /run/spare$path; mount --bind /run/spare$path $path; done
fallocate -l 9G /filler; dd if=/dev/zero of=/rest bs=4k conv=fsync; sync; dd if=/dev/zero of=/last bs=1k; sync"""


def refused(worker, **policy):
    """Returns the error, having seen that the next boot is the same as before."""
    menu, boot = worker.out("sha256sum /boot/grub/grub.cfg; grub-editenv list"), worker.guest.boot_id()
    output = worker.play(**{**DEMO_POLICY, **policy}, succeeds=False)
    assert (worker.out("sha256sum /boot/grub/grub.cfg; grub-editenv list"), worker.guest.boot_id()) == (menu, boot)
    return output.rpartition("TASK")[2]


def test_a_missing_numactl_that_cannot_be_installed(worker):
    worker.out("cp /usr/bin/numactl /root; dpkg --remove numactl")
    error = refused(worker)
    worker.out("mv /root/numactl /usr/bin")
    assert "install numactl' failed" in error.replace("''", "'")


def test_a_read_only_etc(worker):
    worker.out("mount --bind -o ro /etc /etc")
    error = refused(worker)
    worker.out("umount --lazy /etc")
    assert "/etc/systemd/system not writable" in error


@pytest.mark.parametrize(("profile", "file"), [("partitioned", ".cpio"), ("low_noise", "/boot/grub/grub.cfg")])
def test_a_full_boot(worker, profile, file):
    if worker.run("test -e /filler").rc:
        worker.run(FILL)
    assert f"{file}: No space left on device" in refused(worker, profile=profile)
    assert worker.out("find /boot -name '*node-tuning*'") == ""


def test_after_all_that_it_boots(worker):
    worker.out("rm /filler /rest /last")
    worker.guest.reboot()
    assert not any(word.startswith("node_tuning") for word in worker.arguments())

"""These share one guest, and run in order."""

from worker import LOW_NOISE


def test_the_switch_to_cgroup_v2_needs_consent(worker):
    assert worker.out("uname -r").startswith("5.10.")
    assert worker.out("systemctl --version").startswith("systemd 247")
    assert worker.out("stat --file-system --format=%T /sys/fs/cgroup") == "tmpfs"
    assert "node_tuning_switch_to_cgroup_v2" in worker.play(**LOW_NOISE, succeeds=False)
    assert worker.boots() == 1


def test_low_noise_takes_one_reboot(worker):
    worker.play(**LOW_NOISE, switch_to_cgroup_v2=True)
    assert worker.boots() == 2
    assert f"node_tuning.generation={worker.default()}" in worker.arguments()
    assert worker.out("stat --file-system --format=%T /sys/fs/cgroup") == "cgroup2fs"
    worker.assert_low_noise()


def test_a_second_run_changes_nothing(worker):
    assert "changed=0" in worker.play(**LOW_NOISE, switch_to_cgroup_v2=True)

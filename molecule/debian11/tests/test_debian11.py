"""These share one guest, and run in order."""

from worker import LOW_NOISE

WITH_THE_TICK = {**LOW_NOISE, "nohz_full": False}


def test_the_kernel_cannot_stop_the_tick(worker):
    assert "set node_tuning_nohz_full=false" in worker.play(**LOW_NOISE, succeeds=False)


def test_the_switch_to_cgroup_v2_needs_consent(worker):
    assert worker.out("uname -r").startswith("5.10.")
    assert worker.out("systemctl --version").startswith("systemd 247")
    assert worker.out("stat --file-system --format=%T /sys/fs/cgroup") == "tmpfs"
    assert "node_tuning_switch_to_cgroup_v2" in worker.play(**WITH_THE_TICK, succeeds=False)
    assert worker.boots() == 1


def test_low_noise_takes_one_reboot(worker):
    worker.play(**WITH_THE_TICK, switch_to_cgroup_v2=True)
    assert worker.boots() == 2
    assert f"node_tuning.generation={worker.default()}" in worker.arguments()
    assert worker.out("stat --file-system --format=%T /sys/fs/cgroup") == "cgroup2fs"
    worker.assert_low_noise(is_tickless=False)


def test_a_second_run_changes_nothing(worker):
    assert "changed=0" in worker.play(**WITH_THE_TICK, switch_to_cgroup_v2=True)


def test_a_diagnosis_needs_no_later_kernel(worker):
    worker.assert_a_stray_process_is_named()

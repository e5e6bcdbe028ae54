"""These share one guest, and run in order."""

from worker import DEMO_POLICY

UNBOOTABLE = {**DEMO_POLICY, "kernel_args": ["root=/dev/nothing", "rootdelay=1"]}


def test_a_failed_health_command_keeps_the_trial_from_becoming_the_default(worker):
    assert "the health command failed" in worker.play(**DEMO_POLICY, health_command="exit 3", succeeds=False)
    assert worker.default() == ""


def test_a_rerun_promotes_it_without_another_reboot(worker):
    worker.play(**DEMO_POLICY, health_command="test -d /proc/1")
    assert f"node_tuning.generation={worker.default()}" in worker.arguments()
    assert worker.boots() == 2


def test_an_unbootable_trial_returns_to_the_previous_generation(worker):
    previous = worker.default()
    assert f"the node returned to generation {previous}" in worker.play(**UNBOOTABLE, succeeds=False)
    assert "/dev/nothing does not exist" in worker.guest.console.read_text(errors="replace")
    assert f"node_tuning.generation={previous}" in worker.arguments()
    assert worker.default() == previous
    worker.assert_partitioned()


def test_the_same_plan_is_not_tried_again(worker):
    boot_id = worker.guest.boot_id()
    assert "node_tuning_retry_failed_trial" in worker.play(**UNBOOTABLE, succeeds=False)
    assert worker.guest.boot_id() == boot_id


def test_other_ram_makes_the_table_stale(worker):
    worker.out("sync")
    worker.guest.power_off()
    worker.guest.start(node_memory_mib=4096)
    status, faults = worker.verify()
    assert status == 1
    assert "a stale SRAT: the RAM was 6.0 GiB and is 8.0 GiB" in faults["virtual_numa.tables"]["found"]
    assert "a stale SRAT" in worker.play(playbook="playbooks/verify.yml", succeeds=False, **DEMO_POLICY)


def test_the_next_boot_uses_the_firmware_table(worker):
    worker.guest.reboot()
    nodes = worker.numa_nodes()
    assert [cpus for cpus, _ in nodes.values()] == [{0, 1, 2, 3}, {4, 5, 6, 7}]
    assert all(size > 3800 for _, size in nodes.values())
    assert "Table Upgrade" not in worker.out("dmesg")


def test_the_playbook_then_splits_the_new_ram(worker):
    worker.play(**DEMO_POLICY)
    worker.assert_partitioned()
    assert sum(size for _, size in worker.numa_nodes().values()) > 7600

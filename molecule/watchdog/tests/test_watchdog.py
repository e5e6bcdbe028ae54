"""These share one guest, and run in order."""

from lab.guest import Guest
from tests.controller.fake_bmc import FakeBmc

UUID = "3f2b6c1e-5a47-4d09-9b8e-71c0d4e6a253"
AUDIT = {"profile": "none", "scheduler": "none", "reboot": True, "kernel_args": ["audit=0"]}
GUARD = (
    "cat /sys/class/watchdog/watchdog0/state /sys/class/watchdog/watchdog0/timeout"
    " /proc/sys/kernel/softlockup_panic /proc/sys/kernel/hardlockup_panic /proc/sys/kernel/panic"
)
# Each keeps sshd from starting, in a boot that has the argument lab.NAME.
FAULTS = {
    "stall": "sleep infinity",
    # A panic that does not reboot leaves a dead kernel.
    "hang": "sleep 30; sync; echo 0 > /proc/sys/kernel/panic; echo c > /proc/sysrq-trigger",
}
UNIT = """[Unit]
ConditionKernelCommandLine=lab.{}
Before=ssh.service
[Service]
Type=oneshot
ExecStart=sh -c '{}'
[Install]
WantedBy=multi-user.target
"""


def with_fault(name):
    return {**AUDIT, "kernel_args": [f"lab.{name}"]}


def assert_is_back(worker, generation):
    assert f"node_tuning.generation={generation}" in worker.arguments()
    assert worker.default() == generation
    assert worker.out(GUARD).split() == ["inactive", "30", "0", "0", "0"]


def test_a_trial_is_guarded_until_it_has_passed(worker):
    for name, command in FAULTS.items():
        worker.guest.ssh(f"sudo tee /etc/systemd/system/{name}.service", UNIT.format(name, command))
        worker.out(f"systemctl enable {name}.service")
    worker.play(**AUDIT, health_command=f"{GUARD} > /run/during-the-trial")
    assert worker.out("cat /run/during-the-trial").split() == ["active", "120", "1", "1", "10"]
    assert_is_back(worker, worker.default())
    assert worker.run("grep -r node-tuning-trial /etc/systemd /boot/grub/grub.cfg || pgrep -f 'guard-tria[l]'").rc == 1


def test_the_watchdog_ends_a_trial_whose_kernel_hangs(worker):
    previous = worker.default()
    assert f"the node returned to generation {previous}" in worker.play(**with_fault("hang"), succeeds=False)
    console = worker.guest.console.read_text(errors="replace")
    assert "end Kernel panic" in console
    assert "Rebooting in" not in console
    assert_is_back(worker, previous)


def test_the_deadline_ends_a_trial_that_stalls_in_a_unit(worker):
    previous, before = worker.default(), worker.guest.boot_id()
    worker.play(**with_fault("stall"), reboot_timeout=120, succeeds=False)
    worker.guest.wait_for_boot(other_than=before)
    assert "has not ended after 120 seconds" in worker.out("journalctl --boot=-1 --unit=node-tuning-trial")
    assert_is_back(worker, previous)
    assert "node_tuning_retry_failed_trial" in worker.play(**with_fault("stall"), succeeds=False)


def test_the_bmc_resets_a_hung_trial_that_has_no_watchdog(worker, tmp_path):
    previous, guest = worker.default(), Guest(worker.guest.name, more_options=[("-uuid", UUID)])

    def reset(kind):
        guest.power_off()
        guest.power_on()

    worker.out("sync")
    guest.power_off()
    guest.start()
    policy = {**AUDIT, "kernel_args": ["lab.hang", "modprobe.blacklist=iTCO_wdt"], "reboot_timeout": 180}
    with FakeBmc(None, tmp_path, on_reset=reset) as bmc:
        bmc.uuid = UUID
        output = worker.play(**policy, **bmc.variables, bmc_reset=True, succeeds=False)
    assert "was reset through its BMC (ForceRestart)" in output
    assert len(bmc.resets) == 1
    guest.wait_for_boot()
    assert_is_back(worker, previous)

"""These share one cluster, and run in order. n1's controller is killed while n2's power is cut, side by side."""

import time
from concurrent.futures import ThreadPoolExecutor

from fleet import JOB_CPUS, JOB_NODES, POLICY, SNAPSHOT, until

from lab.guest import BOOT_TIMEOUT_S

NODES = ("n1", "n2")
# It waits, once, where the node asks for that.
HEALTH = "if rm /var/tmp/pause 2> /dev/null; then sync; touch /run/paused; sleep 40; fi"


def policy(case):
    """Each case is another generation, with a trial of its own."""
    return {**POLICY, "gate": False, "max_out": 2, "health_command": HEALTH, "kernel_args": [f"lab.case={case}"]}


def on_both(work):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(work, NODES))


def interrupt_and_rerun(fleet, case, await_the_moment):
    def work(node):
        run = fleet.start("rollout", f"--limit={node}", **policy(case))
        await_the_moment(run, node)
        if node == "n1":
            run.kill()
        else:
            fleet.cut_power(node)
            run.finish(succeeds=False)
        assert f"{node} (canary): done" in fleet.play("rollout", f"--limit={node}", **policy(case))
        assert f"lab.case={case}" in fleet.out(node, "cat /proc/cmdline")
        assert f"generation={fleet.out(node, 'grub-editenv list | grep default= | cut -d= -f2')}" in fleet.out(
            node, "cat /proc/cmdline"
        )
        assert fleet.failing_checks(node) == {}

    on_both(work)
    assert fleet.closed() == {}


def test_while_applying(fleet):
    fleet.play("plan", **POLICY, succeeds=False)
    fleet.merge_printed_lines()
    (fleet.scratch / "untuned").write_text(fleet.out("n2", SNAPSHOT))
    interrupt_and_rerun(fleet, 1, lambda run, node: run.reach("Install the boot units"))


def test_during_the_trial_boot(fleet):
    def await_the_kernel(run, node):
        console = fleet.guests[node].console
        restarts = console.read_bytes().count(b"reboot: Restarting")
        until(lambda: console.read_bytes().count(b"reboot: Restarting") > restarts)
        time.sleep(15)

    interrupt_and_rerun(fleet, 2, await_the_kernel)


def test_before_promotion(fleet):
    def await_the_health_command(run, node):
        until(lambda: fleet.guests[node].ssh("test -e /run/paused").returncode == 0, 2 * BOOT_TIMEOUT_S)

    on_both(lambda node: fleet.out(node, "touch /var/tmp/pause; sync"))
    interrupt_and_rerun(fleet, 3, await_the_health_command)


def test_rollbacks_go_to_the_previous_policy_and_to_untuned(fleet):
    targets = {"n1": "previous", "n2": "untuned"}
    on_both(lambda node: fleet.play("rollback", f"--limit={node}", **policy(3), rollback_to=targets[node]))
    assert ("lab.case=2" in fleet.out("n1", "cat /proc/cmdline"), fleet.failing_checks("n1")) == (True, {})
    assert (fleet.job_allowed("n1"), fleet.closed()) == ((JOB_CPUS, JOB_NODES), {})
    assert fleet.out("n2", SNAPSHOT).splitlines() == (fleet.scratch / "untuned").read_text().splitlines()


def test_a_second_rollback_goes_no_further(fleet):
    fleet.play("rollback", **policy(3))
    assert fleet.states() == dict.fromkeys(NODES, "complies")

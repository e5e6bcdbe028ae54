"""These share one cluster, and run in order. n1 is the canary, and n2 the node that must not be drained."""

from fleet import POLICY, until

THP = "/sys/kernel/mm/transparent_hugepage/enabled"
# A change that needs no reboot. The budget would allow for any node but a canary.
LIVE = {"profile": "none", "thp": "never", "gate": False, "failure_budget": 1}
# The lost n1 stays closed, and counts even where --limit leaves it out.
BESIDE_N1 = {**LIVE, "max_out": 2}


def assert_stopped_at_the_canary(fleet, state):
    assert fleet.states() == {"n1": state, "n2": "not reached"}
    assert "n2" not in fleet.ever_drained()


def test_a_scheduler_that_does_not_answer_stops_it(fleet):
    fleet.out("head", "systemctl stop slurmctld")
    output = fleet.play("rollout", **LIVE, succeeds=False)
    fleet.out("head", "systemctl start slurmctld")
    assert "Unable to contact slurm controller" in output
    assert (set(fleet.states().values()), fleet.ever_drained()) == ({"scheduler silent"}, set())
    until(lambda: fleet.guests["head"].ssh("sinfo --noheader --format=%T").stdout.split() == ["idle"])


def test_a_canary_that_the_gate_finds_slower_stops_it(fleet):
    score = f"base=1000; grep -q '\\[never]' {THP} && base=800; echo $((base + $$ % 20))"
    output = fleet.play("rollout", **{**LIVE, "gate": True}, benchmark_command=score, succeeds=False)
    assert "Stopped: the canary n1 failed: The change was rejected" in output
    assert_stopped_at_the_canary(fleet, "rolled back")
    assert ("[always]" in fleet.out("n1", f"cat {THP}"), fleet.closed()) == (True, {})


def test_a_failed_health_command_stops_it_and_the_trial_is_rolled_back(fleet):
    fleet.play("plan", **POLICY, succeeds=False)
    fleet.merge_printed_lines()
    health = "! grep -q nohz_full /proc/cmdline || { echo no Lustre >&2; false; }"
    output = fleet.play("rollout", **POLICY, gate=False, failure_budget=1, health_command=health, succeeds=False)
    assert "the health command failed: no Lustre" in output
    assert_stopped_at_the_canary(fleet, "rolled back")
    assert (fleet.boots("n1"), fleet.closed()) == (3, {})
    assert fleet.out("n1", "grep -rl node.tuning /proc/cmdline /boot /etc/systemd /etc/grub.d; true") == ""


def test_a_rerun_does_not_try_the_next_node_in_its_place(fleet):
    fleet.play("rollout", **POLICY, gate=False, failure_budget=1, succeeds=False)
    assert_stopped_at_the_canary(fleet, "failed")


def test_a_node_whose_rollback_fails_too_stays_drained_with_the_reason(fleet):
    fleet.play("rollout", **LIVE, health_command="echo no GPFS; false", succeeds=False)
    assert_stopped_at_the_canary(fleet, "failed")
    assert fleet.closed()["n1"].startswith("node-tuning: the health command failed: no GPFS")
    fleet.out("n1", "node-tuning resume || scontrol update NodeName=n1 State=RESUME")


def test_a_canary_that_never_returns_stops_it_and_the_next_run_too(fleet):
    policy = {**LIVE, "kernel_args": ["lab.case=lost"], "reboot_timeout": 30}
    run = fleet.start("rollout", **policy)
    run.reach("Select the generation for the next boot only")
    until(lambda: not fleet.guests["n1"].boot_id())
    fleet.guests["n1"].power_off()
    assert "Stopped: the canary n1 failed" in run.finish(succeeds=False)
    assert_stopped_at_the_canary(fleet, "lost")
    assert "has not come back" in fleet.play("rollout", **policy, succeeds=False)
    assert_stopped_at_the_canary(fleet, "lost")
    assert set(fleet.closed()) == {"n1"}


def test_a_busy_node_is_deferred_and_two_rollouts_do_not_share_it(fleet):
    fleet.out("head", "sbatch --quiet -w n2 --chdir=/tmp --wrap 'until test -e /tmp/enough; do sleep 2; done'", False)
    until(lambda: fleet.out("head", "squeue --noheader --states=running"))
    assert "the cap of 1 out of service was reached" in fleet.play("rollout", "--limit=n2", **LIVE)
    run = fleet.start("rollout", "--limit=n2", **BESIDE_N1, drain_timeout=45)
    run.reach("n2 (canary): draining")
    assert "Another run is at work" in fleet.play("rollout", "--limit=n2", **BESIDE_N1, succeeds=False)
    assert "Not complete" in run.finish()
    assert (fleet.states(), fleet.out("head", "squeue --noheader --format=%T")) == ({"n2": "deferred"}, "RUNNING")


def test_someone_elses_drain_stays_with_its_reason(fleet):
    fleet.out("head", "scontrol update NodeName=n2 State=DRAIN Reason='bad DIMM'")
    fleet.out("n2", "touch /tmp/enough")
    fleet.play("rollout", "--limit=n2", **BESIDE_N1)
    assert (fleet.states(), fleet.closed()["n2"]) == ({"n2": "already down"}, "bad DIMM")
    assert "[always]" in fleet.out("n2", f"cat {THP}")


def test_a_later_run_picks_up_a_deferred_node(fleet):
    fleet.out("head", "scontrol update NodeName=n2 State=DRAIN Reason='node-tuning: rollout of none'")
    fleet.play("rollout", "--limit=n2", **BESIDE_N1)
    assert (fleet.states(), "n2" in fleet.closed()) == ({"n2": "done"}, False)
    assert "[never]" in fleet.out("n2", f"cat {THP}")

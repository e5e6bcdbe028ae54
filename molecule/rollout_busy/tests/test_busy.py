"""These share one cluster, and run in order. Each policy adds to the one before it."""

import re
import time

from fleet import until

NODES, FORKS = ("n1", "n2", "n3"), "--forks=2"
REBOOT = {"profile": "none", "kernel_args": ["lab.case=1"], "gate": False, "max_out": 2}
NO_THP = {**REBOOT, "thp": "never"}
# Jobs of 20, 50 and 90 seconds, one after another on each node but the one in the file.
STREAM = """while :; do for seconds in 20 50 90; do for node in n1 n2 n3; do
grep -q $node /var/tmp/spared || squeue --noheader --name=$node | grep -q . ||
sbatch --quiet --job-name=$node -w $node --time=5 --requeue --chdir=/tmp --output=/dev/null --wrap "sleep $seconds"
done; sleep 7; done; done"""


def status(fleet):
    return fleet.play("rollout_status")


def test_one_command_finishes_with_a_pause_and_an_idle_node_overtakes_a_busy_one(fleet):
    fleet.guests["head"].ssh("cat > /var/tmp/stream", STREAM)
    fleet.out("head", "echo n2 > /var/tmp/spared")
    fleet.hold("n3")
    # Between two jobs of the stream, it would be as good a canary as the idle node.
    fleet.hold("n1")
    fleet.out("head", "systemd-run --quiet --unit=stream --uid=admin -p Environment=HOME=/tmp sh /var/tmp/stream")
    run = fleet.start("rollout", FORKS, **REBOOT)
    run.reach("(canary): tuning")
    assert ("n2 (canary): tuning" in run.output, "Forecast: about" in run.output) == (True, True)
    fleet.release("n1")
    assert "This pass leaves them to it." in fleet.play("rollout", **REBOOT, one_pass=True)
    fleet.out("head", "echo n1 > /var/tmp/spared")
    assert set(fleet.closed()) == {"n2"}

    run.reach("n1: done")
    assert run.output.index("n3: draining") < run.output.index("n1: tuning")
    seen = status(fleet)
    assert ("draining: 1 done: 2" in seen, "It should end at about" in seen, "At work: a run of" in seen) == (True,) * 3
    assert re.search(r"out of service: 1 n3 draining for \d+ minutes its jobs end by 20", seen), seen

    fleet.play("rollout_pause", reason="a power test")
    run.reach("a power test")
    fleet.release("n3")
    run.reach("n3: drained")
    time.sleep(30)
    assert ("n3: tuning" in run.output, fleet.boots("n3"), set(fleet.closed())) == (False, 1, {"n3"})
    assert re.search("Paused: .*: a power test", status(fleet))
    fleet.play("rollout_resume")
    assert "Complete." in run.finish()
    assert (fleet.states(), fleet.closed()) == (dict.fromkeys(NODES, "done"), {})
    assert [fleet.boots(node) for node in NODES] == [2, 2, 2]
    assert '"bands"' in (fleet.scratch / "reports/index.html").read_text()


def test_a_stop_resumes_the_waiting_node_with_or_without_a_run_at_work(fleet):
    fleet.hold("n3")
    run = fleet.start("rollout", "--limit=n3", **NO_THP)
    until(lambda: "n3" in fleet.closed())
    assert "out of service: none" in fleet.play("rollout_stop", reason="wrong week")
    assert re.search("Stopped: .*: wrong week", run.finish())
    assert "wrong week" in fleet.play("rollout", "--limit=n3", **NO_THP, one_pass=True)
    assert (fleet.states(), fleet.closed()) == ({"n3": "not reached"}, {})

    fleet.play("rollout_resume")
    fleet.play("rollout", "--limit=n3", **NO_THP, one_pass=True)
    assert (fleet.states(), set(fleet.closed())) == ({"n3": "draining"}, {"n3"})
    assert "out of service: none" in fleet.play("rollout_stop")
    assert fleet.closed() == {}
    fleet.play("rollout_resume")


def test_a_reservation_lets_a_short_job_run_and_a_run_goes_on_from_a_pass(fleet):
    policy = {**NO_THP, "drain_method": "reservation"}
    fleet.out("head", "echo n3 > /var/tmp/spared")
    fleet.play("rollout", "--limit=n3", **policy, one_pass=True)
    assert (fleet.states(), fleet.closed()) == ({"n3": "reserved"}, {})
    fleet.out("head", "sbatch --quiet --job-name=long -w n3 --time=600 --chdir=/tmp --wrap true", as_root=False)
    assert fleet.out("head", "timeout 300 srun -w n3 --time=2 --chdir=/tmp hostname", as_root=False) == "n3"
    assert fleet.out("head", "squeue --noheader --name=long --format=%T") == "PENDING"
    run = fleet.start("rollout", "--limit=n3", **policy)
    fleet.release("n3")
    assert "Complete." in run.finish()
    assert "node-tuning" not in fleet.out("head", "scontrol show reservations")
    until(lambda: not fleet.out("head", "squeue --noheader --name=long"))


def test_a_sysctl_reaches_busy_nodes_with_no_drain_and_users_can_ask_for_them(fleet):
    fleet.out("head", "echo n1 > /var/tmp/spared")
    for node in ("n2", "n3"):
        fleet.hold(node)
    drains = fleet.drains()
    policy = {**REBOOT, "sysctl": {"vm.dirty_ratio": 13}, "slurm_feature": "tuned"}
    (fleet.scratch / "inventory/n3.yml").write_text("all: {hosts: {n3: {node_tuning_thp: never}}}")
    fleet.play("rollout", FORKS, "-i", str(fleet.scratch / "inventory/n3.yml"), **policy)
    assert (fleet.states(), fleet.drains()[len(drains) :]) == (dict.fromkeys(NODES, "done"), ["n1"])
    assert [fleet.out(node, "sysctl -n vm.dirty_ratio") for node in NODES] == ["13"] * 3
    assert fleet.out("head", "squeue --noheader --name=hold --format=%T").split() == ["RUNNING"] * 2
    assert fleet.out("head", "timeout 300 srun -C tuned -w n1 --chdir=/tmp hostname", as_root=False) == "n1"
    for node in ("n2", "n3"):
        fleet.release(node)


def test_a_node_stays_in_service_until_its_window(fleet):
    opens = (int(time.time()) // 60 + 4) * 60
    hours = "-".join(time.strftime("%H:%M", time.gmtime(at)) for at in (opens, opens + 3600))
    run = fleet.start(
        "rollout", "--limit=n1", **{**REBOOT, "kernel_args": ["lab.case=2"]}, reboot_windows=f"{hours} UTC"
    )
    time.sleep(opens - 130 - time.time())
    assert fleet.closed() == {}
    run.reach("n1 (canary): tuning")
    assert time.time() >= opens
    assert ("Complete." in run.finish(), fleet.boots("n1")) == (True, 3)


def test_no_job_failed_or_was_killed_or_requeued(fleet):
    fleet.out("head", "systemctl stop stream")
    assert fleet.jobs_that_all_completed() > 20

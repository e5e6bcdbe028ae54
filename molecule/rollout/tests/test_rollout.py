"""These share one cluster, and run in order."""

import os
import re

from fleet import JOB_CPUS, JOB_NODES, POLICY, until
from worker import numbers

NODES = [f"n{number + 1}" for number in range(int(os.environ["LAB_NODES"]))]
JOB = "echo $(grep -o node_tuning /proc/cmdline) $(grep _allowed_list /proc/self/status) >> /var/tmp/jobs; sleep 40"
# The queue always has a job for each job CPU.
STREAM = f"""while :; do
[ $(squeue --noheader | wc -l) -gt {3 * len(NODES)} ] ||
sbatch --quiet --chdir=/tmp --output=/dev/null --requeue --wrap '{JOB}'
sleep 5; done"""


def test_nothing_is_drained_while_slurm_would_disagree(fleet):
    output = fleet.play("rollout", **POLICY, succeeds=False)
    assert "Slurm would disagree with the tuned node" in output
    assert re.search(r"NodeName=n1 CpuSpecList=0 MemSpecLimit=\d+", output)
    assert (set(fleet.states().values()), fleet.ever_drained()) == ({"blocked"}, set())


def test_partitioned_is_rolled_out_under_a_stream_of_jobs(fleet):
    fleet.merge_printed_lines()
    fleet.guests["head"].ssh("cat > /var/tmp/stream", STREAM)
    fleet.out("head", "systemd-run --quiet --unit=stream --uid=admin -p Environment=HOME=/tmp sh /var/tmp/stream")
    until(lambda: set(fleet.out("head", "squeue --noheader --format=%N").split()) == set(NODES))
    output = fleet.play("rollout", **POLICY, max_out=2)
    (canary,) = re.findall(r"(n\d) \(canary\): done", output)
    others = set(NODES) - {canary}
    assert all(output.index(f"{canary} (canary): done") < output.index(f"{node}: drain") for node in others)
    assert (fleet.states(), fleet.closed(), fleet.ever_drained()) == (dict.fromkeys(NODES, "done"), {}, set(NODES))
    assert [fleet.boots(node) for node in NODES] == [2] * len(NODES)
    assert NODES[-1] in (fleet.scratch / "reports/index.html").read_text()


def test_the_jobs_that_started_afterwards_saw_only_job_cpus_and_nodes(fleet):
    for node in NODES:
        jobs = until(lambda node=node: fleet.out(node, "grep node_tuning /var/tmp/jobs; true"))
        for cpus, nodes in re.findall(r"Cpus_allowed_list: (\S+) Mems_allowed_list: (\S+)", jobs):
            assert (numbers(cpus) <= JOB_CPUS, numbers(nodes)) == (True, JOB_NODES)
        assert fleet.out(node, "grep -c -v node_tuning /var/tmp/jobs") != "0"


def test_a_second_rollout_finds_that_all_comply_and_drains_nothing(fleet):
    log = "journalctl -u slurmctld | grep -c 'reason set'"
    before = fleet.out("head", log)
    assert "Complete." in fleet.play("rollout", **POLICY)
    assert (set(fleet.states().values()), fleet.out("head", log)) == ({"complies"}, before)


def test_no_job_failed_or_was_killed_or_requeued(fleet):
    fleet.out("head", "systemctl stop stream")
    assert fleet.jobs_that_all_completed() > 3 * len(NODES)

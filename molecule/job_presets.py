"""Presets for one job, under one release of Slurm. These share one cluster, and run in order."""

import json
import re
import shlex

from fleet import until

PRESETS = {"small_pages": {"thp": "never", "swappiness": 30}, "balancing": {"numa_balancing": True}}
POLICY = {"profile": "throughput", "presets": PRESETS}
THP, SWAPPINESS = "/sys/kernel/mm/transparent_hugepage/enabled", "/proc/sys/vm/swappiness"
# The kernel raises this when THP is switched.
RESERVE = "/proc/sys/vm/min_free_kbytes"
LOOK = f"echo sees $(grep -o '\\[.*\\]' {THP}) $(cat {SWAPPINESS}) ${{NODE_TUNING_PRESET:-no preset}}"
SEES_POLICY, SEES_PRESET = "sees [always] 1 no preset", "sees [never] 30 small_pages"
ASKING = "--exclusive --constraint=small_pages"


def submit(fleet, options, script):
    command = f"sbatch --parsable --chdir=/tmp --no-requeue {options} --wrap {shlex.quote(script)}"
    return fleet.out("head", command, as_root=False)


def output(fleet, job):
    return fleet.out("n1", f"cat /tmp/slurm-{job}.out 2> /dev/null; true")


def ending(fleet, job):
    """Its state, once its epilog has run."""
    until(lambda: job not in fleet.out("head", "squeue --noheader --format=%A").split(), 300)
    return re.findall(rf"JobId={job} .* JobState=(\w+)", fleet.out("head", "cat /var/log/slurm/jobs"))[-1]


def run(fleet, options="", script=LOOK):
    job = submit(fleet, options, script)
    assert ending(fleet, job) == "COMPLETED"
    print(output(fleet, job))
    return output(fleet, job)


def start(fleet, options=ASKING, sees=SEES_PRESET):
    """A job that looks, waits to be released, and looks again."""
    job = submit(fleet, options, f"{LOOK}; until rm /tmp/enough 2> /dev/null; do sleep 2; done; {LOOK}")
    until(lambda: "sees" in output(fleet, job), 300)
    assert output(fleet, job) == sees
    return job


def policy_is_back(fleet, sees=SEES_POLICY):
    """Before any further prolog, which could hide an epilog that did nothing."""
    assert (fleet.out("n1", LOOK), fleet.closed()) == (sees, {})
    assert run(fleet) == sees


def follow_the_plan(fleet):
    """As an administrator would, from the printed lines alone."""
    for each in json.loads((fleet.scratch / "reports/n1.json").read_text())["plan"]["scheduler"]["job_lines"]:
        path, _comma, mode = each["place"].partition(", mode ")
        if mode:
            command = f"echo {shlex.quote(each['line'])} >> {path}; chmod {mode} {path}"
        elif each["line"].startswith("NodeName="):
            command = f"sed -i '/^NodeName/s/$/ {each['line'].partition(' ')[2]}/' /etc/slurm/{path}"
        else:
            command = f"echo {each['line']} >> /etc/slurm/{path}"
        for member in fleet.guests:
            fleet.out(member, command)
    fleet.reconfigure("n1")


class PresetsUnderSlurm:
    release = ""

    def test_the_printed_lines_are_enough_and_harm_no_untuned_node(self, fleet):
        assert fleet.out("n1", "slurmd -V").split()[1].startswith(self.release)
        for member in fleet.guests:
            fleet.out(member, "sed -i '/^PrologFlags/d; /^NodeName/s/$/ CpuSpecList=0/' /etc/slurm/slurm.conf")
        fleet.reconfigure("n1")
        printed = fleet.play("plan", **POLICY)
        print(printed)
        assert "NodeName=n1 Features=balancing,small_pages" in printed
        follow_the_plan(fleet)
        untuned = fleet.out("n1", LOOK)
        assert (run(fleet, ASKING), fleet.closed()) == (untuned, {})

    def test_a_job_sees_its_preset_and_the_next_sees_the_policy(self, fleet):
        fleet.play("tune_worker", **POLICY)
        # As a boot would, this unpacks the program, which then starts several times faster under emulation.
        fleet.out("n1", f"node-tuning apply; echo 9000 > {RESERVE}")
        assert run(fleet, ASKING) == SEES_PRESET
        policy_is_back(fleet)
        assert fleet.out("n1", f"cat {RESERVE}") == "9000"

    def test_a_job_with_every_cpu_but_the_specialised_one_has_the_whole_node(self, fleet):
        assert run(fleet, "--cpus-per-task=3 --prefer=small_pages") == SEES_PRESET

    def test_a_job_that_shares_its_node_changes_nothing_and_is_told_why_once(self, fleet):
        neighbour = start(fleet, "", SEES_POLICY)
        told, seen = run(fleet, "--constraint=small_pages", f"srun sh -c {shlex.quote(LOOK)}").splitlines()
        assert "runs without the preset small_pages, since it has 1 of the node's 3 CPUs" in told
        fleet.release("n1")
        assert ending(fleet, neighbour) == "COMPLETED"
        assert [seen, *output(fleet, neighbour).splitlines()] == [SEES_POLICY] * 3

    def test_after_a_cancel(self, fleet):
        job = start(fleet)
        fleet.out("head", f"scancel {job}", as_root=False)
        assert ending(fleet, job) == "CANCELLED"
        policy_is_back(fleet)

    def test_after_a_restart_of_slurmd_and_a_time_out(self, fleet):
        job = start(fleet, f"{ASKING} --time=1")
        fleet.out("n1", "systemctl restart slurmd")
        assert fleet.out("n1", LOOK) == "sees [never] 30 no preset"
        assert ending(fleet, job) == "TIMEOUT"
        policy_is_back(fleet)

    def test_after_a_job_that_ends_while_slurmd_is_down(self, fleet):
        job = start(fleet)
        fleet.out("n1", "systemctl stop slurmd")
        fleet.release("n1")
        until(lambda: output(fleet, job).count(SEES_PRESET) == 2, 300)
        fleet.out("n1", "systemctl start slurmd")
        assert ending(fleet, job) == "COMPLETED"
        policy_is_back(fleet)

    def test_a_job_that_names_two_presets_gets_neither(self, fleet):
        told, seen = run(fleet, "--exclusive '--constraint=small_pages&balancing'").splitlines()
        assert (told.endswith("since a job can have only one."), seen) == (True, SEES_POLICY)

    def test_the_next_prolog_mends_a_lost_epilog(self, fleet):
        fleet.out("n1", "sed -i '1a exit 0' /etc/slurm/node-tuning-epilog")
        assert run(fleet, ASKING) == SEES_PRESET
        fleet.out("n1", "sed -i 2d /etc/slurm/node-tuning-epilog")
        assert list(fleet.failing_checks("n1")) == ["presets.ended"]
        assert run(fleet) == SEES_POLICY

    def test_changes_under_the_job_drain_nothing_and_hold_after_it(self, fleet):
        job = start(fleet)
        print(fleet.out("n1", "node-tuning verify"))
        more = {**POLICY, "presets": {**PRESETS, "more": {"thp": "madvise"}}}
        fleet.play("rollout", **more, one_pass=True)
        assert fleet.states() == {"n1": "done"}
        fleet.play("tune_worker", **more, swappiness=10)
        fleet.release("n1")
        assert (ending(fleet, job), fleet.ever_drained()) == ("COMPLETED", set())
        assert output(fleet, job).splitlines() == [SEES_PRESET] * 2
        policy_is_back(fleet, "sees [always] 10 no preset")
        assert fleet.failing_checks("n1") == {}

    def test_a_node_that_cannot_have_its_policy_back_is_drained(self, fleet):
        job = start(fleet)
        fleet.out("n1", f"mount --bind -o ro {THP} {THP}")
        fleet.release("n1")
        ending(fleet, job)
        assert "Epilog" in until(fleet.closed, 60)["n1"]
        fleet.out("n1", f"umount {THP}; node-tuning apply")
        assert fleet.out("n1", LOOK) == "sees [always] 10 no preset"

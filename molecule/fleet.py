"""A cluster as the tests see it: through ssh, the scheduler's commands and the playbooks."""

import json
import os
import re
import shlex
import threading
import time
from pathlib import Path

from worker import extra_variables, not_passing, numbers, one_line, start_playbook

from lab.cluster import Cluster
from lab.guest import BOOT_TIMEOUT_S

# CPU 0 and nodes 0 and 3 are then the system's. Times under emulation mean nothing, so the gate gets a made-up score.
POLICY = {
    "profile": "partitioned",
    "housekeeping_cores": 1,
    "benchmark_command": "echo $((1000 + $$ % 20))",
}
JOB_CPUS, JOB_NODES = {1, 2, 3}, {1, 2}
# What a boot changes by itself is left out: counters, random numbers, and limits that follow the free memory.
SNAPSHOT = r"""cat /proc/cmdline; grep _allowed_list /proc/1/status
grep -h _allowed_list /proc/self/status /proc/$(pgrep -x munged)/status; numactl --hardware | grep cpus
grep . /sys/devices/system/node/node*/hugepages/*/nr_hugepages /sys/kernel/mm/hugepages/*/nr_overcommit_hugepages
grep -r . /sys/kernel/mm/transparent_hugepage/enabled /sys/kernel/mm/transparent_hugepage/defrag
sysctl kernel vm | grep -v -E 'random|ns_last_pid|pty.nr|threads-max|reserve_|min_free|perf_event_max_sample'
find /etc /boot ! -name grubenv \( -type f -exec sha256sum {} + -o -printf '%p %l\n' \) | sort
find /etc /boot -printf '%p %m %u\n' | sort"""


def until(condition, seconds=BOOT_TIMEOUT_S):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(2)
    return result


class Run:
    """A playbook in the background."""

    def __init__(self, *arguments):
        self.process, self._lines, self._began = start_playbook(*arguments), [], time.monotonic()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.append(line)
            if re.match(r"\d{4}-\d\d-\d\d \d\d:", line):
                print(f"{time.monotonic() - self._began:4.0f} s {line}", end="", flush=True)

    @property
    def output(self):
        return one_line("".join(self._lines))

    def reach(self, text):
        deadline = time.monotonic() + 2 * BOOT_TIMEOUT_S
        while text not in self.output:
            assert (self._reader.is_alive() and time.monotonic() < deadline) or text in self.output, self.output
            time.sleep(0.2)

    def kill(self):
        assert self.process.poll() is None, self.output
        self.process.kill()
        self.process.wait()

    def finish(self, succeeds=True):
        self._reader.join()
        assert (self.process.wait() == 0) == succeeds, "".join(self._lines)
        return self.output


class Fleet:
    def __init__(self):
        environment = os.environ
        self.cluster = Cluster(
            environment["MOLECULE_SCENARIO_NAME"], environment["LAB_CLUSTER"], int(environment["LAB_NODES"])
        )
        self.guests = {"head": self.cluster.head, **self.cluster.nodes}
        self.scratch = Path(environment["MOLECULE_EPHEMERAL_DIRECTORY"])

    def out(self, member, command, as_root=True):
        done = self.guests[member].ssh(f"sudo sh -c {shlex.quote(command)}" if as_root else command)
        assert done.returncode == 0, done
        return done.stdout.strip()

    def start(self, playbook, *flags, **policy):
        variables = extra_variables({**policy, "report_dir": str(self.scratch / "reports")})
        print(f"\n{playbook} {' '.join(flags)} {policy}", flush=True)
        inventory = self.scratch / "inventory/lab.yml"
        return Run("-i", inventory, "-e", variables, *flags, f"playbooks/{playbook}.yml")

    def play(self, playbook, *flags, succeeds=True, **policy):
        return self.start(playbook, *flags, **policy).finish(succeeds)

    def states(self):
        """How the last rollout left each node."""
        summary = json.loads((self.scratch / "reports/rollout/summary.json").read_text())
        return {host: node["state"] for host, node in summary["nodes"].items()}

    def printed_lines(self, node):
        return [
            each["line"]
            for each in json.loads((self.scratch / f"reports/{node}.json").read_text())["plan"]["scheduler"]["lines"]
        ]

    def failing_checks(self, node):
        faults = not_passing(self.out(node, "node-tuning verify --json; true"))
        return {name: check["found"] for name, check in faults.items()}

    def boots(self, node):
        return len(json.loads(self.out(node, "journalctl --list-boots --output=json")))

    def cut_power(self, node):
        self.guests[node].power_off()
        self.guests[node].start()


class SlurmFleet(Fleet):
    def merge_printed_lines(self):
        """The nodes are alike, and share one line of slurm.conf."""
        (line,) = self.printed_lines("n1")
        for member in self.guests:
            self.out(member, f"sed -i '/^NodeName/s/$/ {line.partition(' ')[2]}/' /etc/slurm/slurm.conf; sync")
        self.reconfigure("n1")
        until(lambda: "CPUSpecList" in self.guests["head"].ssh("scontrol show node n1").stdout)

    def reconfigure(self, node):
        """Returns when the node's new slurmd has registered."""

        def started():
            return re.findall(r"SlurmdStartTime=(2\S+)", self.guests["head"].ssh(f"scontrol show node {node}").stdout)

        before = until(started)
        self.out("head", "scontrol reconfigure")
        until(lambda: started() not in ([], before))

    def await_idle(self):
        until(lambda: self.out("head", "sinfo --noheader --format=%T") == "idle")

    def closed(self):
        """The reason of each node that takes no jobs."""
        rows = self.out("head", "sinfo --noheader --Node --states=drain,down --format='%N %E'").splitlines()
        return dict(row.split(" ", 1) for row in rows)

    def drains(self):
        """In order, by the controller's own log."""
        return re.findall(r"node (n\d) reason set to: node-tuning", self.out("head", "journalctl -u slurmctld"))

    def ever_drained(self):
        return set(self.drains())

    def hold(self, node):
        """Keep it busy with a job that may run for an hour."""
        script = "until rm /tmp/enough 2> /dev/null; do sleep 2; done"
        self.out("head", f"sbatch --quiet --job-name=hold -w {node} --time=60 --chdir=/tmp --wrap '{script}'", False)
        until(lambda: self.out("head", f"squeue --noheader --name=hold --states=running -w {node}"))

    def release(self, node):
        self.out(node, "touch /tmp/enough", as_root=False)

    def jobs_that_all_completed(self):
        """Returns how many. Slurm logs each end of a job, and a requeued one has two."""
        until(lambda: not self.out("head", "squeue --noheader"))
        jobs = re.findall(
            r"JobId=(\d+) .* JobState=(\w+) .* ExitCode=(\S+)", self.out("head", "cat /var/log/slurm/jobs")
        )
        print(f"{len(jobs)} jobs ran")
        assert sorted((int(job), *end) for job, *end in jobs) == [(n + 1, "COMPLETED", "0:0") for n in range(len(jobs))]
        return len(jobs)

    def job_allowed(self, node, cpus=3):
        command = f"srun -w {node} -c {cpus} --chdir=/tmp grep _allowed_list /proc/self/status"
        return tuple(numbers(line.partition(":")[2]) for line in self.out("head", command, as_root=False).splitlines())

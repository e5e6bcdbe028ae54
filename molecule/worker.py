"""The guest as the tests see it: through ssh and the playbooks alone, with none of the collection's code."""

import json
import os
import re
import subprocess
from pathlib import Path

import yaml

from lab.guest import Guest

PROJECT = Path(__file__).resolve().parent.parent
DEMO_POLICY = {
    name.removeprefix("node_tuning_"): value
    for name, value in yaml.safe_load((PROJECT / "inventories/lab/group_vars/lab.yml").read_text()).items()
}
LOW_NOISE = {**DEMO_POLICY, "profile": "low_noise"}
KERNEL_THREAD, BOUND_TO_A_CPU = 0x00200000, 0x04000000
STRAY_PROCESS = "systemd-run --unit=stray --slice=stray.slice taskset -c 3 sh -c 'while :; do :; done'"
_FILES = "find {} -xdev \\( -type f -printf '%p %m %s %T@\\n' \\) -o -printf '%p %m %l\\n' | sort"
# All that any profile touches, as the kernel and the disk show it.
_STATE = r"""
cat /proc/cmdline; numactl --hardware | grep cpus; grep _allowed_list /proc/1/status
grep hugetlbfs /proc/mounts; ls /boot /etc/grub.d /mnt; sha256sum /boot/grub/grub.cfg /etc/default/*
grep -r . /run/systemd/system /run/sysctl.d -l
grep -H . /sys/kernel/mm/transparent_hugepage/enabled /sys/kernel/mm/transparent_hugepage/defrag \
    /sys/kernel/mm/hugepages/*/nr_hugepages /sys/kernel/mm/hugepages/*/nr_overcommit_hugepages \
    /sys/devices/system/cpu/online /sys/devices/virtual/workqueue/cpumask /proc/irq/default_smp_affinity \
    /proc/sys/kernel/watchdog_cpumask /proc/sys/kernel/panic /proc/sys/vm/stat_interval \
    /proc/sys/vm/percpu_pagelist_high_fraction /sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs \
    /sys/fs/cgroup/system.slice/memory.low
grub-editenv list | grep -v =$; true
"""


def numbers(text):
    """0-2,5 as a set."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", text)
    return {number for first, last in ranges for number in range(int(first), int(last or first) + 1)}


def extra_variables(policy):
    return json.dumps({f"node_tuning_{name}": value for name, value in policy.items()})


def not_passing(verified):
    """The checks, from what 'node-tuning verify --json' prints."""
    return {check["id"]: check for check in json.loads(verified)["checks"] if check["status"] != "pass"}


def start_playbook(*arguments, project=PROJECT):
    """Without molecule's own settings."""
    return subprocess.Popen(
        ["ansible-playbook", *arguments],
        cwd=project,
        env={name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def one_line(output):
    """The callback folds long messages."""
    assert "Traceback" not in output, output
    return " ".join(output.split())


def run_playbook(*arguments, project=PROJECT):
    with start_playbook(*arguments, project=project) as process:
        output = process.stdout.read()
    return process.returncode, one_line(output)


class Worker:
    def __init__(self, host, scenario):
        self.host = host
        self.guest = Guest(scenario)
        self.scratch = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])

    def run(self, command):
        with self.host.sudo():
            return self.host.run(command)

    def out(self, command):
        result = self.run(command)
        assert result.rc == 0, result
        return result.stdout.strip()

    def play(self, *flags, playbook="tune-worker.yml", succeeds=True, project=PROJECT, **policy):
        """Run a playbook as an administrator would, and return what it printed."""
        variables = extra_variables({**policy, "report_dir": str(self.scratch / "reports")})
        print(f"\n{playbook} {' '.join(flags)} {policy}", flush=True)
        inventory = self.scratch / "inventory/lab.yml"
        status, output = run_playbook("-i", inventory, "-e", variables, *flags, playbook, project=project)
        assert (status == 0) == succeeds, output
        return output

    def report(self):
        return json.loads((self.scratch / "reports/worker.json").read_text())

    def verify(self):
        """The exit code of node-tuning verify, and the checks that did not pass."""
        result = self.run("node-tuning verify --json")
        return result.rc, not_passing(result.stdout)

    def assert_a_stray_process_is_named(self):
        self.out(STRAY_PROCESS)
        first = json.loads(self.out("node-tuning why --json --cpus 3 --seconds 5"))["causes"][0]
        self.out("systemctl stop stray")
        assert (first["name"], first["cpus"]) == ("sh (stray.service)", [3])
        assert self.out("ls /sys/kernel/tracing/instances") == ""

    def boots(self):
        return len(self.out("journalctl --field=_BOOT_ID").split())

    def module_executions(self):
        """Ever, on this guest: each module logs its own start."""
        return len(re.findall(r"(?m)^(ansible-\S+ )?Invoked with", self.out("journalctl --all --output=cat")))

    def files(self, directories):
        return set(self.out(_FILES.format(directories)).splitlines())

    def default(self):
        return self.out("grub-editenv list | sed -n 's/^node_tuning_default=//p'")

    def arguments(self):
        return self.out("cat /proc/cmdline").split()

    def numa_nodes(self):
        """Each node's CPUs and MB."""
        found = re.findall(r"node (\d+) cpus:(.*)\nnode \d+ size: (\d+)", self.out("numactl --hardware"))
        return {int(node): (numbers(cpus), int(size)) for node, cpus, size in found}

    def _allowed(self, command):
        lines = self.out(command).splitlines()
        return tuple(numbers(line.partition(":")[2]) for line in lines)

    def pid1_allowed(self):
        """CPUs, and memory nodes."""
        return self._allowed("grep _allowed_list /proc/1/status")

    def job_allowed(self):
        return self._allowed("systemd-run --quiet --scope --slice=jobs.slice grep _allowed_list /proc/self/status")

    def threads_allowed_on(self, cpus):
        """Names of user threads, and of kernel threads that could move."""
        text = self.run("grep -H Cpus_allowed_list /proc/[0-9]*/task/*/status; cat /proc/[0-9]*/task/*/stat").stdout
        allowed = dict(re.findall(r"task/(\d+)/status:Cpus_allowed_list:(.*)", text))
        stats = re.findall(r"(?m)^(\d+) \((.*)\) [^Z] (?:-?\d+ ){5}(\d+)", text)
        assert len(stats) > 50
        there = [(name, int(flags)) for tid, name, flags in stats if numbers(allowed.get(tid, "")) & cpus]
        user = [name for name, flags in there if not flags & KERNEL_THREAD]
        return user, [name for name, flags in there if flags & KERNEL_THREAD and not flags & BOUND_TO_A_CPU]

    def record_untuned(self):
        (self.scratch / "untuned").write_text(self.out(_STATE))

    def assert_untuned(self):
        assert self.out(_STATE).splitlines() == (self.scratch / "untuned").read_text().splitlines()

    def assert_capture_gives_the_live_plan(self, policy):
        self.play(playbook="playbooks/plan.yml", **policy)
        live = self.report()
        assert "may differ" not in self.play(playbook="playbooks/capture.yml")
        self.play(playbook="playbooks/plan.yml", root=str(self.scratch / "reports/captures/worker.tar.gz"), **policy)
        assert (live["facts"]["is_capture"], self.report()["facts"]["is_capture"]) == (False, True)
        assert self.report()["plan"] == live["plan"]

    def assert_low_noise(self, jobs=(), is_tickless=True):
        """jobs are the names of the test's own processes."""
        assert (self.pid1_allowed()[0], self.job_allowed()[0]) == ({0, 1}, numbers("2-7"))
        assert self.threads_allowed_on(numbers("2-7")) == (list(jobs), [])
        assert self.run("cat /sys/devices/system/cpu/nohz_full").stdout.strip() == ("2-7" if is_tickless else "")
        assert self.verify() == (0, {})

    def assert_partitioned(self, jobs=()):
        """All that the demo's policy promises."""
        nodes = self.numa_nodes()
        assert [cpus for cpus, _ in nodes.values()] == [{0, 1}, {2, 3}, {4, 5, 6, 7}, set()]
        total = sum(size for _, size in nodes.values())
        assert 0.08 < (nodes[0][1] + nodes[3][1]) / total < 0.16
        assert (self.pid1_allowed()[1], self.job_allowed()[1]) == ({0, 3}, {1, 2})
        self.assert_low_noise(jobs)

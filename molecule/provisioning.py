"""A diskless site as the tests see it: a provisioner's directory, its guests and the playbooks."""

import os
from pathlib import Path

import yaml
from worker import extra_variables, not_passing, numbers, run_playbook

POLICY = {"profile": "partitioned", "housekeeping_cores": 1, "scheduler": "none"}


class Site:
    def __init__(self, directory):
        self.directory, self.served, self.guests = directory, directory / "served", {}
        self.served.mkdir()

    def add(self, host, kind, threads):
        self.guests[host] = kind(f"{os.environ['MOLECULE_SCENARIO_NAME']}-{host}", self.served, threads)
        return self.guests[host]

    def play(self, playbook, hosts, succeeds=True, **policy):
        """hosts has each one's connection."""
        inventory = self.directory / "hosts.yml"
        inventory.write_text(yaml.safe_dump({"all": {"hosts": hosts}}))
        given = {**POLICY, "report_dir": str(self.directory / "reports"), **policy}
        variables = extra_variables(given)
        print(f"\n{playbook} {list(hosts)} {policy}", flush=True)
        status, output = run_playbook("-i", inventory, "-e", variables, f"playbooks/{playbook}.yml")
        assert (status == 0) == succeeds, output
        return output

    def play_on(self, host, playbook, **more):
        return self.play(playbook, {host: self.guests[host].connection()}, **more)

    def export(self, host):
        self.play_on(host, "export_boot")
        lists = Path(self.directory, "reports/boot").glob("*/members")
        (self.guests[host].boot_class,) = [path.parent for path in lists if host in path.read_text().split()]

    def out(self, host, command):
        done = self.guests[host].ssh(f"sudo {command}")
        assert done.returncode == 0, done
        return done.stdout.strip()

    def verify(self, host):
        """The exit code, and the checks that did not pass."""
        done = self.guests[host].ssh("sudo node-tuning verify --json")
        return done.returncode, not_passing(done.stdout)

    def assert_partitioned(self, host, system_cpus, job_cpus):
        verified = self.verify(host)
        assert verified == (0, {}), verified
        assert self.out(host, "findmnt --noheadings --output=FSTYPE /") == "rootfs"
        assert self.out(host, "cat /sys/devices/system/cpu/nohz_full") == job_cpus
        for command, wanted in (
            ("grep _allowed_list /proc/1/status", [numbers(system_cpus), {0, 3}]),
            (
                "systemd-run -q --scope --slice=jobs.slice grep _allowed_list /proc/self/status",
                [numbers(job_cpus), {1, 2}],
            ),
        ):
            assert [numbers(line) for line in self.out(host, command).splitlines()] == wanted

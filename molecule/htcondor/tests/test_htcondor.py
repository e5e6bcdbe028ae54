"""These share one cluster, and run in order."""

import re
import time

from fleet import JOB_CPUS, JOB_NODES, POLICY, until
from worker import numbers

ROLLOUT = {**POLICY, "gate": False}
APART = {**ROLLOUT, "confine_scheduler": True}


def submit(fleet, name, script):
    fleet.guests["head"].ssh(f"cat > /var/tmp/{name}; chmod +x /var/tmp/{name}", f"#!/bin/sh\n{script}\n")
    files = f"executable={name}\noutput={name}.out\nlog={name}.log\nshould_transfer_files=yes\nqueue\n"
    assert fleet.guests["head"].ssh("cd /var/tmp; condor_submit", files).returncode == 0


def events(fleet, name):
    log = fleet.out("head", f"cat /var/tmp/{name}.log")
    return re.findall(r"(?m)^\d{3} .* Job (executing|terminated|was evicted|was held)", log)


def test_it_stops_while_htcondor_offers_the_whole_node(fleet):
    until(lambda: "Unclaimed" in fleet.guests["head"].ssh("condor_status -af State").stdout)
    assert "HTCondor offers 4 CPUs, and jobs get 3" in fleet.play("rollout", **ROLLOUT, succeeds=False)
    lines = "\n".join(fleet.printed_lines("n1"))
    assert fleet.guests["n1"].ssh("sudo tee /etc/condor/config.d/60-tuning", lines + "\n").returncode == 0


def test_the_drain_evicts_nothing_though_the_retirement_time_is_0(fleet):
    assert fleet.out("head", "condor_status -af MaxJobRetirementTime") == "0"
    submit(fleet, "long", "until test -e /run/enough; do sleep 2; done")
    until(lambda: events(fleet, "long"))
    run = fleet.start("rollout", **ROLLOUT)
    run.reach("n1 (canary): draining")
    submit(fleet, "later", "grep _allowed_list /proc/self/status")
    time.sleep(45)
    assert (events(fleet, "long"), events(fleet, "later")) == (["executing"], [])
    assert "n1 (canary): tuning" not in run.output
    fleet.out("n1", "touch /run/enough")
    run.finish()
    assert (events(fleet, "long"), fleet.states()) == (["executing", "terminated"], {"n1": "done"})


def test_the_job_that_waited_lands_in_the_job_partition(fleet):
    until(lambda: "terminated" in events(fleet, "later"))
    cpus, nodes = (numbers(line.partition(":")[2]) for line in fleet.out("head", "cat /var/tmp/later.out").splitlines())
    assert (events(fleet, "later"), cpus, nodes) == (["executing", "terminated"], JOB_CPUS, JOB_NODES)
    assert fleet.failing_checks("n1") == {}
    assert fleet.out("n1", "find /etc/systemd -name 'node-tuning-closed*'") == ""


def test_the_daemons_can_be_kept_off_the_job_cpus(fleet):
    assert "it would start jobs beside its daemons" in fleet.play("rollout", **APART, succeeds=False)
    lines = "\n".join(fleet.printed_lines("n1"))
    assert fleet.guests["n1"].ssh("sudo tee /etc/condor/config.d/60-tuning", lines + "\n").returncode == 0
    fleet.play("rollout", **APART)
    submit(fleet, "apart", "grep _allowed_list /proc/self/status; cat /proc/self/cgroup")
    until(lambda: "terminated" in events(fleet, "apart"))
    *allowed, cgroup = fleet.out("head", "cat /var/tmp/apart.out").splitlines()
    assert [numbers(line.partition(":")[2]) for line in allowed] == [JOB_CPUS, JOB_NODES]
    assert (cgroup.startswith("0::/jobs.slice/htcondor/"), fleet.failing_checks("n1")) == (True, {})
    daemons = fleet.out("n1", "for pid in $(pgrep condor_); do grep Cpus_allowed_list /proc/$pid/status; done")
    assert numbers(daemons) == {0}


def test_slot_types_that_no_longer_fit_are_named(fleet):
    slots = "/etc/condor/config.d/70-slots"
    fleet.out("n1", f"printf 'SLOT_TYPE_1 = cpus=2, mem=50%%\\nNUM_SLOTS_TYPE_1 = 2\\n' > {slots}")
    assert "its SLOT_TYPE lines ask for 4 CPUs of 3" in fleet.play("plan", **APART, succeeds=False)
    fleet.out("n1", f"rm {slots}")


def test_someone_elses_drain_is_left_alone(fleet):
    fleet.out("n1", "condor_drain -reason 'bad DIMM' \"$(head -1 /var/log/condor/.startd_address)\"")
    assert "bad DIMM" in fleet.play("rollout", **APART, thp="never")
    assert fleet.states() == {"n1": "already down"}

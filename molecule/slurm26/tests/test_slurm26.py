"""These share one cluster, and run in order."""

from fleet import JOB_CPUS, JOB_NODES, POLICY, until
from worker import numbers

ALLOWED = "grep _allowed_list /proc/self/status"
LOOSE_INIT = "/etc/systemd/system/init.scope.d"


def sets(text):
    return tuple(numbers(line.partition(":")[2]) for line in text.splitlines())


def test_a_job_lands_in_the_job_partition(fleet):
    assert fleet.out("n1", "slurmd -V").split()[1].startswith("26.05")
    assert "CpuSpecList=0 MemSpecLimit=" in fleet.play("plan", **POLICY, succeeds=False)
    fleet.merge_printed_lines()
    fleet.play("rollout", **POLICY, gate=False)
    fleet.reconfigure("n1")
    assert fleet.closed() == {}
    assert (fleet.job_allowed("n1"), fleet.failing_checks("n1")) == ((JOB_CPUS, JOB_NODES), {})
    assert sets(fleet.out("n1", "grep _allowed_list /proc/$(pgrep -x munged)/status")) == ({0}, {0, 3})


def test_a_scope_such_as_dockers_is_a_jobs_and_a_login_is_the_systems(fleet):
    container = fleet.out("n1", f"systemd-run --quiet --scope --unit=docker-1234 {ALLOWED}")
    assert (sets(container), sets(fleet.out("n1", ALLOWED))) == ((JOB_CPUS, JOB_NODES), ({0}, {0, 3}))


def test_an_adopted_login_joins_its_job(fleet):
    fleet.out("head", "sbatch --quiet -c 3 --chdir=/tmp --wrap 'until test -e /tmp/enough; do sleep 2; done'", False)
    until(lambda: fleet.out("n1", "pgrep -u admin -f 'slurm_scrip[t]'; true"))
    adopt = "account optional pam_slurm_adopt.so action_no_jobs=ignore"
    fleet.out("n1", f"sed -i /pam_systemd/d /etc/pam.d/common-session; echo {adopt} >> /etc/pam.d/sshd")
    assert sets(fleet.out("n1", ALLOWED, as_root=False)) == (JOB_CPUS, JOB_NODES)
    assert "slices.running_jobs" not in fleet.failing_checks("n1")
    fleet.out("n1", "sed -i /pam_slurm_adopt/d /etc/pam.d/sshd; sync; touch /tmp/enough")
    fleet.await_idle()


def test_a_boot_that_fails_a_blocking_check_closes_the_node_and_names_it(fleet):
    fleet.out("n1", f"mkdir {LOOSE_INIT}; printf '[Scope]\\nAllowedCPUs=0-3\\n' > {LOOSE_INIT}/site.conf; sync")
    fleet.cut_power("n1")
    assert fleet.closed()["n1"].startswith("node-tuning: boot check failed: slices.system_cpus")


def test_a_power_cut_closes_nothing_and_jobs_can_have_a_slice_of_their_own(fleet):
    unit = "/etc/systemd/system/slurmd.service.d"
    fleet.out("n1", f"rm -r {LOOSE_INIT}; mkdir {unit}; printf '[Service]\\nSlice=jobs.slice\\n' > {unit}/site.conf")
    fleet.out("n1", "echo CgroupSlice=jobs.slice >> /etc/slurm/cgroup.conf; sync")
    fleet.cut_power("n1")
    fleet.await_idle()
    assert (fleet.job_allowed("n1"), fleet.failing_checks("n1")) == ((JOB_CPUS, JOB_NODES), {})
    assert "::/jobs.slice/" in fleet.out("head", "srun --chdir=/tmp cat /proc/self/cgroup", as_root=False)
    assert "complies: 1" in fleet.play("survey", **POLICY)

"""Schedulers as sites set them up."""

import pytest

from plugins.module_utils.drivers.schedulers import drain, slurm_jobs
from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations import lifecycle
from plugins.module_utils.operations.compliance import read_standing
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.values import hostlist

from .fake_schedulers import FakeCondor, FakeLsf, FakePbs, FakeSlurm
from .node_steps import not_passing, only, plan, try_out
from .scheduled import SCHEDULED, close, partition_under, reopen, state

AUTOMATIC_CORES = {"profile": "low_noise"}
GPU_LOG = (
    "slurmd: GRES: Global AutoDetect={}(1)\n"
    "slurmd: Gres Name=gpu Type=a100 Count=1 Index=0 ID=7696487 File=/dev/nvidia0 Cores={} CoreCnt=8 Links=-1,0 "
    "Flags=HAS_FILE,HAS_TYPE,ENV_NVML\n"
    "slurmd: Gres Name=gpu Type=a100 Count=1 Index=1 ID=7696487 File=/dev/nvidia1 Cores=2-3 CoreCnt=8 Links=(null) "
    "Flags=HAS_FILE,HAS_TYPE,ENV_NVML\n"
)


@pytest.fixture
def slurm(node):
    FakeSlurm(node).agree()
    return node.scheduler


def said(node, policy=SCHEDULED, kind="blockers"):
    return " ".join(plan(node, policy)[kind])


def lines(node, policy=SCHEDULED):
    return [each["line"] for each in plan(node, policy)["scheduler"]["lines"]]


def test_f1_detected_gpu_cores_that_virtual_numa_will_divide_are_foreseen(node, slurm):
    slurm.fields["Gres"], slurm.gres_log = "gpu:a100:2(S:0-1)", GPU_LOG.format("nvml", "0-1")
    assert "a GPU's cores are only a part of a socket" in said(node)
    assert lines(node)[1:] == [
        "NodeName=n1 AutoDetect=off Name=gpu Type=a100 File=/dev/nvidia0 Cores=0-1 Links=-1,0",
        "NodeName=n1 AutoDetect=off Name=gpu Type=a100 File=/dev/nvidia1 Cores=2-3",
    ]
    assert said(node, {**SCHEDULED, "virtual_numa": "none"}) == ""
    slurm.config["SLURM_VERSION"] = "24.05.8"
    assert said(node) == ""
    slurm.config["SLURM_VERSION"] = "25.05.1"
    slurm.gres_log += "slurmd: GRES: Using node-local AutoDetect=off(4)\n"
    assert said(node) == ""


def test_f1_the_lines_keep_a_count_of_shards_and_the_files_of_a_mig_instance(node, slurm):
    files = "/dev/nvidia0,/dev/nvidia-caps/nvidia-cap30"
    slurm.fields["Gres"], slurm.gres_log = (
        "gpu:1,shard:8",
        f"Gres Name=gpu Type=1g.5gb Count=1 Index=31 File={files} Cores=1 CoreCnt=8 Links=(null)\n"
        "Gres Name=shard Type=(null) Count=8 Index=1 File=/dev/nvidia1 Cores=1 CoreCnt=8 Links=(null)\n",
    )
    assert [line.partition("AutoDetect=off ")[2] for line in lines(node)[1:]] == [
        f"Name=gpu Type=1g.5gb MultipleFiles={files} Cores=0-1",
        "Name=shard Count=8 File=/dev/nvidia1 Cores=0-1",
    ]


def test_f1_and_what_slurmd_finds_on_the_tuned_node_is_checked(node):
    slurm = partition_under(FakeSlurm, node)
    slurm.fields["Gres"], slurm.gres_log = "gpu:a100:2", GPU_LOG.format("nvml", "0-1")
    assert plan(node, SCHEDULED)["scheduler"]["disagreements"] == []
    slurm.gres_log = GPU_LOG.format("unset", "1")
    assert "only a part of a socket" in plan(node, SCHEDULED)["scheduler"]["disagreements"][0]


def test_a_confined_slurmd_sees_the_whole_node(node):
    partition_under(FakeSlurm, node)
    assert "Environment=HWLOC_ALLOW=all" in node.lines(
        "/run/systemd/system/slurmd.service.d/82-node-tuning-slices.conf"
    )
    assert read_standing(node)["faults"] == []


@pytest.mark.parametrize("reason", ["Reboot ASAP : reboot issued", "node-tuning: boot check failed : reboot issued"])
def test_f2_a_failed_check_keeps_slurmd_from_registering_after_scontrol_reboot(node, slurm, reason):
    slurm.state, slurm.reason = "DOWN+DRAIN+REBOOT_ISSUED", reason
    drain.close_at_boot(Changes(node), "boot check failed")
    assert state(node)["is_held"]


@pytest.mark.parametrize(
    ("config", "partition_time", "is_named"),
    [
        ({"SuspendTime": "600 sec"}, "GLOBAL", True),
        ({"SuspendTime": "INFINITE"}, "600", True),
        ({"SuspendTime": "INFINITE"}, "GLOBAL", False),
        ({"SuspendTime": "600 sec"}, "INFINITE", False),
        ({"SuspendTime": "600 sec", "SuspendExcStates": "DOWN,DRAIN"}, "GLOBAL", False),
        ({"SuspendTime": "600 sec", "SuspendExcNodes": "n[1-4]"}, "GLOBAL", False),
        ({"SuspendTime": "600 sec", "SuspendExcNodes": "n[1-4]:2"}, "GLOBAL", True),
        ({"SuspendTime": "600 sec", "SuspendExcParts": "all"}, "GLOBAL", False),
    ],
)
def test_f3_the_plan_asks_that_power_saving_leave_a_drained_node_on(node, slurm, config, partition_time, is_named):
    slurm.config.update(config, SuspendProgram="/usr/sbin/off")
    slurm.partition = f"PartitionName=all SuspendTimeout=GLOBAL SuspendTime={partition_time}"
    assert ("SuspendExcStates" in said(node, only(thp="never"), "warnings")) == is_named
    assert ("SuspendExcStates=DRAIN" in lines(node)) == is_named


@pytest.mark.parametrize(
    "reason",
    [
        "gres/gpu count reported lower than configured (1 < 4), CoreSpec differ",
        "gres/gpu:a100 count too low (1 < 4)",
        "Low RealMemory (reported:31000 < 100.00% of configured:32000), Low TmpDisk",
        "gres/gpu GRES core specification 1 for node n1 doesn't match socket boundaries. (Socket 0 is cores 0-1)",
    ],
)
def test_f4_a_failed_registration_leaves_the_drain_ours_also_once_it_is_mended(node, slurm, reason):
    close(node)
    slurm.state, slurm.reason, slurm.reason_by = "IDLE+DRAIN+INVALID_REG", "a later release's words", "slurm"
    assert (state(node)["is_ours"], state(node)["is_up"]) == (True, False)
    slurm.state, slurm.reason, slurm.reason_by = None, reason, "root"
    assert reopen(node)["state"] == "open"


@pytest.mark.parametrize(
    ("flags", "reason", "user"),
    [
        ("IDLE+DRAIN+INVALID_REG", "bad DIMM, ticket 42", "root"),
        ("IDLE+DRAIN+INVALID_REG", "bad DIMM, ticket 42", "alice"),
        ("IDLE+DRAIN", "gres/gpu 2 has ECC errors, do not resume", "root"),
        ("IDLE+DRAIN", "Low RealMemory, a DIMM is on order", "root"),
    ],
)
def test_f4_but_an_administrators_reason_makes_it_theirs(node, slurm, flags, reason, user):
    close(node)
    slurm.state, slurm.reason, slurm.reason_by = flags, reason, user
    assert (close(node)["is_ours"], reopen(node)["state"], slurm.reason) == (False, "drained", reason)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("etc/sysconfig/slurmd", '# SLURMD_OPTIONS="--conf-server old"\nSLURMD_OPTIONS="-Z --conf-server ctl:6817"'),
        ("etc/systemd/system/slurmd.service.d/site.conf", "ExecStart=/usr/sbin/slurmd --conf-server=ctl:6817"),
    ],
)
def test_f5_a_configless_node_is_resumed_while_slurmd_is_down(node, slurm, path, text):
    close(node)
    node.systemd.stop("slurmd.service")
    slurm.conf_server = "ctl:6817"
    assert state(node)["state"] == "unknown"
    node.machine.write(path, text)
    reopen(node)
    assert not slurm.is_closed


def test_f5_or_else_its_daemon_is_let_start(node, slurm):
    node.systemd.stop("slurmd.service")
    slurm.conf_server = "known only to a script"
    drain.close_at_boot(Changes(node), "boot check failed")
    assert (drain.let_daemons_start(Changes(node)), state(node)["state"]) == (True, "open")


@pytest.mark.parametrize(
    ("listed", "policy", "cpus"),
    [
        ("0-1,4-5", {}, "0-1,4-5"),
        ("0,2", {}, "0-3"),
        ("6-7", {"cpu_isolation": False}, "6-7"),
        ("6-7", {}, "0-1,6-7"),
        ("0-3", {"housekeeping_cores": 2}, "0-3"),
        ("0-3", {"housekeeping_cores": 1}, "0-1"),
        ("0-3", {"housekeeping_cpus": "0-1"}, "0-1"),
        ("0-3", {"profile": "throughput"}, ""),
    ],
)
def test_f6_slurms_own_cores_are_adopted_unless_the_policy_names_others(node, slurm, listed, policy, cpus):
    slurm.fields["CPUSpecList"] = listed
    assert plan(node, {**AUTOMATIC_CORES, **policy})["housekeeping_cpus"] == cpus


def test_f6_a_count_is_not_replaced_by_a_list_and_a_silent_slurm_changes_no_plan(node, slurm):
    slurm.fields.update(CoreSpecCount=2, CPUSpecList="0-1,4-5")
    assert "CpuSpecList" not in lines(node, AUTOMATIC_CORES)[0]
    close(node)
    lifecycle.promote(Changes(node), try_out(node, AUTOMATIC_CORES)["id"])
    slurm.answers = False
    assert (plan(node, AUTOMATIC_CORES)["housekeeping_cpus"], said(node, AUTOMATIC_CORES, "reboot_reasons")) == (
        "0-1,4-5",
        "",
    )


@pytest.mark.parametrize("listed", ["0-3", "6-7"])
def test_f6_a_node_that_is_tuned_already_keeps_its_cores(node, slurm, listed):
    close(node)
    lifecycle.promote(Changes(node), try_out(node, AUTOMATIC_CORES)["id"])
    slurm.fields["CPUSpecList"] = listed
    assert plan(node, AUTOMATIC_CORES)["reboot_reasons"] == []


def test_f6_our_own_line_changes_no_plan_where_virtual_numa_renumbers_the_cores(node):
    """One socket with two interleaved NUMA nodes. Slurm's 0 and 1 are Linux's 0 and 2, until those are divided."""
    node.replace_hardware(sockets=2, cores=4, threads=1, interleaved_in_one_socket=True)
    FakeSlurm(node).agree()
    node.scheduler.fields.update(ThreadsPerCore=1, CPUSpecList="0-1", MemSpecLimit=8000)
    policy = {**SCHEDULED, "housekeeping_cores": 2}
    assert [plan(node, {**policy, **more})["housekeeping_cpus"] for more in ({"virtual_numa": "none"}, {})] == [
        "0,2",
        "0-1",
    ]
    close(node)
    lifecycle.promote(Changes(node), try_out(node, policy)["id"])
    assert (plan(node, policy)["housekeeping_cpus"], plan(node, policy)["reboot_reasons"]) == ("0-1", [])


def test_f7_slurm_gives_the_nodes_name_and_a_dynamic_node_is_an_ordinary_one(node, slurm):
    slurm.aliases, slurm.state = "cn-07", "IDLE+DYNAMIC_FUTURE"
    assert (state(node)["state"], lines(node)[0].split()[0]) == ("open", "NodeName=cn-07")
    assert close(node)["state"] == "drained"
    slurm.aliases = "cn-07 cn-08"
    assert "as cn-07 and cn-08; name one" in state(node)["reason"]


def test_f7_one_nodes_own_parameters_and_slurmds_override_are_understood(node, slurm):
    slurm.config["TaskPluginParam"] = "SlurmdSpecOverride"
    assert "SlurmdSpecOverride" in said(node)
    slurm.config["CgroupSlice"] = "jobs.slice"
    assert said(node) == ""
    slurm.fields["Parameters"] = "numa_node_as_socket"
    assert "numa_node_as_socket" in said(node)


@pytest.mark.parametrize(
    ("states", "meaning"),
    [
        (["free", "job-busy"], "open"),
        (["offline", "offline,job-busy"], "draining"),
        (["offline", "offline,resv-exclusive"], "drained"),
        (["offline", "free"], "down"),
        (["down", "free"], "down"),
    ],
)
def test_f8_a_pbs_host_whose_vnodes_differ_goes_by_them(node, states, meaning):
    pbs = FakePbs(node)
    close(node)
    pbs.state, pbs.vnodes = "<various>", [{"state": each, "comment": "node-tuning: a test"} for each in states]
    assert (state(node)["state"], state(node)["is_ours"]) == (meaning, meaning.startswith("drain"))


def test_f8_what_lsf_pbs_and_htcondor_would_stumble_over_is_named(node):
    FakeLsf(node).allows_root = False
    assert "LSF_ROOT_USER=Y" in said(node, only(thp="never", scheduler="lsf"), "warnings")
    node.systemd.stop("lsfd.service")
    FakePbs(node).agree()
    hook, policy = "var/spool/pbs/mom_priv/hooks/pbs_cgroups", {**SCHEDULED, "scheduler": "pbs"}
    node.machine.write(f"{hook}.HK", "hook_name=pbs_cgroups\nevent=execjob_begin")
    assert "needs cgroup v1" in said(node, policy)
    node.machine.write(f"{hook}.HK", "hook_name=pbs_cgroups\nenabled=false")
    assert "needs cgroup v1" not in said(node, policy)


@pytest.mark.parametrize(
    ("slots", "fault"),
    [
        ("SLOT_TYPE_1 = cpus=4, memory=1000\nNUM_SLOTS_TYPE_1 = 2", "ask for 8 CPUs of 6"),
        ("SLOT_TYPE_1 = c=1, RAM = 31000\nNUM_SLOTS_TYPE_1 = 1", "ask for 31000 MiB"),
        ("SLOT_TYPE_1 = cpus=100%, mem=1/2\nNUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_2 = cpus=64", ""),
    ],
)
def test_f8_htcondors_absolute_slot_types_must_fit(node, slots, fault):
    FakeCondor(node).agree()
    node.scheduler.slot_types = slots
    assert fault in said(node) if fault else said(node) == ""


def test_f9_a_sites_commands_are_enough_without_scontrol(node, slurm):
    node.run_with_profile = lambda argv: (
        Output(0, "drained") if "sh" in argv else Output(127, "", "scontrol: not found")
    )
    policy = {**SCHEDULED, "state_command": "a", "drain_command": "b", "resume_command": "c", "reboot": True}
    assert (said(node, policy), "was not checked" in said(node, policy, "warnings")) == ("", True)


def test_htcondors_daemons_stay_with_the_system_once_it_starts_its_jobs_elsewhere(node):
    condor, policy = FakeCondor(node), {**SCHEDULED, "confine_scheduler": True}
    condor.agree()
    assert "BASE_CGROUP = jobs.slice/htcondor" in said(node, policy)
    condor.base_cgroup = "jobs.slice/htcondor"
    close(node)
    lifecycle.promote(Changes(node), try_out(node, policy)["id"])
    reopen(node)
    assert (node.cpus_of("condor_startd"), not_passing(node)) == ("0-1", {})
    assert "DelegateSubgroup=" in node.lines("/run/systemd/system/condor.service.d/80-node-tuning-slices.conf")
    node.machine.write(f"proc/{node.systemd.pids['condor.service']}/cgroup", "0::/condor.service/leaf")
    assert [*not_passing(node)] == ["slices.job_starter"]
    condor.version = "24.0.7"
    assert "untested with release 24.0.7" in said(node, policy)


@pytest.mark.parametrize("kind", [FakeLsf, FakePbs])
def test_the_plan_says_that_lsfs_and_pbss_cannot(node, kind):
    kind(node).agree()
    assert "stays on the job CPUs" in said(node, {**SCHEDULED, "confine_scheduler": True}, "warnings")


def test_squeue_tells_when_each_nodes_first_and_last_jobs_end():
    text = "1-02:00:00|8|n[01-02]\n5:30|1|n02\nUNLIMITED|2|n03\n1:00:00|2|n03\nINVALID|1|gpu1\n"
    assert slurm_jobs.parse(text) == {
        "n01": {"first_s": 93600, "last_s": 93600, "cpu_s": 374400},
        "n02": {"first_s": 330, "last_s": 93600, "cpu_s": 374730},
        "n03": {"first_s": 3600, "last_s": None, "cpu_s": 7200},
        "gpu1": {"first_s": 0, "last_s": 0, "cpu_s": 0},
    }


@pytest.mark.parametrize("text", ["n[8-11,20]", "head,n[008-010],r1n5", "n,n[9-10,011]", "10.0.0.[1-3]"])
def test_host_ranges_go_there_and_back(text):
    assert hostlist.render(hostlist.parse(text)[::-1]) == text

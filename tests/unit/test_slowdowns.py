"""What slows a node outright, and the time that the kernel cannot see, on made-up trees."""

import os
import re
import shlex
import struct
from pathlib import Path

import pytest

from plugins.module_utils.drivers.schedulers import job_cgroups
from plugins.module_utils.host.tree import Host, Output
from plugins.module_utils.operations.diagnosis.hidden_time import Counters
from plugins.module_utils.operations.diagnosis.slow import clock, job_memory
from plugins.module_utils.operations.diagnosis.slowdowns import Watch
from plugins.module_utils.state import documents, presets
from plugins.module_utils.state.live import LiveNode
from plugins.module_utils.values.diagnosis import SLOWDOWNS

from . import pci_tree
from .machine import CPU, GIB, Machine

WATCHED = {2, 3, 4, 5, 6, 7}
JOB = "/jobs.slice/job_1"
PORT = "sys/class/infiniband/mlx5_0/ports/1"
VARIABLES = (Path(__file__).parents[2] / "docs/reference/variables.md").read_text(encoding="utf-8")


def put(machine, directory, files):
    for name, content in files.items():
        machine.write(f"{directory}/{name}", content)


def causes_of(machine, meanwhile=None, busy=WATCHED, sections=None, host=None):
    """meanwhile has the files that change during the ten seconds, or is a function that changes them."""
    host = host or Host(str(machine.root))
    watch = Watch(host, LiveNode(host, {"id": "base", "sections": sections or {}}), WATCHED)
    meanwhile() if callable(meanwhile) else put(machine, "", meanwhile or {})
    causes = watch.causes(10, busy)
    for cause in causes:
        named = re.findall(r"node_tuning_\w+", cause["remedy"])
        assert cause["kind"] in SLOWDOWNS
        assert named or cause["command"]
        assert all(f"`{variable}`" in VARIABLES for variable in named)
    return causes


def summary(causes):
    return [(each["name"], each["cpus"], each["count"], each["stolen_us"]) for each in causes]


def names(causes):
    return [each["name"] for each in causes]


def add_job(machine, cgroup=JOB, cpus="2-3", **files):
    populated = {"cgroup.events": "populated 1\nfrozen 0", "memory.current": 1}
    put(machine, "sys/fs/cgroup/jobs.slice", populated)
    named = {name.replace("_", ".", 1): content for name, content in files.items()}
    put(machine, f"sys/fs/cgroup{cgroup}", {**populated, "cpuset.cpus.effective": cpus, **named})


def add_cpufreq(machine, cpus=None, **changed):
    files = {
        "base_frequency": 2_000_000,
        "cpuinfo_max_freq": 3_000_000,
        "scaling_max_freq": 3_000_000,
        "scaling_min_freq": 800_000,
        "scaling_cur_freq": 2_600_000,
        "scaling_governor": "performance",
        "scaling_driver": "intel_pstate",
        **changed,
    }
    for cpu in cpus or machine.cpus:
        put(machine, f"{CPU}/cpu{cpu}/cpufreq", {name: value for name, value in files.items() if value})


def add_port(machine, rate, link_layer="InfiniBand", state="4: ACTIVE"):
    counters = {"counters/symbol_error": 500, "counters/link_downed": 3}
    put(machine, PORT, {"state": state, "rate": rate, "link_layer": link_layer, **counters})


def throttle_counts(cpus, level, count, time_ms):
    values = {"count": count, "total_time_ms": time_ms}
    return {f"{CPU}/cpu{c}/thermal_throttle/{level}_throttle_{name}": n for c in cpus for name, n in values.items()}


def numa_stat(*gib):
    anonymous = " ".join(f"N{node}={int(size * GIB)}" for node, size in enumerate(gib))
    return f"anon {anonymous}\nfile N0=0 N1={50 * GIB}\nanon_thp N0=0 N1={GIB}"


def test_a_node_without_the_files_has_no_cause(machine):
    assert causes_of(machine) == []


def test_a_healthy_node_with_a_troubled_past_has_no_cause(machine):
    add_cpufreq(machine)
    add_port(machine, "100 Gb/sec (2X HDR)")
    pci_tree.add_device(machine, pci_tree.CONNECTX, 0x20, 0)
    put(machine, "", throttle_counts(machine.cpus, "package", 900, 5000))
    machine.write("proc/vmstat", "pswpin 900000\ncompact_stall 7000\nallocstall_normal 7000")
    throttled = "nr_throttled 90\nthrottled_usec 9000000"
    add_job(machine, cpu_max="50000 100000", cpu_stat=throttled, memory_numa_stat=numa_stat(4, 1))
    assert causes_of(machine) == []


@pytest.mark.parametrize(
    ("after", "found"),
    [
        (throttle_counts([2, 3], "core", 8, 130), ([2, 3], 3, 60_000)),
        (throttle_counts([4, 5, 6, 7], "package", 6, 100), ([4, 5, 6, 7], 1, 0)),
        ({**throttle_counts([2], "core", 6, 130), **throttle_counts([2], "package", 6, 120)}, ([2, 3], 2, 60_000)),
        (throttle_counts([2, 3], "core", 5, 900_000), ([2, 3], 1, 20_000_000)),
        (throttle_counts([0, 1], "core", 8, 130), None),
    ],
    ids=["core", "package", "both at once", "began before", "another core"],
)
def test_throttling_for_heat(machine, after, found):
    for level in ("core", "package"):
        put(machine, "", throttle_counts(machine.cpus, level, 5, 100))
    assert summary(causes_of(machine, after)) == ([("CPUs throttled for heat", *found)] if found else [])


def test_throttling_at_a_power_limit(machine):
    path = f"{CPU}/cpu4/thermal_throttle/package_power_limit_count"
    machine.write(path, 1)
    assert summary(causes_of(machine, {path: 5})) == [("CPUs throttled at a power limit", [4, 5, 6, 7], 4, 0)]


@pytest.mark.parametrize(
    ("reasons", "found"),
    [
        ("0x0000000000000048", ["GPUs throttled by heat"]),
        ("0x0000000000000088", ["GPUs throttled by the power supply"]),
        ("0x0000000000000005", []),
        ("[N/A]", []),
    ],
)
def test_throttled_gpus(machine, reasons, found):
    host = Host(str(machine.root))
    host.run = lambda argv: Output(0, f"00000000:13:00.0, {reasons if 'throttle' in argv[1] else 'Enabled'}\n")
    assert causes_of(machine, host=host) == []
    machine.write("sys/module/nvidia/initstate", "live")
    assert names(causes_of(machine, host=host)) == found


def at_quota(machine, cgroup=JOB, time_us=2_000_000, cpus="2-3"):
    add_job(machine, cgroup, cpus, cpu_max="50000 100000", cpu_stat="nr_throttled 10\nthrottled_usec 1000")
    return {f"sys/fs/cgroup{cgroup}/cpu.stat": f"nr_throttled 50\nthrottled_usec {1000 + time_us}"}


def test_a_job_at_its_cpu_quota_is_named_as_text(machine):
    cgroup = "/jobs.slice/it's $(a job)"
    causes = causes_of(machine, {**at_quota(machine, time_us=100_000), **at_quota(machine, cgroup, cpus="4")})
    assert summary(causes) == [("Jobs held at their CPU quota", [2, 3, 4], 80, 2_100_000)]
    assert shlex.split(causes[0]["command"]) == ["cat", f"/sys/fs/cgroup{cgroup}/cpu.max"]


@pytest.mark.parametrize("how", [{"time_us": 99_000}, {"cpus": "0-1"}, {"cgroup": "/system.slice/backup.service"}])
def test_a_quota_that_costs_the_watched_jobs_little_is_no_cause(machine, how):
    assert causes_of(machine, at_quota(machine, **how)) == []


def test_a_job_that_ends_meanwhile_is_no_cause(machine):
    at_quota(machine)
    add_job(machine, memory_numa_stat=numa_stat(0, 4))
    assert causes_of(machine, lambda: machine.remove(f"sys/fs/cgroup{JOB}")) == []


def test_cgroup_v1_is_left_alone(machine):
    machine.remove("sys/fs/cgroup")
    put(machine, "sys/fs/cgroup/memory/slurm", {"memory.numa_stat": "anon=900000 N0=0 N1=900000", "tasks": 70})
    assert job_cgroups.running_on(Host(str(machine.root)), WATCHED) == {}


@pytest.mark.parametrize(("waited_us", "stolen_us"), [(500_000, 500_000), (None, 0), (900, None)])
def test_a_job_at_its_soft_memory_limit(machine, waited_us, stolen_us):
    add_job(machine, memory_high=GIB, memory_events="low 0\nhigh 3")
    after = {f"sys/fs/cgroup{JOB}/memory.events": "low 0\nhigh 10"}
    if waited_us:
        add_job(machine, memory_pressure="some avg10=0.00 total=0\nfull avg10=0.00 total=0")
        after[f"sys/fs/cgroup{JOB}/memory.pressure"] = f"some avg10=1.00 total={waited_us}\nfull avg10=0.00 total=1"
    found = [] if stolen_us is None else [("Jobs held at their soft memory limit", [2, 3], 7, stolen_us)]
    assert summary(causes_of(machine, after)) == found


def test_too_many_cgroups_cost_the_steps_before_the_jobs(machine, monkeypatch):
    monkeypatch.setattr(job_cgroups, "_MOST_VISITED", 5)
    jobs = [f"/jobs.slice/job_{number}" for number in range(3)]
    for job in jobs:
        add_job(machine, job)
        add_job(machine, f"{job}/step_0")
    assert list(job_cgroups.running_on(Host(str(machine.root)), WATCHED)) == ["/jobs.slice", *jobs, f"{jobs[0]}/step_0"]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"scaling_max_freq": 1_200_000, "scaling_cur_freq": 1_200_000}, "capped by scaling_max_freq"),
        ({"scaling_max_freq": 1_200_000, "bios_limit": 1_200_000}, "held down by the hardware"),
        ({"scaling_max_freq": 1_700_000, "scaling_cur_freq": 400_000}, "held down by the hardware"),
        ({"scaling_cur_freq": 800_000}, "held down by the hardware"),
        ({"scaling_cur_freq": 800_000, "scaling_governor": "powersave"}, "kept low by the governor"),
        ({"scaling_governor": "powersave", "scaling_driver": "acpi-cpufreq"}, "kept low by the governor"),
        ({"scaling_governor": "userspace", "scaling_setspeed": 1_000_000}, "kept low by the governor"),
        ({"scaling_governor": "powersave"}, None),
        ({"scaling_max_freq": 2_000_000, "scaling_cur_freq": 1_600_000}, None),
        ({"scaling_cur_freq": "<unknown>"}, None),
    ],
)
def test_what_holds_a_clock_down(machine, files, reason):
    add_cpufreq(machine)
    add_cpufreq(machine, [3, 4, 5], **files)
    assert summary(causes_of(machine, busy={2, 3, 4})) == ([(f"A clock {reason}", [3, 4], 2, 0)] if reason else [])


@pytest.mark.parametrize("shown_khz", [3_000_000, 1_200_000])
def test_a_percentage_is_told_from_the_cap_that_it_causes(machine, shown_khz):
    add_cpufreq(machine, scaling_max_freq=shown_khz, scaling_cur_freq=1_200_000)
    machine.write(f"{CPU}/intel_pstate/max_perf_pct", 42)
    assert names(causes_of(machine)) == ["A clock capped by max_perf_pct"]


def test_a_tickless_cpu_is_judged_by_its_limits_alone(machine):
    add_cpufreq(machine, scaling_cur_freq=800_000)
    add_cpufreq(machine, [7], scaling_max_freq=1_000_000)
    machine.write(f"{CPU}/nohz_full", "2-7")
    assert summary(causes_of(machine)) == [("A clock capped by scaling_max_freq", [7], 1, 0)]


def test_a_clock_that_recovers_is_not_low(machine, monkeypatch):
    add_cpufreq(machine, scaling_cur_freq=800_000)
    monkeypatch.setattr(clock.time, "sleep", lambda seconds: add_cpufreq(machine))
    assert causes_of(machine) == []


def test_without_a_base_frequency_the_nominal_one_counts_but_not_for_a_small_core(machine):
    add_cpufreq(machine, base_frequency=None, scaling_cur_freq=1_000_000)
    assert causes_of(machine) == []
    machine.write(f"{CPU}/cpu0/acpi_cppc/nominal_freq", 2400)
    add_cpufreq(machine, [3], base_frequency=None, scaling_cur_freq=1_000_000, cpuinfo_max_freq=1_000_000)
    (cause,) = causes_of(machine, busy={2, 3})
    assert cause["cpus"] == [2]
    assert cause["detail"] == "CPU 2 is busy at no more than 1.0 GHz, and its base frequency is 2.4 GHz."


def test_only_some_of_many_cpus_are_measured(tmp_path):
    machine = Machine(tmp_path, cores=50)
    add_cpufreq(machine, scaling_cur_freq=800_000)
    (cause,) = causes_of(machine, busy=set(machine.cpus))
    assert cause["count"] <= 64
    assert all(set(cause["cpus"]) & set(socket) for socket in machine.sockets)


@pytest.mark.parametrize(("wanted_khz", "remedy"), [(1_200_000, "The policy asks for this"), (3_000_000, "Raise")])
def test_the_remedy_says_when_the_policy_asked_for_the_cap(machine, wanted_khz, remedy):
    add_cpufreq(machine, scaling_max_freq=1_200_000)
    (cause,) = causes_of(machine, sections={"power": {"max_frequency_khz": wanted_khz}})
    assert cause["remedy"].startswith(remedy)


def test_the_remedy_says_when_a_preset_asked_for_the_cap(machine):
    add_cpufreq(machine, scaling_max_freq=1_200_000)
    knobs = {f"/{CPU}/cpu2/cpufreq/scaling_max_freq": "1200000"}
    layer = {"name": "frugal", "job": "17", "node": "n1", "knobs": knobs, "below": {}, "is_on": True, "fault": None}
    machine.write(presets.LAYER.path, documents.encode(layer))
    assert causes_of(machine)[0]["remedy"].startswith("Job 17 asked for this with the preset frugal")


@pytest.mark.parametrize(
    ("cpus", "gib", "is_remote"),
    [
        ("2-3", (1, 3), True),
        ("4-5", (1, 3), False),
        ("2-5", (0, 4), False),
        ("2-3", (0, 0.05), False),
        ("", (0, 4), False),
    ],
    ids=["remote", "local", "on both sockets", "tiny", "no cpuset"],
)
def test_remote_memory(machine, cpus, gib, is_remote):
    add_job(machine, cpus=cpus, memory_numa_stat=numa_stat(*gib))
    assert summary(causes_of(machine)) == ([("Job memory on another NUMA node", [2, 3], 1, 0)] if is_remote else [])


@pytest.mark.parametrize(("second", "most", "found"), [("3", 2, [[2, 3]]), ("4", 2, []), ("3", 1, [])])
def test_a_job_with_a_wide_cpuset_is_judged_by_its_threads(machine, monkeypatch, second, most, found):
    monkeypatch.setattr(job_memory, "_MOST_THREADS_READ", most)
    add_job(machine, cpus="2-7", memory_numa_stat=numa_stat(0, 4), cgroup_threads="70\n71")
    for thread, cpus in ((70, "2"), (71, second)):
        machine.write(f"proc/{thread}/status", f"Name:\tsolver\nCpus_allowed_list:\t{cpus}")
    assert [each["cpus"] for each in causes_of(machine)] == found


@pytest.mark.parametrize(("gib", "count"), [((4, 0, 0, 0, 0), 0), ((0, 0, 0, 4, 0), 1), ((0, 0, 0, 0, 4), 0)])
def test_a_virtual_node_of_the_same_socket_and_memory_without_cpus_are_not_remote(machine, gib, count):
    cpus = ([0, 1], [2, 3], [4, 5], [6, 7], [])
    machine.set_nodes([(each, 1 << 20, node * GIB) for node, each in enumerate(cpus)])
    planned = [
        {
            "physical": n // 2,
            "is_system": not n % 2,
            "is_split": n < 4,
            "cpus": "",
            "ranges": [[n * GIB, (n + 1) * GIB]],
        }
        for n in range(5)
    ]
    add_job(machine, memory_numa_stat=numa_stat(*gib))
    assert len(causes_of(machine, sections={"virtual_numa": {"method": "acpi", "nodes": planned}})) == count


def test_swapped_job_memory_is_counted_once(machine):
    for cgroup, size in ((JOB, 2 * GIB), (f"{JOB}/step_0", 2 * GIB), ("/jobs.slice/job_2", 4096)):
        add_job(machine, cgroup, **{"memory_swap.current": size})
    (cause,) = causes_of(machine)
    assert (cause["kind"], cause["detail"]) == ("swap", f"Swap holds 2.0 GiB of {JOB}/step_0.")


@pytest.mark.parametrize(
    ("rises", "found"),
    [
        ({"pswpin": 3000, "zswpin": 1000}, [("Reading back from swap", [], 4000, 0)]),
        ({"compact_stall": 10}, [("Waiting for memory to be compacted", [], 10, 0)]),
        ({"allocstall_normal": 6, "allocstall_movable": 6}, [("Waiting for memory to be reclaimed", [], 12, 0)]),
        ({"pswpin": 20, "pswpout": 9000, "compact_stall": 9, "allocstall_normal": 9}, []),
    ],
)
def test_waiting_for_memory(machine, rises, found):
    machine.write("proc/vmstat", "\n".join(f"{name} 100" for name in rises))
    after = "\n".join(f"{name} {100 + rise}" for name, rise in rises.items())
    assert summary(causes_of(machine, {"proc/vmstat": after})) == found


def test_a_narrow_pcie_link_unless_it_is_exempt(machine):
    address = pci_tree.add_device(machine, pci_tree.CONNECTX, 0x20, 0, "infiniband/mlx5_0")[3]
    pci_tree.set_files(machine, address, current_link_width=8)
    (cause,) = causes_of(machine)
    assert cause["detail"] == f"Both ends allow more, but mlx5_0 at {address} runs at x8 in place of x16."
    assert causes_of(machine, sections={"gpu_and_fabric": {"exempt_links": [address]}}) == []


@pytest.mark.parametrize(
    ("port", "is_low"),
    [
        (["25 Gb/sec (1X EDR)"], True),
        (["10 Gb/sec (4X SDR)"], True),
        (["10 Gb/sec (4X)"], True),
        (["100 Gb/sec (1X NDR)"], False),
        (["25 Gb/sec (1X EDR)", "Ethernet"], False),
        (["10 Gb/sec (4X SDR)", "InfiniBand", "1: DOWN"], False),
    ],
)
def test_an_infiniband_link_that_fell_back(machine, port, is_low):
    add_port(machine, *port)
    assert names(causes_of(machine)) == ["A narrow or slow InfiniBand link"] * is_low


def test_errors_on_an_infiniband_link(machine):
    add_port(machine, "200 Gb/sec (4X HDR)")
    (cause,) = causes_of(machine, {f"{PORT}/counters/symbol_error": 509, f"{PORT}/counters/link_downed": 4})
    assert (cause["count"], cause["detail"]) == (1, "These counters rose: link_downed of mlx5_0/1.")


def set_smis(machine, cpu, count, vendor="0000"):
    machine.write(f"{CPU}/modalias", f"cpu:type:x86,ven{vendor}fam0006mod0055:feature:,0000")
    machine.write(f"sys/class/msr/msr{cpu}/dev", f"202:{cpu}")
    machine.write(f"dev/cpu/{cpu}/msr", bytes(0x34) + struct.pack("<Q", count))


@pytest.mark.parametrize(("cpus", "witness"), [({0, 1, 2}, 3), (set(range(8)), 0)])
@pytest.mark.parametrize(("before", "after"), [(40, 43), (2**32 - 1, 2)])
def test_smis_are_counted_on_a_cpu_that_is_not_watched(machine, cpus, witness, before, after):
    set_smis(machine, witness, before)
    counters = Counters(Host(str(machine.root)), cpus)
    set_smis(machine, witness, after)
    assert counters.smi_count() == 3


@pytest.mark.parametrize(("vendor", "lacking"), [("0002", None), ("0000", "sys/class/msr"), ("0000", "dev/cpu")])
def test_smis_are_unknown_without_intel_or_the_driver(machine, vendor, lacking):
    set_smis(machine, 0, 40, vendor)
    if lacking:
        machine.remove(lacking)
    assert Counters(Host(str(machine.root)), WATCHED).smi_count() is None


def test_steal_time_is_that_of_the_watched_cpus(machine):
    def set_steal(seconds):
        ticks = seconds * os.sysconf("SC_CLK_TCK")
        machine.write("proc/stat", "\n".join(f"cpu{cpu} 1 2 3 4 5 6 7 {ticks} 0 0" for cpu in ("", *machine.cpus)))

    host = Host(str(machine.root))
    assert Counters(host, WATCHED).steal_us() is None
    set_steal(5)
    counters = Counters(host, {2, 3})
    set_steal(6)
    assert counters.steal_us() == 2_000_000
    set_steal(1)
    assert counters.steal_us() is None

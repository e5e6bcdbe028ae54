"""The memory settings, their other owners, the check for Magdeburg's fault, and the epilog."""

import socket
import time

import pytest

from plugins.module_utils.operations import cli, verify
from plugins.module_utils.operations.jobs import page_lists

from .fake_schedulers import FakeCondor, FakeSlurm
from .machine import NODE
from .node_steps import LOW_NOISE, PARTITIONED, checks, not_passing, only, plan, stage, tune
from .planned import add_site_arguments
from .scheduled import every_kind, partition_under

SWAPPINESS, SWAP_LIMIT = "/proc/sys/vm/swappiness", "/sys/fs/cgroup/jobs.slice/memory.swap.max"
GIB_KIB = 1 << 20


@pytest.mark.parametrize(
    ("policy", "wanted"),
    [({}, ["0", "1", "1", "max"]), (LOW_NOISE, ["1", "1", "0", "0"]), (PARTITIONED, ["0", "0", "0", "0"])],
)
def test_each_profile_has_its_settings_and_gives_them_back(node, policy, wanted):
    paths = ["/proc/sys/vm/zone_reclaim_mode", SWAPPINESS, "/proc/sys/kernel/numa_balancing", SWAP_LIMIT]
    tune(node, policy)
    assert list(map(node.read, paths)) == wanted
    cli.main(["disable"], node)
    assert list(map(node.read, paths)) == ["0", "60", "1", "max"]


@pytest.mark.parametrize("line", ["vm.swappiness=10", " -vm/swappiness = 10\r"])
def test_a_profile_yields_to_the_sites_sysctl_and_a_variable_does_not(node, line):
    node.machine.write("etc/sysctl.d/50-site.conf", f"# vm.swappiness=5\n{line}")
    assert "vm.swappiness=10 in /etc/sysctl.d/50-site.conf" in " ".join(plan(node, {})["warnings"])
    stage(node, {})
    assert node.read(SWAPPINESS) == "60"
    stage(node, {"swappiness": "5"})
    assert node.read(SWAPPINESS) == "5"


def test_it_yields_to_the_command_line_too(node):
    add_site_arguments(node.machine, "numa_balancing=enable")
    assert "kernel.numa_balancing" not in plan(node, LOW_NOISE)["generation"]["sections"]["memory"]["sysctls"]


def test_tuneds_swappiness_blocks_only_a_variable(node):
    node.systemd.enable("tuned.service", "tuned")
    node.machine.write("etc/tuned/active_profile", "site")
    node.machine.write("etc/tuned/site/tuned.conf", "[sysctl]\nvm.swappiness=10")
    planned = plan(node, {})
    assert (planned["blockers"], "vm.swappiness" in planned["generation"]["sections"]["memory"]["sysctls"]) == (
        [],
        False,
    )
    assert "vm.swappiness=10" in plan(node, {"swappiness": 1})["blockers"][0]


def test_a_running_job_keeps_its_swap(node):
    tune(node, {})
    job = node.systemd.spawn("a-job", "/jobs.slice/a.scope")
    stage(node, {"job_swap": False})
    assert (node.read(SWAP_LIMIT), not_passing(node)) == ("max", {"memory.job_swap": "pending_reboot"})
    node.systemd.end(job)
    cli.main(["apply"], node)
    assert (node.read(SWAP_LIMIT), not_passing(node)) == ("0", {})


@every_kind
def test_an_oom_kill_does_not_stop_the_schedulers_unit_and_only_slurmd_is_shielded(node, kind):
    scheduler = kind(node)
    score = f"/proc/{node.systemd.pids[scheduler.unit]}/oom_score_adj"
    stage(node, only(protect_scheduler=True))
    assert node.systemd.settings[scheduler.unit]["OOMPolicy"] == "continue"
    assert node.read(score) == ("-900" if kind is FakeSlurm else "0")
    stage(node, only())
    assert node.read(score) == "0"


def swap(node, monkeypatch, free_gib, cached_gib, pages):
    node.machine.write("proc/meminfo", "SwapTotal: 1000 kB\nSwapFree: 10 kB")
    for number in (1, 2):
        amounts = {"MemTotal": 14, "MemFree": free_gib, "Inactive(file)": cached_gib}
        lines = [f"Node {number} {name}: {int(gib * GIB_KIB)} kB" for name, gib in amounts.items()]
        node.machine.write(f"{NODE}/node{number}/meminfo", "\n".join(lines))
    node.machine.write("proc/vmstat", "pswpout 5000")
    monkeypatch.setattr(time, "sleep", lambda _: node.machine.write("proc/vmstat", f"pswpout {5000 + pages}"))


@pytest.mark.parametrize(
    ("free_gib", "cached_gib", "pages", "status"),
    [(8, 0, 900, "fail"), (0.1, 8, 900, "fail"), (0.1, 0.1, 900, "pass"), (8, 0, 0, "pass")],
    ids=["free", "cached", "really full", "long ago"],
)
def test_magdeburgs_fault(partitioned, monkeypatch, free_gib, cached_gib, pages, status):
    swap(partitioned, monkeypatch, free_gib, cached_gib, pages)
    check = checks(partitioned)["swap.with_memory_free"]
    assert (check.status, verify.is_blocking(check)) == (status, False)


def epilogs_writes(node, monkeypatch):
    written = []
    monkeypatch.setattr(node, "write_knob", lambda path, value: written.append(path.rpartition("/system/")[2]))
    # Only root may force the size of a socket's buffer.
    monkeypatch.setattr(page_lists, "_SO_SNDBUFFORCE", socket.SO_SNDBUF)
    monkeypatch.setattr(page_lists, "_PART", b"x")
    assert cli.main(["epilog"], node) == 0
    return [path for path in written if not path.endswith("cgroup.procs")]


@pytest.mark.parametrize(("fixture", "visits"), [("partitioned", 2), ("low_noise", 0)])
def test_each_cpu_frees_blocks_of_each_node_that_the_jobs_have_alone(request, monkeypatch, fixture, visits):
    node, places = request.getfixturevalue(fixture), []
    node.machine.write(f"{NODE}/has_memory", "0-3" if visits else "0-1")
    monkeypatch.setattr(node, "set_affinity", lambda _thread, cpus: places.append(cpus))
    epilogs_writes(node, monkeypatch)
    pairs = {(min(near), min(cpu)) for near, cpu in zip(places[:-1:2], places[1::2])}
    assert pairs == {(near, cpu) for near in (2, 4)[:visits] for cpu in range(8)}
    assert places[-1:] == [set(range(8))][:visits]


def test_the_epilog_spares_the_systems_nodes_where_the_kernel_can(partitioned, monkeypatch):
    partitioned.machine.write("sys/fs/cgroup/jobs.slice/memory.stat", "anon 1\ninactive_file 4096")
    partitioned.machine.write("sys/fs/cgroup/jobs.slice/memory.reclaim", "")
    compacted = ["node/node1/compact", "node/node2/compact"]
    assert epilogs_writes(partitioned, monkeypatch) == ["/sys/fs/cgroup/jobs.slice/memory.reclaim", *compacted]
    partitioned.machine.remove("sys/fs/cgroup/jobs.slice/memory.reclaim")
    swap(partitioned, monkeypatch, free_gib=1, cached_gib=8, pages=0)
    assert epilogs_writes(partitioned, monkeypatch) == ["/proc/sys/vm/drop_caches", *compacted]


@pytest.mark.parametrize("kind", [FakeSlurm, FakeCondor])
def test_the_epilog_leaves_another_jobs_cache_alone(node, monkeypatch, kind):
    partition_under(kind, node).start_job()
    assert epilogs_writes(node, monkeypatch) == []


def test_an_epilog_that_fails_does_not_close_the_node(partitioned, capsys):
    partitioned.is_root = False
    assert cli.main(["epilog"], partitioned) == 0
    assert "did not finish" in capsys.readouterr().err

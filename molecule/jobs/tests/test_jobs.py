"""These share one cluster, and run in order. Every job is an unprivileged user's."""

import json
import re
import shlex

import pytest
from fleet import JOB_CPUS, JOB_NODES, POLICY, until
from worker import numbers

MODULE = {"name": "labmem", "packages": ["labmem-dkms"], "group": "admin"}
SURPLUS = [f"/sys/devices/system/node/node{node}/hugepages/hugepages-2048kB/surplus_hugepages" for node in range(4)]
OVERCOMMIT = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_overcommit_hugepages"
HOOKS = {"TaskProlog": "task-prolog", "Epilog": "epilog"}
HOOK = "#!/bin/sh\\n[ -e /etc/no-{0} ] || /usr/bin/node-tuning {0} || true\\n"
JOURNALD = "/sys/fs/cgroup/system.slice/systemd-journald.service"
GIB_KIB = 1 << 20


def policy(fleet, **more):
    kernel = fleet.out("n1", "basename /usr/lib/modules/*[0-9]-amd64")
    return {**POLICY, "gate": False, "kernel": kernel, "kernel_modules": [MODULE], "run_group": "admin", **more}


def user(fleet, command):
    return fleet.guests["n1"].ssh(command)


def job(fleet, command, options="--mem=4500"):
    return fleet.guests["head"].ssh(f"srun --chdir=/tmp -c 3 {options} sh -c {shlex.quote(command)}")


def kib(text, name):
    return sum(map(int, re.findall(rf"{name}:\s+(\d+)", text)))


def pages_by_node(numa_maps):
    """KiB of the process's own memory."""
    found = {}
    for line in re.findall(r"(?m)^.* anon=.*$", numa_maps):
        for node, pages in re.findall(r" N(\d+)=(\d+)", line):
            found[int(node)] = found.get(int(node), 0) + int(pages) * int(line.rpartition("=")[2])
    return found


def counter(fleet, name):
    return int(fleet.out("n1", f"grep '^{name} ' /proc/vmstat").split()[1])


def job_memory(fleet, name):
    return kib(fleet.out("n1", "cat /sys/devices/system/node/node[12]/meminfo"), name)


def test_a_failed_build_stops_the_reboot(fleet):
    assert "cloud" in fleet.out("n1", "touch /etc/break-labmem /etc/no-epilog; uname -r")
    for member in fleet.guests:
        for setting, command in HOOKS.items():
            path = f"/etc/slurm/{command}"
            fleet.out(member, f"printf '{HOOK.format(command)}' > {path}; chmod +x {path}")
            fleet.out(member, f"echo {setting}={path} >> /etc/slurm/slurm.conf")
        fleet.out(member, "echo ConstrainRAMSpace=yes >> /etc/slurm/cgroup.conf")
    fleet.play("plan", **policy(fleet), succeeds=False)
    fleet.merge_printed_lines()
    assert "since module labmem is missing" in fleet.play("rollout", **policy(fleet), succeeds=False)
    assert (fleet.boots("n1"), "next_entry=node" in fleet.out("n1", "grub-editenv list")) == (1, False)


def test_the_module_is_built_for_the_kernel_to_come_and_opened_to_one_group(fleet):
    fleet.out("n1", "rm /etc/break-labmem")
    fleet.play("rollout", **policy(fleet), retry_failed_trial=True)
    release = policy(fleet)["kernel"]
    assert (fleet.boots("n1"), fleet.out("n1", "uname -r"), fleet.failing_checks("n1")) == (2, release, {})
    assert "N1=0 N2=0" in fleet.out("n1", f"grep '^anon ' {JOURNALD}/memory.numa_stat")
    assert fleet.out("n1", "dkms status") == f"labmem/1, {release}, x86_64: installed"
    access = "udevadm trigger --settle /dev/labmem; stat -c '%G %a' /dev/labmem"
    assert (fleet.out("n1", access), job(fleet, ": < /dev/labmem").returncode) == ("admin 660", 0)


@pytest.fixture(scope="module", params=["glibc", "mimalloc"])
def method(request, fleet):
    if request.param == "mimalloc":
        fleet.await_idle()
        fleet.play("tune_worker", **policy(fleet, huge_malloc="opt_in", huge_malloc_method="mimalloc"))
    return request.param


def huge_job(fleet, command, mib=4500):
    return job(fleet, command, f"--mem={mib} --export=ALL,NODE_TUNING_HUGE_MALLOC=1")


@pytest.mark.parametrize("piece_kib", [2 * GIB_KIB, GIB_KIB // 2, 64])
def test_a_plain_programs_heap_is_hugetlb_on_job_nodes_and_is_returned(fleet, method, piece_kib):
    # As the manual advises: by itself, mimalloc gives no huge pages to a single block of 1 GiB or more.
    advice = "MIMALLOC_USE_NUMA_NODES=1 MIMALLOC_RESERVE_HUGE_OS_PAGES=3 MIMALLOC_SHOW_ERRORS=1"
    reserve = advice if method == "mimalloc" and piece_kib >= GIB_KIB else ""
    files = " ".join([*SURPLUS, "/proc/self/smaps", "/proc/self/numa_maps"])
    # mimalloc gives up a reservation after half a second for each GiB, which an emulated guest can exceed.
    for _ in range(5):
        done = huge_job(fleet, f"{reserve} hold 2048 {piece_kib} 0 {files}")
        assert done.returncode == 0, done.stderr
        if "allocation timed out" not in done.stderr:
            break
    surplus = dict(enumerate(map(int, done.stdout.split()[:4])))
    huge, ordinary = kib(done.stdout, "Private_Hugetlb"), kib(done.stdout, "Anonymous")
    print(f"{method}: {huge} KiB hugetlb, {ordinary} KiB other; surplus {surplus}")
    assert min(huge, sum(surplus.values()) * 2048) >= 0.99 * 2 * GIB_KIB, done.stderr
    assert huge >= 0.99 * (huge + ordinary)
    assert {node for node, pages in surplus.items() if pages} | set(pages_by_node(done.stdout)) <= JOB_NODES
    assert fleet.out("n1", f"cat {' '.join(SURPLUS)}").split() == ["0"] * 4


def test_only_a_job_that_asks_gets_it_and_the_module_asks_too(fleet, method):
    show = "hold 64 65536 0 /proc/self/status"
    assert kib(job(fleet, show).stdout, "HugetlbPages") == 0
    load = ". /usr/share/modules/init/sh; module use /run/node-tuning/modulefiles; module load huge-malloc"
    for done in (job(fleet, f"{load}; {show}"), user(fleet, f"node-tuning run --huge-malloc -- {show}")):
        assert kib(done.stdout, "HugetlbPages") >= 65536
    assert fleet.failing_checks("n1") == {}


def test_a_bound_jobs_huge_pages_are_local(fleet, method):
    done = user(fleet, "node-tuning run --huge-malloc -- hold 256 1024 0 /proc/self/status /proc/self/numa_maps")
    pages = pages_by_node(done.stdout)
    assert (kib(done.stdout, "HugetlbPages") >= 256 << 10, pages[2] >= 0.99 * sum(pages.values())) == (True, True)


def test_with_no_huge_page_to_be_had_it_still_runs(fleet, method):
    allowed = fleet.out("n1", f"cat {OVERCOMMIT}; echo 0 > {OVERCOMMIT}")
    done = huge_job(fleet, "hold 2048 524288 0 /proc/self/smaps")
    fleet.out("n1", f"echo {allowed} > {OVERCOMMIT}")
    assert (done.returncode, kib(done.stdout, "Private_Hugetlb")) == (0, 0)
    assert kib(done.stdout, "Anonymous") >= 2 * GIB_KIB


@pytest.mark.parametrize("piece_kib", [2 * GIB_KIB, 64])
def test_a_job_limited_to_1_gib_cannot_take_2(fleet, method, piece_kib):
    made = counter(fleet, "htlb_buddy_alloc_success")
    done = huge_job(fleet, f"exec timeout 120 hold 2048 {piece_kib} 0", mib=1024)
    assert ("held" in done.stdout, "oom_kill" in done.stderr) == (False, True), done
    assert counter(fleet, "htlb_buddy_alloc_success") - made <= 512


def test_nor_does_it_hang_when_a_huge_page_is_the_one_too_many(fleet):
    ordinary = "NODE_TUNING_HUGE_MALLOC=0 node-tuning run --bind none -- hold 400 1024 100"
    script = f"{ordinary} > /tmp/first & until grep -q held /tmp/first; do sleep 1; done; timeout 60 hold 700 716800 0"
    done = huge_job(fleet, f"{script}; echo status $?", mib=1024)
    assert ("status 124" in done.stdout, "oom_kill" in done.stderr) == (False, True), done


def start_bound(fleet, name):
    command = "node-tuning run -- hold 200 1024 600 /proc/self/status /proc/self/cgroup /proc/self/numa_maps"
    pid = user(fleet, f"{command} > /tmp/{name} 2>&1 & echo $!").stdout.strip()
    return int(pid)


def bound(fleet, name):
    text = until(lambda: (said := fleet.out("n1", f"cat /tmp/{name}")).endswith("held") and said, 90)
    (cpu,) = numbers(re.search(r"Cpus_allowed_list:(.*)", text).group(1))
    pages = pages_by_node(text)
    assert "0::/jobs.slice/" in text
    assert pages[{1: 1, 2: 2, 3: 2}[cpu]] >= 0.99 * sum(pages.values())
    return cpu


def test_each_run_job_gets_a_core_and_local_pages_and_a_killed_one_frees_its_core(fleet):
    fleet.await_idle()
    pids = {name: start_bound(fleet, name) for name in "abc"}
    cpus = {name: bound(fleet, name) for name in pids}
    assert set(cpus.values()) == JOB_CPUS
    assert user(fleet, "node-tuning run -- true").returncode == 125
    user(fleet, f"kill -9 {pids.pop('b')}")
    until(lambda: fleet.out("n1", "pgrep -c -x hold") == "2")
    pids["d"] = start_bound(fleet, "d")
    assert bound(fleet, "d") == cpus["b"]
    user(fleet, f"kill {' '.join(map(str, pids.values()))}")


def test_in_a_schedulers_job_it_only_binds_and_the_helper_lets_no_one_else_in(fleet):
    show = "grep -h -e Cpus_allowed_list -e 0:: /proc/self/status /proc/self/cgroup"
    own, _, inner, cgroup = job(fleet, f"{show}; node-tuning run -- {show}", "-c 2").stdout.splitlines()
    assert (numbers(inner) < numbers(own), "slurmstepd.scope" in cgroup) == (True, True)
    ask = "import socket; s = socket.socket(1); s.connect('/run/node-tuning/admit.sock'); print(s.recv(99))"
    assert "a job stays in its own cgroup" in job(fleet, f'python3 -c "{ask}"').stdout
    assert "not in the group" in user(fleet, "sudo -u nobody node-tuning run -- true").stderr
    limited = user(fleet, "systemd-run --user --scope -p MemoryMax=100M node-tuning run -- true")
    assert (limited.returncode, "would lift the memory limit" in limited.stderr) == (125, True)


def fill_the_cache(fleet):
    assert job(fleet, "truncate -s 6G /var/tmp/holes", "--mem=100").returncode == 0
    assert user(fleet, "node-tuning run --bind none -- dd if=/var/tmp/holes of=/dev/null bs=4M").returncode == 0
    assert job_memory(fleet, "FilePages") > 0.9 * job_memory(fleet, "MemTotal")


def test_a_job_that_takes_90_percent_from_the_file_cache_swaps_nothing(fleet):
    fleet.out("n1", "fallocate -l 700M /swap; chmod 600 /swap; mkswap /swap; swapon /swap")
    before, mib = counter(fleet, "pswpout"), int(0.9 * job_memory(fleet, "MemTotal")) >> 10
    fill_the_cache(fleet)
    done = job(fleet, f"hold {mib} 1024 0 /proc/self/status", "--mem=0")
    assert (done.returncode, re.search(r"VmSwap:\s+(\d+)", done.stdout).group(1)) == (0, "0"), done
    assert counter(fleet, "pswpout") == before


def test_a_job_that_takes_too_much_is_killed_and_the_daemons_are_not(fleet):
    daemons = "systemctl show --property=MainPID ssh slurmd munge"
    before = fleet.out("n1", daemons)
    assert "oom_kill" in job(fleet, "exec hold 7000 1024 0", "--mem=0").stderr
    # This one has no limit but the partition's.
    pilot = user(fleet, "node-tuning run --bind none -- sh -c 'hold 7000 1024 0; echo $?; sleep 5; echo alive'")
    assert pilot.stdout.split() == ["137", "alive"]
    assert (fleet.out("n1", daemons), job(fleet, "true").returncode) == (before, 0)


def test_the_epilog_empties_the_job_nodes_and_spares_the_systems_cache(fleet):
    fill_the_cache(fleet)
    fleet.out("n1", "rm /etc/no-epilog")
    drops, scanned = counter(fleet, "drop_pagecache"), counter(fleet, "compact_migrate_scanned")
    job(fleet, "true")
    fleet.await_idle()
    assert job_memory(fleet, "FilePages") < 0.02 * job_memory(fleet, "MemTotal")
    assert (counter(fleet, "drop_pagecache"), counter(fleet, "compact_migrate_scanned") > scanned) == (drops, True)


def test_verify_finds_a_node_that_swaps_with_job_memory_free(fleet):
    loop = "while :; do hold 300 1024 0; done"
    fleet.out("n1", "sysctl vm.swappiness=60")
    fleet.out("n1", f"systemd-run --unit=thrash -p MemoryMax=40M -p OOMPolicy=continue sh -c '{loop}'")
    try:
        found = until(lambda: fleet.failing_checks("n1").get("swap.with_memory_free"), 120)
    finally:
        fleet.out("n1", "systemctl stop thrash; sysctl vm.swappiness=0")
    assert "free or cached" in found
    assert fleet.failing_checks("n1") == {}


def test_open_mpi_copies_once_in_the_job_partition(fleet):
    trace = "strace -f -qq -e trace=process_vm_readv,process_vm_writev"
    mpirun = f"mpirun -n 2 --oversubscribe --mca pml ob1 --mca btl self,sm {trace} pingpong"
    done = job(fleet, mpirun)
    assert sorted(re.findall(r"rank (\d) counted 20", done.stdout)) == ["0", "1"], done
    assert len(re.findall(r"process_vm_.* = 1048576", done.stderr)) == 20
    assert all(numbers(cpus) <= JOB_CPUS for cpus in re.findall(r"Cpus_allowed_list:(.*)", done.stdout))
    assert [numbers(nodes) for nodes in re.findall(r"Mems_allowed_list:(.*)", done.stdout)] == [JOB_NODES] * 2


def test_the_probe_compares_both_ways_and_verify_notices_a_ban_on_attaching(fleet):
    fleet.await_idle()
    fleet.play("benchmark", **policy(fleet), probes="messaging", probe_repeats=1)
    rows = json.loads((fleet.scratch / "reports/n1.json").read_text())["probes"]["messaging"]["details"]["sizes"]
    assert [row["kib"] for row in rows if row["two_copy_mb_s"] and row["single_copy_mb_s"]] == [4**n for n in range(7)]
    fleet.out("n1", "sysctl kernel.yama.ptrace_scope=2")
    assert fleet.failing_checks("n1") == {"single_copy.attach": "Operation not permitted"}

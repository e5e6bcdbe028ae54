"""Pools and hugetlbfs mounts."""

import os

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations.dry_run import survey

from .fake_kernel import pool_knob
from .machine import NODE
from .node_steps import PARTITIONED, checks, not_passing, only, own_mount, plan, tune

SIXTEEN_PAGES = only(hugepages=[{"size": "2M", "count": 16}])


def pools(node):
    return [node.read_int(pool_knob(number)) for number in range(len(node.nodes))]


def hugetlbfs_mounts(node):
    return [line for line in node.lines("/proc/mounts") if " hugetlbfs " in line]


def test_a_short_allocation_is_retried_after_compaction(node):
    node.page_supply[1] = [2, 5, 8]
    tune(node, SIXTEEN_PAGES)
    assert pools(node) == [8, 8]


def test_a_pool_that_stays_short_fails_by_node(node):
    node.page_supply[1] = [5]
    tune(node, SIXTEEN_PAGES)
    check = checks(node)["hugepages.pool.2M"]
    assert (check.status, check.found) == ("fail", "node0: 8 of 8, node1: 5 of 8")


def test_the_right_total_on_the_wrong_nodes_fails(node):
    tune(node, SIXTEEN_PAGES)
    node.machine.write(pool_knob(0), 11)
    node.machine.write(pool_knob(1), 5)
    assert not_passing(node) == {"hugepages.pool.2M": "fail"}


def test_pages_lent_on_demand_are_not_the_pools(node):
    tune(node, SIXTEEN_PAGES)
    node.machine.write(pool_knob(0), 108)
    node.machine.write(pool_knob(0).replace("nr_", "surplus_"), 100)
    tune(node, SIXTEEN_PAGES)
    assert (pools(node), not_passing(node)) == ([108, 8], {})


def test_a_pool_does_not_take_memory_that_jobs_hold(node):
    node.machine.write(f"{NODE}/node1/meminfo", "Node 1 MemTotal: 16515072 kB\nNode 1 MemFree: 200000 kB")
    tune(node, SIXTEEN_PAGES)
    assert pools(node) == [8, 0]


def test_a_busy_node_is_not_taken_for_a_starved_one(node):
    tune(node, SIXTEEN_PAGES)
    node.machine.write("proc/meminfo", "MemTotal: 33030144 kB\nMemAvailable: 77824 kB\nAnonPages: 30000000 kB")
    assert not_passing(node) == {}


def test_pools_go_to_the_job_nodes(partitioned):
    tune(partitioned, {**PARTITIONED, "hugepages": [{"size": "2M", "per_node": {0: 3, 1: 5}}]})
    assert [cpus for cpus, _, _ in partitioned.nodes] == [[0, 1], [2, 3], [4, 5, 6, 7], []]
    assert pools(partitioned) == [0, 3, 5, 0]


def test_a_mount_returns_at_boot_and_leaves_with_its_directory(node):
    tune(node, only(hugetlbfs_mounts=[own_mount()]))
    node.reboot()
    options = f"rw,nosuid,nodev,pagesize=2M,uid={os.getuid()},gid={os.getgid()},mode=1770"
    assert hugetlbfs_mounts(node) == [f"node-tuning /mnt/huge hugetlbfs {options} 0 0"]
    tune(node, only())
    assert (hugetlbfs_mounts(node), node.exists("/mnt/huge")) == ([], False)


def test_a_new_mode_needs_no_unmount_and_a_new_page_size_does(node):
    tune(node, only(hugetlbfs_mounts=[own_mount()]))
    tune(node, only(hugetlbfs_mounts=[own_mount(mode="0700")]))
    assert os.stat(node.path("/mnt/huge")).st_mode & 0o7777 == 0o700
    assert "umount /mnt/huge" not in node.commands
    tune(node, only(hugetlbfs_mounts=[own_mount(size="1G")]))
    assert ["pagesize=1024M" in line for line in hugetlbfs_mounts(node)] == [True]
    assert not_passing(node) == {}


def test_the_sites_directory_and_mounts_stay(node):
    theirs = "hugetlbfs /dev/hugepages hugetlbfs rw,pagesize=2M 0 0"
    node.machine.write("proc/mounts", f"{node.read('/proc/mounts')}\n{theirs}")
    os.makedirs(node.path("/mnt/huge"))
    tune(node, only(hugetlbfs_mounts=[own_mount()]))
    tune(node, only())
    assert (hugetlbfs_mounts(node), node.exists("/mnt/huge")) == ([theirs], True)


def test_a_mount_never_hides_files(node):
    node.machine.write("mnt/huge/results", "42")
    with pytest.raises(TuningError, match="/mnt/huge is in use"):
        tune(node, only(hugetlbfs_mounts=[own_mount()]))
    assert hugetlbfs_mounts(node) == []


def test_a_mount_that_a_job_uses_stays(node):
    tune(node, only(hugetlbfs_mounts=[own_mount()]))
    node.machine.write("mnt/huge/segment", "")
    with pytest.raises(TuningError, match="target is busy"):
        tune(node, only())
    assert len(hugetlbfs_mounts(node)) == 1


def test_an_unknown_owner_is_named(node):
    with pytest.raises(TuningError, match="knows no user no-such-user"):
        tune(node, only(hugetlbfs_mounts=[own_mount(owner="no-such-user")]))


def test_a_boot_with_less_ram_frees_the_pools_that_its_arguments_filled(node):
    tune(node, only(hugepages=[{"size": "1G", "count": 26}]))
    node.replace_hardware(node_gib=13)
    assert [node.read_int(pool_knob(number, "1G")) for number in (0, 1)] == [0, 0]


@pytest.mark.parametrize(
    ("mount", "words"), [({}, "is in use"), ({"path": "/huge", "owner": "nobody-here"}, "knows no")]
)
def test_a_mount_that_cannot_be_made_is_found_before_the_reboot(node, mount, words):
    node.machine.write("mnt/huge/file", "the site's")
    with pytest.raises(TuningError, match=words):
        survey(node, plan(node, {**PARTITIONED, "hugetlbfs_mounts": [own_mount(**mount)]})["generation"])

"""These share one guest, and run in order."""

from worker import DEMO_POLICY, numbers

THROUGHPUT = {
    "hugepages": [{"size": "2M", "count": 65}],
    "hugetlbfs_mounts": [{"path": "/mnt/huge", "size": "2M", "group": "admin"}],
    "thp": "never",
}
CONFINED = {**DEMO_POLICY, "profile": "low_noise"}


def pool(worker, size_kib):
    return worker.out(f"cat /sys/devices/system/node/node?/hugepages/hugepages-{size_kib}kB/nr_hugepages").split()


def test_the_guest_starts_untuned(worker):
    assert worker.run("test -e /usr/bin/node-tuning").rc == 1
    worker.record_untuned()


def test_throughput_needs_no_reboot_and_survives_one(worker):
    worker.play(reboot=True, **THROUGHPUT)
    assert worker.boots() == 1
    worker.guest.reboot()
    assert pool(worker, 2048) == ["33", "32"]
    assert worker.out("stat -c '%G %a' /mnt/huge; stat -f -c %T /mnt/huge") == "admin 1770\nhugetlbfs"
    assert "[never]" in worker.out("cat /sys/kernel/mm/transparent_hugepage/enabled")
    assert worker.out("cat /sys/fs/cgroup/system.slice/memory.low") == str(512 << 20)
    assert worker.job_allowed() == (numbers("0-7"), {0, 1})
    assert worker.verify() == (0, {})


def test_none_takes_throughput_back_without_a_reboot(worker):
    worker.play(profile="none")
    worker.assert_untuned()


def test_staging_arms_nothing(worker):
    assert "pending_reboot" in worker.play(**{**CONFINED, "reboot": False})
    assert worker.out("grub-editenv list") == ""
    assert worker.pid1_allowed() == (numbers("0-7"), {0, 1})


def test_partitioned_puts_gigantic_pages_on_the_job_nodes(worker):
    worker.play(**DEMO_POLICY, hugepages=[{"size": "1G", "per_node": {1: 1}}, {"size": "2M", "count": 16}])
    assert "hugepagesz=1G hugepages=2:1 hugepagesz=2M hugepages=1:8,2:8" in " ".join(worker.arguments())
    assert (pool(worker, 1048576), pool(worker, 2048)) == (["0", "0", "1", "0"], ["0", "8", "8", "0"])
    worker.assert_partitioned()


def test_fake_replaces_the_tables(worker):
    worker.play(**DEMO_POLICY, virtual_numa="fake")
    nodes = worker.numa_nodes()
    assert len(nodes) > 8
    assert {frozenset(cpus) for cpus, _ in nodes.values()} == {frozenset(numbers("0-3")), frozenset(numbers("4-7"))}
    (system_cpus, system_nodes), (job_cpus, job_nodes) = worker.pid1_allowed(), worker.job_allowed()
    assert (system_cpus, job_cpus) == ({0, 1}, numbers("2-7"))
    assert job_nodes == set(nodes) - system_nodes
    assert 0.08 < sum(nodes[node][1] for node in system_nodes) / sum(size for _, size in nodes.values()) < 0.2
    assert worker.out("ls /boot | grep -c cpio; cat /sys/kernel/mm/hugepages/*/nr_hugepages").split() == ["0"] * 3
    assert worker.verify() == (0, {})
    assert "changed=0" in worker.play(**DEMO_POLICY, virtual_numa="fake")


def test_low_noise_with_smt_off_and_an_exempt_service(worker):
    policy = {**CONFINED, "smt": False, "exempt_services": ["systemd-logind"]}
    worker.play(**policy)
    assert [cpus for cpus, _ in worker.numa_nodes().values()] == [{0, 2}, {4, 6}]
    assert worker.pid1_allowed() == ({0}, {0, 1})
    assert worker.job_allowed() == ({2, 4, 6}, {0, 1})
    assert worker.threads_allowed_on({2, 4, 6}) == (["systemd-logind"], [])
    assert worker.out("cat /sys/kernel/mm/hugepages/hugepages-2048kB/nr_overcommit_hugepages") == "0"
    assert worker.verify() == (0, {})
    assert "changed=0" in worker.play(**policy)


def test_a_node_that_runs_a_job_is_not_rebooted(worker):
    boots = worker.boots()
    worker.out("systemd-run --quiet --unit=a-job --slice=jobs.slice sleep infinity")
    assert "a reboot would kill them" in worker.play(profile="none", reboot=True, succeeds=False)
    assert (worker.boots(), worker.out("systemctl is-active a-job")) == (boots, "active")
    worker.out("systemctl stop a-job")


def test_none_leaves_nothing_behind(worker):
    worker.play(profile="none", reboot=True)
    worker.assert_untuned()

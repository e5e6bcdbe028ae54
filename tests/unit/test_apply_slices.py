"""Where the system and the jobs end up."""

from plugins.module_utils.host import tasks
from plugins.module_utils.operations import cli

from .node_steps import LOW_NOISE, checks, not_passing, only, tune

JOB = "/jobs.slice/job-1.scope"
ALL_CPUS = set(range(8))


def test_the_system_and_the_jobs_get_their_own_cpus_and_nodes(partitioned):
    for cgroup in ("/init.scope", "/system.slice/ssh.service", "/user.slice/user-1000.slice", "/machine.slice/vm"):
        assert partitioned.systemd.allowed(cgroup) == ({0, 1}, {0, 3})
    assert partitioned.systemd.allowed(JOB) == ({2, 3, 4, 5, 6, 7}, {1, 2})


def test_the_pages_of_confined_processes_alone_are_moved_off_the_job_nodes(partitioned):
    moves = {command for command in partitioned.commands if command.startswith("migratepages")}
    assert "migratepages 1 !0,3 0,3" in moves
    assert {tasks.allowed(partitioned, int(move.split()[1]))[1] == {0, 3} for move in moves} == {True}


def test_without_virtual_nodes_no_page_is_moved(low_noise):
    assert [command for command in low_noise.commands if command.startswith("migratepages")] == []


def test_without_virtual_nodes_jobs_get_the_memory_of_both_sockets(low_noise):
    assert low_noise.systemd.allowed(JOB) == ({2, 3, 4, 5, 6, 7}, {0, 1})


def test_the_jobs_limit_leaves_out_the_systems_memory_and_the_pools(node):
    tune(node, only(system_memory="2G", hugepages=[{"size": "2M", "count": 512}]))
    total_mib = 2 * 16128
    assert node.read_int("/sys/fs/cgroup/jobs.slice/memory.max") == (total_mib - 2048 - 1024) << 20
    assert node.read_int("/sys/fs/cgroup/system.slice/memory.low") == 2 << 30
    tune(node, only())
    assert node.read("/sys/fs/cgroup/jobs.slice/memory.max") == "max"


def test_a_daemon_reload_undoes_nothing(low_noise):
    low_noise.systemd.reload()
    low_noise.systemd.write_cgroups()
    assert not_passing(low_noise) == {}


def test_a_scheduler_that_appears_later_is_freed_by_the_next_apply(partitioned, capsys):
    partitioned.systemd.enable("slurmd.service", "slurmd")
    assert partitioned.cpus_of("slurmd") == "0-1"
    cli.main(["apply"], partitioned)
    assert partitioned.systemd.allowed("/system.slice/slurmstepd.scope") == (ALL_CPUS, {0, 1, 2, 3})
    capsys.readouterr()
    cli.main(["apply"], partitioned)
    assert capsys.readouterr().out == "0 changes\n"


def test_a_scheduler_that_appears_later_is_not_confined_at_boot(low_noise):
    low_noise.systemd.enable("condor.service", "condor_master")
    low_noise.reboot()
    assert low_noise.cpus_of("condor_master") == "0-7"
    check = checks(low_noise)["slices.scheduler"]
    assert (check.status, check.found) == ("fail", "htcondor")


def test_data_path_and_exempt_services_run_anywhere(node):
    node.machine.write("usr/bin/cvmfs2", "")
    for name in ("gpfs", "autofs", "burst-buffer", "cron"):
        node.systemd.enable(f"{name}.service", name)
    tune(node, {**LOW_NOISE, "exempt_services": ["burst-buffer"]})
    assert [node.cpus_of(name) for name in ("gpfs", "autofs", "burst-buffer", "cron")] == ["0-7", "0-7", "0-7", "0-1"]
    assert not_passing(node) == {}


def test_a_jobs_threads_are_neither_moved_nor_reported(low_noise):
    low_noise.systemd.spawn("solver", JOB)
    cli.main(["apply"], low_noise)
    assert (low_noise.cpus_of("solver"), not_passing(low_noise)) == ("2-7", {})

"""Cutting a trace into events, and whose each thread is."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.tracing import text
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.diagnosis.owners import Owner, Owners

from .made_up_trace import BEGAN_US, CRON, SHELL, SOLVER, Task, add_process, line, owners_of

ODD_NAMES = ["a b", "x-1 [002] d..2.", "\n", "a\nb-1 [0] . 1.0", "\x1b[2J", "größe", "123456789012345", "CPU:1 [LOST 1"]


def fields_of(chunks):
    return [event[6] for event in text.events(chunks)]


@pytest.mark.parametrize(("flags", "pid_width"), [("d.h.", 5), ("d.h1", 7), ("d.h1.", 7), ("d.h1...", 7)])
@pytest.mark.parametrize(("pid", "cpu"), [(7, 2), (4194303, 1023)])
def test_the_heading_of_each_kernel_is_read(flags, pid_width, pid, cpu):
    trace = line(Task("solver", pid), cpu, 42, "irq_handler_entry", "irq=3 name=a: b", flags, pid_width)
    expected = ("solver".rjust(16), pid, cpu, flags, BEGAN_US + 42, "irq_handler_entry", "irq=3 name=a: b")
    assert list(text.events([trace])) == [expected]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_a_threads_name_forges_no_event_wherever_a_chunk_ends(name):
    trace = b"".join(line(Task(name, 9), 2, at, "some_event", f"comm={name}") for at in range(3))
    whole = list(text.events([trace]))
    assert [(text.decoded(each[0]).lstrip(" "), each[1], text.decoded(each[6])) for each in whole] == [
        (name, 9, f"comm={name}")
    ] * 3
    assert all(list(text.events([trace[:cut], trace[cut:]])) == whole for cut in range(len(trace)))
    assert list(text.events(bytes([byte]) for byte in trace)) == whole


@pytest.mark.parametrize("notice", [b"CPU:2 [LOST 1234 EVENTS]\n", b"CPU:12 [LOST EVENTS]\n"])
def test_a_notice_of_lost_events_is_no_part_of_an_event(notice):
    trace = notice + line(CRON, 2, 1, "one", "a=1") + notice * 2 + line(CRON, 2, 2, "two", "b=2") + notice
    assert {tuple(fields_of([trace[:cut], trace[cut:]])) for cut in range(len(trace))} == {("a=1", "b=2")}


def test_a_trace_that_is_cut_short_gives_no_half_event():
    trace = b"".join(line(CRON, 2, at, "sched_process_fork", "child_pid=12345") for at in range(3))
    assert {fields for cut in range(len(trace)) for fields in fields_of([trace[:cut]])} == {"child_pid=12345"}


def test_an_empty_trace_has_no_events():
    assert fields_of([]) == fields_of([b""]) == []


@pytest.mark.parametrize("lines", [1, 10_000])
def test_a_trace_of_an_unknown_form_does_not_pass_for_a_quiet_one(lines):
    with pytest.raises(TuningError, match=r"form that is not known: '\\x1b cron"):
        fields_of([b"\x1b cron-600 2d.h1. 12us : irq_handler_entry: irq=3\n" * lines])


def test_the_flags_tell_an_interrupt_from_a_thread():
    assert all(map(text.is_in_interrupt, ["d.h.", "d.H1.", "..s1.", "d.Z1.", "dNz.."]))
    assert not any(map(text.is_in_interrupt, ["....", "d..2.", "DNp.1", "b..f."]))


@pytest.mark.parametrize(
    ("name", "cgroup", "job", "unit"),
    [
        ("cron", "/system.slice/cron.service", "", "cron.service"),
        ("bash", SHELL.cgroup, "", "session-4.scope"),
        ("vi", "/user.slice/user-7.slice/user@7.service/app.slice/a.scope", "", "user@7.service"),
        ("a.out", "/jobs.slice/job-1.scope", "/jobs.slice/job-1.scope", "job-1.scope"),
        (
            "a.out",
            "/system.slice/slurmstepd.scope/job_7/step_0/user/task_1",
            "/system.slice/slurmstepd.scope/job_7",
            "slurmstepd.scope",
        ),
        ("sleep", "/system.slice/slurmstepd.scope/job_7/step_0/slurm", "", "slurmstepd.scope"),
        ("slurmd", "/jobs.slice/slurmd.service", "", "slurmd.service"),
        ("a.out", "/htcondor/slot1", "/htcondor/slot1", ""),
        ("init", "/", "", ""),
    ],
)
def test_a_process_belongs_to_its_unit_or_its_job(tmp_path, name, cgroup, job, unit):
    owner = owners_of(tmp_path, [Task(name, 50, cgroup)]).of(50, name.rjust(16))
    assert (owner, owner.unit) == (Owner(name, cgroup, job), unit)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("kworker/2:1H", "kworker"),
        ("kworker/u16:3", "kworker/u"),
        ("ksoftirqd/12", "ksoftirqd"),
        ("kswapd1", "kswapd"),
        ("kcompactd0", "kcompactd"),
        ("irq/30-eth0", "irq/30-eth0"),
    ],
)
def test_a_kernel_thread_has_one_name_on_every_cpu(tmp_path, name, shown):
    assert owners_of(tmp_path, [Task(name, 50)]).of(50, name) == Owner(shown, is_kernel=True)


def test_a_process_cannot_pass_for_the_kernels_or_write_to_the_terminal(tmp_path):
    owners = owners_of(tmp_path, [Task("x", 50, "/system.slice/\x1b[2J.service")])
    assert not owners.of(50, "kswapd0").is_kernel
    assert owners.of(50, "a\x1b[2J\n\xc2\x9b") == Owner("a?[2J??", "/system.slice/?[2J.service")


def test_a_name_that_the_trace_has_forgotten_comes_from_proc(tmp_path):
    owners = owners_of(tmp_path)
    assert [owners.of(pid, "<...>".rjust(16)).name for pid in (CRON.pid, 9999)] == ["cron", "an ended process"]


def test_a_thread_is_its_processs_even_after_it_has_ended(tmp_path):
    (tmp_path / "proc/500/task/555").mkdir(parents=True)
    assert owners_of(tmp_path, [SOLVER]).of(555, "omp") == Owner("omp", SOLVER.cgroup, SOLVER.cgroup)


def test_logins_can_stand_in_for_jobs(tmp_path):
    owners = owners_of(tmp_path, logins_are_jobs=True)
    assert [owners.of(task.pid, task.name).job for task in (SHELL, CRON)] == [SHELL.cgroup, ""]


def test_on_cgroup_v1_only_systemds_hierarchy_counts(tmp_path):
    for task in (Task("systemd", 1, "/init.scope"), CRON):
        add_process(tmp_path, task, f"5:cpuset:/\n1:name=systemd:{task.cgroup}")
    owners = Owners(Host(str(tmp_path)))
    owners.moved(CRON.pid, "5", "/other")
    assert owners.of(CRON.pid, "cron").cgroup == CRON.cgroup
    owners.moved(CRON.pid, "1", "/system.slice/at.service")
    assert owners.of(CRON.pid, "cron").unit == "at.service"


def test_a_new_process_is_a_new_job_once_it_is_in_a_jobs_cgroup(tmp_path):
    owners = owners_of(tmp_path, [CRON, SHELL])
    assert not owners.has_a_new_job({CRON.pid})
    add_process(tmp_path, SHELL._replace(cgroup=SOLVER.cgroup))
    assert owners.has_a_new_job({CRON.pid})

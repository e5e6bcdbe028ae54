"""Trace text in the kernel's own formats, and the processes that it speaks of."""

from typing import NamedTuple

from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.diagnosis import why
from plugins.module_utils.operations.diagnosis.gaps import Gaps
from plugins.module_utils.operations.diagnosis.owners import OURSELVES, PROBE, Owners
from plugins.module_utils.operations.diagnosis.ranking import Ranking
from plugins.module_utils.operations.diagnosis.remedies import Advice, Described

# Times in the tests are microseconds after this.
BEGAN_US, LENGTH_US = 5_000_000_000, 999_999
IN_THREAD, IN_HARD, IN_SOFT, IN_NMI = "d..2.", "d.h1.", "..s1.", "d.Z1."
_SOFTIRQS = {"TIMER": 1, "NET_RX": 3, "TASKLET": 6, "RCU": 9}


class Task(NamedTuple):
    name: str
    pid: int
    # None for the kernel's.
    cgroup: object = None


IDLE = Task("<idle>", 0)
SOLVER = Task("solver", 500, "/jobs.slice/job-1.scope")
SOLVERS_HELPER = Task("helper", 501, SOLVER.cgroup)
RIVAL = Task("rival", 510, "/jobs.slice/job-2.scope")
CRON = Task("cron", 600, "/system.slice/cron.service")
SHELL = Task("bash", 610, "/user.slice/user-1000.slice/session-4.scope")
WORKER, UNBOUND, KSWAPD = Task("kworker/2:1", 700), Task("kworker/u16:3", 701), Task("kswapd1", 702)
SPINNER, DIAGNOSIS = Task("python3", 800, "/jobs.slice/job-800.scope"), Task("python3", 810, SHELL.cgroup)
TASKS = (SOLVER, SOLVERS_HELPER, RIVAL, CRON, SHELL, WORKER, UNBOUND, KSWAPD, SPINNER, DIAGNOSIS)


def add_process(root, task, cgroup_file=None):
    directory = root / "proc" / str(task.pid)
    (directory / "task" / str(task.pid)).mkdir(parents=True, exist_ok=True)
    flags = 0x00200000 if task.cgroup is None else 0
    for name, content in (
        ("stat", f"{task.pid} ({task.name}) S 0 0 0 0 -1 {flags} 0"),
        ("status", "Name:\tx\nPPid:\t1\nCpus_allowed_list:\t0-7"),
        ("comm", task.name),
        ("cgroup", cgroup_file or f"0::{task.cgroup or '/'}"),
    ):
        (directory / name).write_bytes(f"{content}\n".encode())


def owners_of(root, tasks=TASKS, **options):
    for task in tasks:
        add_process(root, task)
    owners = Owners(Host(str(root)), **options)
    owners.mark([SPINNER.pid], PROBE)
    owners.mark([DIAGNOSIS.pid], OURSELVES)
    owners.read_all()
    return owners


def line(task, cpu, at_us, event, fields, flags=IN_THREAD, pid_width=7):
    seconds, fraction = divmod(BEGAN_US + at_us, 1_000_000)
    rest = f"-{task.pid:<{pid_width}} [{cpu:03}] {flags} {seconds:5}.{fraction:06}: {event}: {fields}\n"
    return task.name.encode().rjust(16) + rest.encode()


class Trace:
    """Events may be added in any order. Each is on CPU 2 and over the first thread, unless it says otherwise."""

    def __init__(self, running=SOLVER):
        self._running, self._lines = running, []

    @property
    def text(self):
        return b"".join(text for _at, text in sorted(self._lines, key=lambda each: each[0]))

    def add(self, at, event, fields, flags=IN_THREAD, task=None, cpu=2):
        self._lines.append((at, line(task or self._running, cpu, at, event, fields, flags)))
        return self

    def span(self, at, until, event, fields, at_exit=None, flags=IN_HARD, **where):
        self.add(at, f"{event}_entry", fields, flags, **where)
        return self.add(until, f"{event}_exit", at_exit or fields, flags, **where)

    def switch(self, at, leaving, coming, state="R", cpu=2):
        old, new = (task.name if task.pid else f"swapper/{cpu}" for task in (leaving, coming))
        fields = f"prev_comm={old} prev_pid={leaving.pid} prev_prio=120 prev_state={state} ==> "
        fields += f"next_comm={new} next_pid={coming.pid} next_prio=120"
        return self.add(at, "sched_switch", fields, task=leaving, cpu=cpu)

    def turn(self, at, until, task, cpu=2):
        return self.switch(at, self._running, task, cpu=cpu).switch(until, task, self._running, "S", cpu)

    def irq(self, at, until, handler="eth0-rx-0", number=30, result="handled", **where):
        return self.span(
            at, until, "irq_handler", f"irq={number} name={handler}", f"irq={number} ret={result}", **where
        )

    def vector(self, at, until, name, **where):
        return self.span(at, until, name, "vector=236", **where)

    def hrtimer(self, at, until, function):
        return self.span(at, until, "hrtimer_expire", f"hrtimer=00000000a1 function={function} now=5", "hrtimer=a1")

    def tick(self, at, function="tick_nohz_handler"):
        """It takes 5 us."""
        return self.vector(at, at + 5, "local_timer").hrtimer(at + 1, at + 4, function)

    def timer(self, at, until, function):
        fields = f"timer=00000000b2 function={function} now=42 baseclk=42"
        return self.span(at, until, "timer_expire", fields, "timer=00000000b2", IN_SOFT)

    def raise_softirq(self, at, action):
        return self.add(at, "softirq_raise", f"vec={_SOFTIRQS[action]} [action={action}]", IN_HARD)

    def softirq(self, at, until, action, **where):
        return self.span(at, until, "softirq", f"vec={_SOFTIRQS[action]} [action={action}]", flags=IN_SOFT, **where)

    def nmi(self, until, took_us, handled=1, more=""):
        fields = f"perf_event_nmi_handler() delta_ns: {took_us * 1000} handled: {handled}{more}"
        return self.add(until, "nmi_handler", fields, IN_NMI)

    def queue(self, at, function, task, flags=IN_THREAD):
        fields = f"work struct=00000000c3 function={function} workqueue=events req_cpu=2 cpu=2"
        return self.add(at, "workqueue_queue_work", fields, flags, task, 0)

    def work(self, at, until, function, task=WORKER, flags="....."):
        self.add(at, "workqueue_execute_start", f"work struct 00000000c3: function {function}", flags, task)
        return self.add(until, "workqueue_execute_end", f"work struct 00000000c3: function {function}", flags, task)

    def send_call(self, at, function, task, flags=IN_THREAD):
        fields = f"cpu=2 callsite=on_each_cpu_cond_mask+0x24/0x40 func={function} csd=00000000d4"
        return self.add(at, "csd_queue_cpu", fields, flags, task, 0)

    def call(self, at, until, function, **where):
        return self.span(at, until, "csd_function", f"func={function}, csd=00000000d4", **where)

    def fork(self, at, parent, child):
        fields = f"comm={parent.name} pid={parent.pid} child_comm={parent.name} child_pid={child.pid}"
        return self.add(at, "sched_process_fork", fields, task=parent, cpu=0)

    def attach(self, at, task, cgroup, hierarchy=0):
        fields = f"dst_root={hierarchy} dst_id=77 dst_level=2 dst_path={cgroup} pid={task.pid} comm={task.name}"
        return self.add(at, "cgroup_attach_task", fields, task=CRON, cpu=0)


def gaps(*bounds, shortest_us=5):
    return Gaps([BEGAN_US + bound for bound in bounds], shortest_us)


def followed(text, owners, cpus=None):
    """cpus has the probe's gaps for each watched CPU, or None."""
    window = why.Window(BEGAN_US, BEGAN_US + LENGTH_US)
    tracks = why.follow([text], window, cpus or {2: None}, owners).tracks
    for track in tracks.values():
        track.finish(window.ended_us)
    return tracks


def ranked(tracks):
    """With plain names, so that no test of the reading depends on a remedy's words."""

    def describe(source, _cpu):
        name = " ".join(filter(None, (source.what, source.owner and source.owner.name, source.detail)))
        return Described(name, "", Advice(""))

    return Ranking(tracks, describe)


def causes(tracks):
    return {f"{each['kind']}: {each['name']}": (each["count"], each["stolen_us"]) for each in ranked(tracks).causes()}

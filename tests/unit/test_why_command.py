"""The trace instance, the probe and the whole of 'node-tuning why', on a node whose tracefs is made of plain files."""

import errno
import fcntl
import json
import os
import shutil
import signal
import time
import types

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.tracing import instance
from plugins.module_utils.host.tree import Output
from plugins.module_utils.operations import cli
from plugins.module_utils.operations.diagnosis import probe, reading, summary, why

from .made_up_trace import BEGAN_US, CRON, SHELL, SOLVER, SPINNER, Task, Trace, add_process, gaps

INSTANCE = "/sys/kernel/tracing/instances/node-tuning"
EVENTS = ("sched/sched_switch", "irq/irq_handler_entry", "tlb/tlb_flush", reading.CALL_SENT)


class Tracefs:
    """It stands in for os in the instance, and for time in the diagnosis."""

    def __init__(self, node):
        self.node, self.text, self.events, self.stats = node, b"", EVENTS, {}
        self.is_busy = self.is_locked_down = False
        self.guards, self.while_tracing = [], lambda: None
        # The trace then begins at BEGAN_US.
        self.now = BEGAN_US / 1e6 - why._SETTLE_S
        os.makedirs(node.path(os.path.dirname(INSTANCE)))
        os.makedirs(node.path("/run"), exist_ok=True)
        node.programs["systemd-run"] = lambda _node, argv, _stdin: self.guards.append(argv) or Output(0, "")

    def __getattr__(self, name):
        return getattr(os, name)

    def mkdir(self, _path):
        if self.is_locked_down:
            raise OSError(errno.EPERM, "Operation not permitted")
        knobs = [f"events/{event}/{knob}" for event in self.events for knob in ("enable", "filter")]
        knobs += [
            "tracing_on",
            "trace_clock",
            "buffer_size_kb",
            "events/enable",
            "options/overwrite",
            "options/irq-info",
        ]
        for name in knobs:
            self.node.machine.write(f"{INSTANCE}/{name}", "unset")
        self.node.machine.write(f"{INSTANCE}/trace_pipe", self.text)
        for cpu in self.node.machine.cpus:
            self.node.machine.write(f"{INSTANCE}/per_cpu/cpu{cpu}/stats", self.stats.get(cpu, "entries: 0"))

    def rmdir(self, path):
        if self.is_busy:
            raise OSError(errno.EBUSY, "Device or resource busy")
        shutil.rmtree(path)

    def read(self, name):
        return self.node.read(f"{INSTANCE}/{name}")

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        if self.read("tracing_on") == "1":
            self.while_tracing()


class FakeProbe(probe.Probe):
    started = None

    def start(self):
        self.started.append(self._cpus)
        self.pids = dict.fromkeys(self._cpus, SPINNER.pid)
        add_process(self._host.machine.root, SPINNER)

    def stop(self):
        self.started.append("stopped")

    def gaps(self, cpu, began_us, ended_us):
        return gaps(99, 402, 7000, 7250) if cpu == 2 else gaps()


@pytest.fixture
def tracefs(partitioned, monkeypatch):
    fake = Tracefs(partitioned)
    monkeypatch.setattr(instance, "os", fake)
    monkeypatch.setattr(why, "time", fake)
    monkeypatch.setattr(why, "os", types.SimpleNamespace(getpid=lambda: 810, geteuid=lambda: 0))
    monkeypatch.setattr(probe, "Probe", FakeProbe)
    monkeypatch.setattr(FakeProbe, "started", [])
    partitioned.machine.write("proc/stat", "\n".join(f"cpu{cpu} 1 0 1 100 0 0 0 0" for cpu in range(8)))
    add_process(partitioned.machine.root, CRON)
    return fake


def figures(found):
    return [(each["kind"], each["name"], each["cpus"], each["count"], each["stolen_us"]) for each in found["causes"]]


def test_a_filter_names_the_cpus_and_stays_short():
    assert instance.only_on({2, 3, 4, 9}) == "(CPU >= 2 && CPU <= 4) || (CPU >= 9 && CPU <= 9)"
    assert instance.only_on(set(range(1, 1024, 2))) == "CPU >= 1 && CPU <= 1023"


def test_the_instance_is_set_up_switched_off_and_then_removed(tracefs):
    with instance.opened(tracefs.node) as tracer:
        enabled = tracer.enable({"sched/sched_switch": "CPU >= 2", "tlb/tlb_flush": "", "ipi/ipi_entry": ""})
        names = ("tracing_on", "trace_clock", "buffer_size_kb", "options/overwrite", "options/irq-info")
        assert [tracefs.read(name) for name in names] == ["0", "mono", "8192", "0", "1"]
        knobs = [tracefs.read(f"events/{event}/{knob}") for event in sorted(enabled) for knob in ("enable", "filter")]
        assert knobs == ["1", "CPU >= 2", "1", "unset"]
        [guard] = tracefs.guards
        assert guard[guard.index("flock") + 1] == "/run/node-tuning-why.lock"
        assert f"rmdir {INSTANCE};" in guard[-1]
    assert not tracefs.node.exists(INSTANCE)


def test_the_buffers_are_summed_and_read_only_while_there_is_time(tracefs):
    tracefs.text = b"some events"
    tracefs.stats = {
        0: "entries: 5\noverrun: 1\ncommit overrun: 2\nbytes: 100\noldest event ts:  5000.000001\nread events: 9",
        3: f"entries: 7\nbytes: {2 << 20}\ndropped events: 4",
    }
    with instance.opened(tracefs.node) as tracer:
        assert tracer.fill() == (12, 7, 0.25)
        assert (list(tracer.drain(5)), list(tracer.drain(0))) == ([b"some events"], [])


def test_an_instance_that_was_left_behind_is_replaced(tracefs):
    tracefs.node.machine.write(f"{INSTANCE}/old", 1)
    with instance.opened(tracefs.node):
        assert tracefs.read("old") is None


def test_an_instance_that_cannot_be_removed_traces_no_more(tracefs):
    with instance.opened(tracefs.node):
        tracefs.is_busy = True
    assert tracefs.read("events/enable") == "0"
    with pytest.raises(TuningError, match="left from an earlier run"):
        why.diagnose(tracefs.node, 1)


def test_a_second_diagnosis_leaves_the_first_alone(tracefs, monkeypatch):
    monkeypatch.setattr(instance, "_LOCK_PATIENCE_S", 0)
    with instance.opened(tracefs.node):
        with pytest.raises(TuningError, match="another diagnosis"):
            why.diagnose(tracefs.node, 1)
        assert tracefs.node.exists(INSTANCE)
    with open(tracefs.node.path("/run/node-tuning-why.lock")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert os.fstat(lock.fileno()).st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda tracefs: tracefs.node.machine.remove("sys/kernel/tracing"), "mount -t tracefs"),
        (lambda tracefs: tracefs.node.programs.pop("systemd-run"), "systemd-run"),
        (lambda tracefs: setattr(tracefs, "is_locked_down", True), "lockdown"),
    ],
)
def test_without_tracefs_or_a_guard_nothing_starts(tracefs, spoil, message):
    spoil(tracefs)
    with pytest.raises(TuningError, match=message):
        why.diagnose(tracefs.node, 1)
    assert (tracefs.node.exists(INSTANCE), FakeProbe.started) == (False, [])


def test_an_idle_node_is_probed(tracefs):
    tracefs.text = Trace(SPINNER).turn(100, 400, CRON).irq(900, 910, cpu=3).text
    found = why.diagnose(tracefs.node, 2)
    assert (found["mode"], found["cpus"], found["seconds"], found["notes"]) == ("probed", [2, 3, 4, 5, 6, 7], 2, [])
    assert figures(found) == [("thread", "cron (cron.service)", [2], 1, 300), ("interrupt", "eth0-rx-0", [3], 1, 10)]
    assert found["unexplained"] == {"count": 1, "stolen_us": 250, "longest_us": 250, "smi_count": None, "steal_us": 0}
    assert found["per_cpu"][1] == {"cpu": 3, "interrupts": 1, "switches": 0, "stolen_us": 10, "timeline": [[0, 10, 1]]}
    assert found["events"] == {"read": 4, "lost": 0}
    assert (FakeProbe.started, tracefs.node.exists(INSTANCE)) == ([{2, 3, 4, 5, 6, 7}, "stopped"], False)


@pytest.mark.parametrize(("task", "only_watch"), [(SOLVER, False), (SOLVER, True), (SHELL, True)])
def test_beside_a_job_or_when_asked_it_only_watches(tracefs, task, only_watch):
    add_process(tracefs.node.machine.root, task)
    tracefs.text = Trace(task).turn(100, 400, CRON).text
    found = why.diagnose(tracefs.node, 1, "2", only_watch)
    assert (found["mode"], FakeProbe.started, found["unexplained"]["stolen_us"]) == ("watched", [], None)
    assert figures(found) == [("thread", "cron (cron.service)", [2], 1, 300)]


@pytest.mark.parametrize(("cgroup", "mode"), [("/batch/job_7", "watched"), ("/system.slice/condor.service", "probed")])
def test_a_users_process_under_an_unknown_scheduler_keeps_the_probe_away(tracefs, cgroup, mode):
    tracefs.node.add_thread("a.out", {2}, cgroup=cgroup, pid=90, family=(1, 1000))
    assert why.diagnose(tracefs.node, 1)["mode"] == mode


def test_the_probe_gives_way_to_a_job_that_starts(tracefs):
    tracefs.while_tracing = lambda: add_process(tracefs.node.machine.root, SOLVER)
    found = why.diagnose(tracefs.node, 10)
    assert (found["seconds"], FakeProbe.started[-1]) == (0.5, "stopped")
    assert "a job started" in found["notes"][0]


@pytest.mark.parametrize("task", [Task("condor_procd", 90, "/system.slice/condor.service"), Task("a", 90, "/docker/1")])
def test_what_was_there_on_the_idle_node_is_no_job_that_starts(tracefs, task):
    add_process(tracefs.node.machine.root, task)
    found = why.diagnose(tracefs.node, 2)
    assert (found["mode"], found["seconds"], found["notes"]) == ("probed", 2, [])


@pytest.mark.parametrize("stats", [f"bytes: {6 << 20}", f"entries: {why.MOST_EVENTS + 1}"])
def test_the_trace_ends_before_a_buffer_is_full(tracefs, stats):
    tracefs.stats = {2: stats}
    found = why.diagnose(tracefs.node, 10)
    assert (found["seconds"], "a buffer was filling" in found["notes"][0]) == (0.5, True)


def test_after_lost_events_nothing_is_made_up_for_the_rest_of_the_time(tracefs):
    tracefs.stats, tracefs.events = {2: "entries: 3\ndropped events: 40"}, EVENTS[:-1]
    tracefs.text = Trace(SPINNER).switch(100, SPINNER, CRON).irq(390, 400, task=CRON).text
    found = why.diagnose(tracefs.node, 1)
    assert ([each[-1] for each in figures(found)], found["unexplained"]["count"]) == ([290, 10], 0)
    assert found["events"]["lost"] == 43
    assert ["43 events" in found["notes"][0], "6.5" in found["notes"][1]] == [True, True]


def test_only_the_worst_causes_are_listed_and_idle_cpus_are_named(tracefs):
    trace = Trace(SPINNER)
    for number in range(60):
        trace.turn(1000 * number, 1000 * number + number + 1, CRON._replace(name=f"n{number}"))
    tracefs.text = trace.text
    tracefs.while_tracing = lambda: tracefs.node.machine.write("proc/stat", "cpu2 1 0 1 100 0\ncpu3 1 0 1 900 0")
    found = why.diagnose(tracefs.node, 1, "2-3")
    assert [each["stolen_us"] for each in found["causes"]] == list(range(60, 10, -1))
    assert (found["notes"][0][:3], found["notes"][1][-4:]) == ("10 ", ": 3.")
    assert "40 smaller causes are shown with --json." in summary.render(found)


def test_a_slowdown_is_listed_although_it_has_no_time():
    noise = [{"name": str(number), "stolen_us": number} for number in range(1, 100)]
    listed = why._listed(noise, [{"name": "a link", "stolen_us": 0}])
    assert (len(listed), listed[0]["name"], listed[-1]["name"]) == (why.MOST_CAUSES, "99", "a link")


def test_an_interruption_ends_the_probe_and_the_trace(tracefs, capsys):
    def interrupt():
        raise KeyboardInterrupt

    tracefs.while_tracing = interrupt
    assert cli.main(["why"], tracefs.node) == 2
    assert "interrupted" in capsys.readouterr().err
    assert (FakeProbe.started[-1], tracefs.node.exists(INSTANCE)) == ("stopped", False)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--seconds", "0"], "1 to 300"),
        (["--seconds", "301"], "1 to 300"),
        (["--cpus", "8"], "online CPUs"),
        (["--cpus", ","], "online CPUs"),
        (["--cpus", "5-2"], "backwards"),
        (["--cpus", "2;x"], "not a CPU number"),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(tracefs, capsys, argv, message):
    assert cli.main(["why", *argv], tracefs.node) == 2
    assert message in capsys.readouterr().err
    assert (tracefs.guards, FakeProbe.started) == ([], [])


def test_it_needs_root(tracefs, monkeypatch):
    monkeypatch.setattr(why.os, "geteuid", lambda: 1000)
    with pytest.raises(TuningError, match="needs root"):
        why.diagnose(tracefs.node, 1)


def test_the_command_prints_sentences_or_json(tracefs, capsys):
    tracefs.text = Trace(SPINNER).turn(100, 2600, CRON._replace(name="ü\x1b[2J")).text
    assert cli.main(["why", "--seconds", "1", "--cpus", "2"], tracefs.node) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "Traced CPU 2 for 1.0 s, with the probe on each: 2 events read, none lost."
    assert lines[2:4] == [
        " 1. thread: \\xfc?[2J (cron.service)",
        "    It took 2.5 ms from CPU 2, once, and at most 2.5 ms at once.",
    ]
    assert lines[-3].startswith("    $ systemctl ")
    assert lines[-1].startswith("unexplained: 250 us in 1 ")
    assert cli.main(["why", "--json", "--watch"], tracefs.node) == 0
    assert json.loads(capsys.readouterr().out)["mode"] == "watched"


def test_the_summary_has_slowdowns_and_hidden_time_and_no_control_character(tracefs):
    found = why.diagnose(tracefs.node, 1, only_watch=True)
    found["causes"] = [{"kind": "link", "name": "a\x1b\nb", "detail": "\x07", "remedy": "Mend it.", "command": "c\rd"}]
    found["unexplained"].update(smi_count=3, steal_us=1_500_000)
    _head, slow, noise, hidden = summary.render(found).split("\n\n")
    assert slow == "Slow: a??b\n    ? Mend it.\n    $ c?d"
    assert "nothing" in noise
    assert [words in hidden for words in ("not measured", "3 SMIs", "1.50 s")] == [True] * 3


def test_the_probes_gaps_are_those_wholly_inside_the_window(node):
    spinners = probe.Probe(node, {2})
    for place, value in enumerate((10, 5, 90, 110, 200, 230, 500, 510, 990, 1010)):
        spinners._logs[2][place] = value
    own = spinners.gaps(2, 100, 1000)
    own.settle(2000)
    assert (own.count, own.stolen_us, own.longest_us) == (2, 40, 30)


def test_a_probe_that_is_kept_off_its_cpu_leaves_no_process(node, monkeypatch):
    """Its processes are real, but stay stopped, and their scheduling is not changed."""
    pids = set()

    def refuse(pid, _cpus):
        pids.add(pid)
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "sched_setscheduler", lambda *_arguments: None)
    monkeypatch.setattr(type(node), "set_affinity", staticmethod(refuse))
    with pytest.raises(TuningError, match="off CPU 2"), probe.running(node, {2, 3}):
        pass
    assert [os.path.exists(f"/proc/{pid}") for pid in pids] == [False, False]


def test_a_probe_that_dies_at_once_is_not_killed_by_its_old_number(node, monkeypatch):
    killed = []
    monkeypatch.setattr(os, "getppid", lambda: 1 << 30)
    monkeypatch.setattr(os, "kill", lambda *arguments: killed.append(arguments))
    with pytest.raises(TuningError, match="probe ended"), probe.running(node, {2}):
        pass
    assert killed == []


def test_a_probe_that_nobody_stops_ends_by_itself(monkeypatch):
    monkeypatch.setattr(probe, "_LONGEST_LIFE_S", 1)
    monkeypatch.setattr(probe, "_spin", lambda _log: time.sleep(5))
    pid = probe._fork(None)
    os.kill(pid, signal.SIGCONT)
    assert os.WTERMSIG(os.waitpid(pid, 0)[1]) == signal.SIGALRM

"""Follow a trace event by event, and name each thing that runs on the watched CPUs."""

import functools
import re
from typing import Callable, Dict, Iterable, Optional, Tuple

from ...drivers.tracing import text
from .cpu_track import CALL, FINE_TIMER, HARD, REASON, SOFT, TICK, TIMER, CpuTrack
from .ledger import Source
from .owners import Owner, Owners

RESCHEDULE, UNKNOWN_CALL, IRQ_WORK, TLB_FLUSH = "reschedule", "function call", "irq_work", "flush_tlb_func"
UNKNOWN_FUNCTION = "an unknown function"
# The interrupts that x86 has a vector of their own for.
VECTORS = {
    "local_timer": Source("timer", "local timer"),
    "reschedule": Source("ipi", RESCHEDULE),
    "call_function": Source("ipi", UNKNOWN_CALL),
    "call_function_single": Source("ipi", UNKNOWN_CALL),
    "irq_work": Source("ipi", IRQ_WORK),
    **{
        name: Source("interrupt", name)
        for name in ("thermal_apic", "threshold_apic", "deferred_error_apic", "error_apic", "spurious_apic")
    },
    "x86_platform_ipi": Source("interrupt", "x86_platform_ipi"),
}
_ENDS = ("entry", "exit")
# The events that matter on the watched CPUs alone.
LOCAL_EVENTS = (
    *("sched/sched_switch", "sched/sched_waking", "timer/tick_stop", "irq/softirq_raise", "nmi/nmi_handler"),
    *("workqueue/workqueue_execute_start", "workqueue/workqueue_execute_end"),
    *(f"irq_vectors/{name}_{end}" for name in VECTORS for end in _ENDS),
    *(
        f"{start}_{end}"
        for start in ("irq/irq_handler", "irq/softirq", "timer/hrtimer_expire", "csd/csd_function")
        for end in _ENDS
    ),
    *("ipi/ipi_entry", "ipi/ipi_exit"),
)
CALL_SENT = "csd/csd_queue_cpu"
# The reasons of a TLB flush on the CPU that is told to, and on the one that tells it. Their words differ by kernel.
_TOLD_TO_FLUSH, _TELLS_TO_FLUSH = 1, 4
# Those that say who is behind the others, on any CPU. Each has its filter.
GLOBAL_EVENTS = {
    **dict.fromkeys(("sched/sched_process_fork", "cgroup/cgroup_attach_task", "workqueue/workqueue_queue_work"), ""),
    **dict.fromkeys((CALL_SENT, "ipi/ipi_send_cpu", *(f"timer/timer_expire_{end}" for end in _ENDS)), ""),
    "tlb/tlb_flush": f"reason == {_TOLD_TO_FLUSH} || reason == {_TELLS_TO_FLUSH}",
}
_TICK_FUNCTIONS = ("tick_sched_timer", "tick_nohz_handler", "tick_nohz_highres_handler")
_TICK_KICK = "nohz_full_kick_func"
_SWITCH = re.compile(
    r"prev_comm=(.{0,16}?) prev_pid=[0-9]+ prev_prio=\S+ prev_state=(\S+) ==> next_comm=(.{0,16}?) next_pid=([0-9]+) "
    "next_prio=",
    re.DOTALL,
)
_WAKING = re.compile(r"comm=(.{0,16}?) pid=([0-9]+) prio=-?[0-9]+ target_cpu=", re.DOTALL)
_ATTACH = re.compile(r"dst_root=([0-9]+) .*?dst_path=([^\n]*?) pid=([0-9]+) comm=.{0,16}$", re.DOTALL)
_NMI = re.compile(r"(.*)\(\) delta_ns: ([0-9]+) handled: ([0-9]+)")
# With its module, where it has one. The compiler adds suffixes such as .isra.0.
_FUNCTION = re.compile(r"(?:function[= ]|func=|callback=)(\w+)[^ ,]*( \[\w+\])?")
# A sender is forgotten, and its call goes without one, once this many are on their way.
_MOST_PENDING = 1 << 16
Handler = Callable[[CpuTrack, text.Event], None]


def _function(fields: str) -> str:
    found = _FUNCTION.search(fields)
    # An address differs from node to node, and is the kernel's secret.
    return "".join(found.groups("")) if found and not found.group(1).startswith("0x") else UNKNOWN_FUNCTION


def _last_field(fields: str) -> str:
    return fields.rpartition("=")[2]


def _target(fields: str) -> int:
    return int(fields[len("cpu=") :].partition(" ")[0])


def _remember(pending: Dict[str, Optional[Owner]], address: str, sender: Optional[Owner]) -> None:
    if len(pending) >= _MOST_PENDING:
        pending.clear()
    pending[address] = sender


class Reader:
    def __init__(self, tracks: Dict[int, CpuTrack], owners: Owners) -> None:
        self.tracks, self._owners = tracks, owners
        self.events = 0
        # By the address of the call or of the work item.
        self._callers: Dict[str, Optional[Owner]] = {}
        self._queuers: Dict[str, Optional[Owner]] = {}
        # By CPU and vector, or by CPU and soft interrupt.
        self._announced: Dict[Tuple[int, str], Source] = {}
        self._tick_keepers: Dict[int, str] = {}
        # For each CPU that is not watched, the fields of the timer that it is running.
        self._timers_elsewhere: Dict[int, str] = {}
        self._tlb_sender: Optional[Owner] = None
        # By thread: the CPU on which a job's was preempted, with that job, and the item that a worker has not finished.
        self._waits_on: Dict[int, Tuple[CpuTrack, str]] = {}
        self._unfinished: Dict[int, Source] = {}

    def read(self, events: Iterable[text.Event]) -> None:
        anywhere, local, tracks = self._handlers_anywhere(), self._local_handlers(), self.tracks
        for event in events:
            self.events += 1
            handler, track = local.get(event[5]), tracks.get(event[2])
            if handler is not None and track is not None:
                track.last_us = event[4]
                handler(track, event)
            elif event[5] in anywhere:
                anywhere[event[5]](event)

    def _handlers_anywhere(self) -> Dict[str, Callable[[text.Event], None]]:
        return {
            "sched_process_fork": lambda event: self._owners.forked(event[1], int(_last_field(event[6]))),
            "cgroup_attach_task": self._attach,
            "workqueue_queue_work": self._queue_work,
            "csd_queue_cpu": self._queue_call,
            "timer_expire_entry": self._timer_elsewhere,
            "timer_expire_exit": self._timer_elsewhere,
            "ipi_send_cpu": self._send,
            "tlb_flush": self._tlb_flush,
        }

    def _local_handlers(self) -> Dict[str, Handler]:
        def ending(kind: int) -> Handler:
            return lambda track, event: track.leave(kind, event[4])

        return {
            "sched_switch": self._switch,
            "sched_waking": self._waking,
            "tick_stop": self._tick_stop,
            "workqueue_execute_start": self._start_work,
            "workqueue_execute_end": self._end_work,
            "nmi_handler": self._nmi,
            "softirq_raise": self._raise_softirq,
            "softirq_entry": self._softirq,
            "softirq_exit": ending(SOFT),
            "irq_handler_entry": self._device_interrupt,
            # Every handler of a shared line is asked.
            "irq_handler_exit": lambda track, event: track.leave(HARD, event[4], "unhandled" not in event[6]),
            "timer_expire_entry": functools.partial(self._timer, TIMER),
            "timer_expire_exit": ending(TIMER),
            "hrtimer_expire_entry": functools.partial(self._timer, FINE_TIMER),
            "hrtimer_expire_exit": ending(FINE_TIMER),
            "csd_function_entry": self._call,
            "csd_function_exit": ending(CALL),
            "ipi_entry": self._arm_ipi,
            "ipi_exit": ending(REASON),
            **{f"{name}_entry": functools.partial(self._vector, source) for name, source in VECTORS.items()},
            **{f"{name}_exit": ending(HARD) for name in VECTORS},
        }

    def _running(self, event: text.Event) -> Owner:
        return self._owners.of(event[1], event[0])

    def _sender(self, event: text.Event) -> Optional[Owner]:
        return None if not event[1] or text.is_in_interrupt(event[3]) else self._running(event)

    def _attach(self, event: text.Event) -> None:
        found = _ATTACH.match(event[6])
        if found:
            self._owners.moved(int(found.group(3)), found.group(1), found.group(2))

    def _switch(self, track: CpuTrack, event: text.Event) -> None:
        found = _SWITCH.match(event[6])
        if not found:
            return
        name, state, next_name, next_id = found.group(1), found.group(2), found.group(3), int(found.group(4))
        leaving = self._owners.of(event[1], name)
        track.switches += 1
        # Only a real-time kernel switches inside a soft interrupt.
        while track.frames:
            track.leave(track.frames[-1].kind, event[4])
        if not event[1]:
            track.waiting.clear()
        track.end_turn(leaving, event[4])
        if leaving.job and state.startswith("R"):
            track.waiting.setdefault(leaving.job, set()).add(event[1])
            self._waits_on[event[1]] = track, leaving.job
        if next_id in self._waits_on:
            earlier, job = self._waits_on.pop(next_id)
            earlier.stop_waiting(job, next_id)
        if not next_id:
            track.waiting.clear()
        track.running, track.work = self._owners.of(next_id, next_name), self._unfinished.get(next_id)

    def _queue_work(self, event: text.Event) -> None:
        _remember(self._queuers, event[6].partition("=")[2].partition(" ")[0], self._sender(event))

    def _start_work(self, track: CpuTrack, event: text.Event) -> None:
        worker = self._running(event)
        queuer = self._queuers.pop(event[6].partition(":")[0].rpartition(" ")[2], None)
        # Since Linux 6.9 a soft interrupt runs some items, on top of whichever thread has the CPU.
        if text.is_in_interrupt(event[3]):
            track.enter(CALL, Source("workqueue", _function(event[6]), queuer), event[4], worker)
            return
        if track.work:
            track.end_turn(worker, event[4])
        track.work = self._unfinished[event[1]] = Source("workqueue", _function(event[6]), queuer, worker.name)

    def _end_work(self, track: CpuTrack, event: text.Event) -> None:
        if text.is_in_interrupt(event[3]):
            track.leave(CALL, event[4])
        else:
            self._unfinished.pop(event[1], None)

    def _vector(self, source: Source, track: CpuTrack, event: text.Event) -> None:
        track.enter(HARD, self._announced.pop((event[2], source.what), source), event[4], self._running(event))

    def _device_interrupt(self, track: CpuTrack, event: text.Event) -> None:
        number, _name, handler = event[6][len("irq=") :].partition(" name=")
        source = VECTORS["local_timer"] if handler == "arch_timer" else Source("interrupt", handler, None, number)
        track.enter(HARD, source, event[4], self._running(event))

    def _arm_ipi(self, track: CpuTrack, event: text.Event) -> None:
        what = RESCHEDULE if "Resched" in event[6] else IRQ_WORK if "IRQ work" in event[6] else UNKNOWN_CALL
        track.enter(REASON, self._announced.pop((event[2], what), Source("ipi", what)), event[4], self._running(event))

    def _nmi(self, track: CpuTrack, event: text.Event) -> None:
        """It is traced once it is over."""
        found = _NMI.match(event[6])
        if found:
            source = Source("interrupt", _function(f"func={found.group(1)}"), None, "NMI")
            track.enter(HARD, source, event[4] - int(found.group(2)) // 1000, self._running(event))
            track.leave(HARD, event[4], found.group(3) != "0")

    def _raise_softirq(self, track: CpuTrack, event: text.Event) -> None:
        """Most of an interrupt's work is done in the soft one that it asks for."""
        if track.frames:
            self._announced[event[2], event[6]] = track.frames[-1].source

    def _softirq(self, track: CpuTrack, event: text.Event) -> None:
        asker = self._announced.pop((event[2], event[6]), None)
        source = asker or Source("softirq", _last_field(event[6]).rstrip("]"))
        track.enter(SOFT, source, event[4], self._running(event), count=int(not asker))

    def _timer(self, kind: int, track: CpuTrack, event: text.Event) -> None:
        function = _function(event[6])
        is_tick = function in _TICK_FUNCTIONS
        source = (
            Source("timer", TICK, None, self._tick_keepers.get(event[2], "")) if is_tick else Source("timer", function)
        )
        track.enter(kind, source, event[4], self._running(event))

    def _tick_stop(self, track: CpuTrack, event: text.Event) -> None:
        self._tick_keepers[event[2]] = "" if event[6].startswith("success=1") else _last_field(event[6])

    def _waking(self, track: CpuTrack, event: text.Event) -> None:
        """A timer belongs to the process that it wakes."""
        frame = track.frames[-1] if track.frames else None
        found = frame and frame.kind in (TIMER, FINE_TIMER) and frame.source.what != TICK and _WAKING.match(event[6])
        if frame and found:
            woken = self._owners.of(int(found.group(2)), found.group(1))
            frame.source = frame.source._replace(owner=None if woken.name.startswith("kworker") else woken)

    def _send(self, event: text.Event) -> None:
        """Calls have an event of their own. This one names the sender of the two other kinds."""
        target = _target(event[6])
        if event[6].endswith("callback=0x0"):
            self._announced[target, RESCHEDULE] = Source("ipi", RESCHEDULE, self._sender(event))
        elif target == event[2] or "callsite=irq_work" in event[6]:
            self._announced[target, IRQ_WORK] = Source("ipi", _function(event[6]), self._sender(event))

    def _timer_elsewhere(self, event: text.Event) -> None:
        self._timers_elsewhere[event[2]] = event[6] if event[5].endswith("entry") else ""

    def _queue_call(self, event: text.Event) -> None:
        if "callsite=irq_work" not in event[6]:
            _remember(self._callers, _last_field(event[6]), self._sender(event))
            return
        # No event shows this kind as it runs. Since Linux 6.10 another CPU runs a tickless one's timers, and sends
        # this each time that such a timer starts itself again.
        function, timer = _function(event[6]), self._timers_elsewhere.get(event[2])
        source = Source("ipi", function, self._sender(event))
        if timer and function == _TICK_KICK:
            source = Source("timer", _function(timer))
        self._announced[_target(event[6]), UNKNOWN_CALL] = source

    def _call(self, track: CpuTrack, event: text.Event) -> None:
        sender = self._callers.pop(_last_field(event[6]), None)
        # Outside an interrupt, a thread calls the function for itself.
        if track.frames:
            track.enter(CALL, Source("ipi", _function(event[6]), sender), event[4], self._running(event))

    def _tlb_flush(self, event: text.Event) -> None:
        """Before Linux 6.5, this is all that tells one call from another."""
        track = self.tracks.get(event[2])
        if event[6].endswith(f"({_TELLS_TO_FLUSH})"):
            self._tlb_sender = self._sender(event)
        elif track and track.frames and track.frames[-1].source.what == UNKNOWN_CALL:
            track.frames[-1].source = Source("ipi", TLB_FLUSH, self._tlb_sender)

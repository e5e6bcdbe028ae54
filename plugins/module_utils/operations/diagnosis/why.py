"""Trace the job CPUs for some seconds, and say what takes time from them and what slows the node."""

import contextlib
import os
import time
from typing import Callable, Dict, Iterable, List, NamedTuple, Optional, Set

from ...common import BadValue, TuningError, timestamp
from ...drivers.schedulers import job_cgroups
from ...drivers.tracing import instance, text
from ...host import activity, cgroups
from ...host.tree import Host
from ...state import documents, store
from ...state.generation import NO_GENERATION
from ...state.live import LiveNode
from ...values import cpulist
from ...values.diagnosis import MOST_SECONDS, PROBED, WATCHED, Cause, Diagnosis, Unexplained
from . import hidden_time, probe, reading, slowdowns
from .cpu_track import CpuTrack
from .gaps import Gaps
from .ledger import MOST_ENTRIES, SLOTS, Ledger
from .owners import OURSELVES, PROBE, Owners
from .ranking import Ranking
from .remedies import Adviser

MOST_CAUSES, MOST_EVENTS = 50, 2_000_000
# Setting up disturbs every CPU, and the kernel finishes some of that later.
_SETTLE_S, _LOOK_S, _READING_S = 2, 0.5, 120
_FULL_ENOUGH = 0.6


class Window(NamedTuple):
    began_us: int
    ended_us: int
    # Why it is shorter than asked, or nothing.
    cut_by: str = ""

    @property
    def seconds(self) -> float:
        return (self.ended_us - self.began_us) / 1e6


class Observed(NamedTuple):
    window: Window
    owners: Owners
    # For each watched CPU, the probe's if it ran.
    gaps: Dict[int, Optional[Gaps]]
    busy_cpus: Set[int]
    slowdowns: List[Cause]
    smi_count: Optional[int]
    steal_us: Optional[int]


def _now_us() -> int:
    return int(time.monotonic() * 1e6)


def _chosen_cpus(live: LiveNode, asked: str) -> Set[int]:
    online = live.online_cpus
    if not asked:
        isolated = cpulist.parse(live.generation["sections"].get("cpu_isolation", {}).get("job_cpus", ""))
        return (isolated or live.host.read_cpus(f"{cgroups.JOBS}/cpuset.cpus.effective")) & online or online
    cpus = cpulist.parse(asked, max(online))
    if not cpus or cpus - online:
        raise BadValue(f"'{asked[:40]}' is not among this node's online CPUs, which are {cpulist.render(online)}")
    return cpus


def _record(
    tracer: instance.Instance, seconds: int, spinners: Optional[probe.Probe], has_a_job: Callable[[], bool]
) -> Window:
    """Nothing is read meanwhile, since that would be noise too. So it ends before a buffer is full."""
    if spinners:
        spinners.forget_gaps()
    began_us, cut_by = _now_us(), ""
    deadline = time.monotonic() + seconds
    tracer.switch(True)
    while not cut_by and time.monotonic() < deadline:
        time.sleep(max(0, min(_LOOK_S, deadline - time.monotonic())))
        fill = tracer.fill()
        if max(fill.share, spinners.fullest_share if spinners else 0) > _FULL_ENOUGH or fill.events > MOST_EVENTS:
            cut_by = "a buffer was filling"
        elif spinners and has_a_job():
            cut_by = "a job started"
    tracer.switch(False)
    return Window(began_us, _now_us(), cut_by if time.monotonic() < deadline else "")


def follow(chunks: Iterable[bytes], window: Window, gaps: Dict[int, Optional[Gaps]], owners: Owners) -> reading.Reader:
    """gaps has each watched CPU."""
    room = MOST_ENTRIES // len(gaps)
    tracks = {
        cpu: CpuTrack(Ledger(window.began_us, window.ended_us, room), window.began_us, own) for cpu, own in gaps.items()
    }
    reader = reading.Reader(tracks, owners)
    reader.read(text.events(chunks))
    return reader


def _unexplained(seen: Observed) -> Unexplained:
    gaps = [each for each in seen.gaps.values() if each]
    return Unexplained(
        count=sum(each.count for each in gaps) if gaps else None,
        stolen_us=sum(each.stolen_us for each in gaps) if gaps else None,
        longest_us=max((each.longest_us for each in gaps), default=None),
        smi_count=seen.smi_count,
        steal_us=seen.steal_us,
    )


def _listed(noise: List[Cause], slow: List[Cause]) -> List[Cause]:
    """A slowdown may have no time to rank it by, and must not fall off the end for that."""

    def worst_first(causes: List[Cause]) -> List[Cause]:
        return sorted(causes, key=lambda cause: (-cause["stolen_us"], cause["name"]))

    slow = worst_first(slow)[: MOST_CAUSES // 2]
    return worst_first(slow + worst_first(noise)[: MOST_CAUSES - len(slow)])


def _notes(window: Window, lost: int, enabled: Set[str], left_out: int, idle: Set[int]) -> List[str]:
    notes = (
        (window.cut_by, f"The trace ended after {window.seconds:.1f} s, because {window.cut_by}."),
        (lost, f"{lost} events were lost, so the counts and times are too low. Trace fewer CPUs."),
        (reading.CALL_SENT not in enabled, "This kernel does not say who sends a call to another CPU. Linux 6.5 does."),
        (left_out, f"{left_out} smaller causes are not listed."),
        (idle, f"These CPUs were mostly idle, and only what disturbed a job counts: {cpulist.render(idle)}."),
    )
    return [note for applies, note in notes if applies]


def _observe(live: LiveNode, cpus: Set[int], tracer: instance.Instance, seconds: int, only_watch: bool) -> Observed:
    host = live.host
    # On an idle node, these are no jobs, although a scheduler's helpers and containers are in cgroups like a job's.
    harmless = set(host.numbered("/proc"))
    has_jobs = job_cgroups.may_have_jobs(host)
    owners = Owners(host, logins_are_jobs=only_watch and not has_jobs)
    with contextlib.ExitStack() as stack:
        spinners = None if has_jobs or only_watch else stack.enter_context(probe.running(host, cpus))
        owners.mark([os.getpid()], OURSELVES)
        if spinners:
            owners.mark(spinners.pids.values(), PROBE)
            harmless.update(spinners.pids.values())
        time.sleep(_SETTLE_S)
        watch, hidden = slowdowns.Watch(host, live, cpus), hidden_time.Counters(host, cpus)
        idle_before = activity.idle_seconds(host)
        owners.read_all()
        window = _record(tracer, seconds, spinners, lambda: owners.has_a_new_job(harmless))
        idle = activity.idle_seconds(host)
        busy = {cpu for cpu in cpus & set(idle) if idle[cpu] - idle_before.get(cpu, 0) < window.seconds / 2}
        smi_count, steal_us = hidden.smi_count(), hidden.steal_us()
        slow = watch.causes(window.seconds, busy)
    gaps = {cpu: spinners.gaps(cpu, window.began_us, window.ended_us) if spinners else None for cpu in cpus}
    return Observed(window, owners, gaps, busy, slow, smi_count, steal_us)


def diagnose(host: Host, seconds: int, cpus: str = "", only_watch: bool = False) -> Diagnosis:
    if not 1 <= seconds <= MOST_SECONDS:
        raise BadValue(f"a diagnosis traces for 1 to {MOST_SECONDS} seconds, and not for {seconds}")
    if os.geteuid() != 0 or not host.is_booted:
        raise TuningError("a diagnosis traces the running kernel, so it needs root, on a booted node")
    live = LiveNode(host, store.running_generation(host) or NO_GENERATION)
    watched = _chosen_cpus(live, cpus)
    with instance.opened(host) as tracer:
        local = dict.fromkeys(reading.LOCAL_EVENTS, instance.only_on(watched))
        enabled = tracer.enable({**local, **reading.GLOBAL_EVENTS})
        seen = _observe(live, watched, tracer, seconds, only_watch)
        reader = follow(tracer.drain(_READING_S), seen.window, seen.gaps, seen.owners)
        left = tracer.fill()
    lost, tracks, window, slow = left.lost + left.events, reader.tracks, seen.window, seen.slowdowns
    for track in tracks.values():
        track.finish(track.last_us if lost else window.ended_us)
    ranking = Ranking(tracks, Adviser(live, watched).describe)
    noise = ranking.causes()
    listed = _listed(noise, slow)
    return Diagnosis(
        format=documents.FORMAT,
        time=timestamp(),
        mode=PROBED if any(seen.gaps.values()) else WATCHED,
        cpus=sorted(watched),
        seconds=round(window.seconds, 3),
        slots=SLOTS,
        causes=listed,
        unexplained=_unexplained(seen),
        per_cpu=ranking.per_cpu(listed),
        events={"read": reader.events, "lost": lost},
        notes=_notes(window, lost, enabled, len(noise) + len(slow) - len(listed), watched - seen.busy_cpus),
    )

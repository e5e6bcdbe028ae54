"""Turn the CPUs' ledgers into causes, with the worst first, and into a timeline."""

from typing import Callable, Dict, Iterator, List, Tuple

from ...values.diagnosis import Cause, CpuTotals
from .cpu_track import CpuTrack
from .ledger import SLOTS, Entry, Source
from .owners import OURSELVES, PROBE
from .remedies import Described

Key = Tuple[str, str]
Describe = Callable[[Source, int], Described]


def _disturbances(track: CpuTrack) -> Iterator[Tuple[Source, Entry]]:
    """Not the turns of the job that the CPU is for, and nothing that the diagnosis itself has caused."""
    main_job = track.main_job
    for source, entry in track.ledger.entries.items():
        job = source.owner.job if source.owner else ""
        is_main_jobs_turn = job and job == main_job and source.kind == "thread"
        # One without a count is the tail of an interrupt that was counted for what it ran.
        if entry.count and job not in (OURSELVES, PROBE) and not is_main_jobs_turn:
            yield source, entry


class Ranking:
    def __init__(self, tracks: Dict[int, CpuTrack], describe: Describe) -> None:
        self._tracks = tracks
        self._causes: Dict[Key, Cause] = {}
        self._entries: Dict[int, List[Tuple[Key, Entry]]] = {cpu: [] for cpu in tracks}
        found = [(cpu, *each) for cpu, track in tracks.items() for each in _disturbances(track)]
        # Sources with one name are one cause, which gets the words of the largest.
        for cpu, source, entry in sorted(found, key=lambda each: -each[2].stolen_us):
            self._add(cpu, source.kind, describe(source, cpu), entry)

    def _add(self, cpu: int, kind: str, described: Described, entry: Entry) -> None:
        key = (kind, described.name)
        if key not in self._causes:
            self._causes[key] = Cause(
                kind=kind,
                name=described.name,
                cpus=[],
                count=0,
                stolen_us=0,
                longest_us=0,
                detail=described.detail,
                remedy=described.advice.remedy,
                command=described.advice.command,
            )
        cause = self._causes[key]
        cause["cpus"].append(cpu)
        cause["count"] += entry.count
        cause["stolen_us"] += entry.stolen_us
        cause["longest_us"] = max(cause["longest_us"], entry.longest_us)
        self._entries[cpu].append((key, entry))

    def causes(self) -> List[Cause]:
        for cause in self._causes.values():
            cause["cpus"] = sorted(set(cause["cpus"]))
        return list(self._causes.values())

    def per_cpu(self, listed: List[Cause]) -> List[CpuTotals]:
        places = {(cause["kind"], cause["name"]): place for place, cause in enumerate(listed)}
        return [
            CpuTotals(
                cpu=cpu,
                interrupts=track.interrupts,
                switches=track.switches,
                stolen_us=sum(entry.stolen_us for _key, entry in self._entries[cpu]),
                timeline=self._timeline(cpu, places),
            )
            for cpu, track in sorted(self._tracks.items())
        ]

    def _timeline(self, cpu: int, places: Dict[Key, int]) -> List[List[int]]:
        entries = self._entries[cpu]
        by_slot = zip(range(SLOTS), zip(*(entry.by_slot for _key, entry in entries)))
        return [
            [slot, sum(times), places.get(entries[times.index(max(times))][0], -1)]
            for slot, times in by_slot
            if any(times)
        ]

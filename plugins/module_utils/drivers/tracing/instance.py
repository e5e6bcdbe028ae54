"""A tracefs instance of our own, so that other tracers are left alone. It goes when we do, however that happens."""

import contextlib
import fcntl
import os
import time
from typing import Iterator, Mapping, NamedTuple, Set

from ...common import TuningError
from ...host.tree import Host
from ...values import cpulist

NAME = "node-tuning"
_MOUNTS = ("/sys/kernel/tracing", "/sys/kernel/debug/tracing")
# Not under our own directory, which an untuned node lacks.
_LOCK = "/run/node-tuning-why.lock"
# The last run's guard holds the lock for a moment.
_LOCK_PATIENCE_S = 5
_ALL_BUFFERS_KIB, _LEAST_BUFFER_KIB, _MOST_BUFFER_KIB = 256 << 10, 1 << 10, 8 << 10
_CHUNK_BYTES = 1 << 20
# The kernel takes a filter of less than a page.
_LONGEST_FILTER = 3500
# An instance starts with the options of the top level, which another tracer may have changed.
_OPTIONS_ON = ("context-info", "irq-info", "record-cmd")
_OPTIONS_OFF = (
    *("overwrite", "latency-format", "record-tgid", "raw", "hex", "bin", "fields", "verbose"),
    *("sym-offset", "sym-addr", "stacktrace", "userstacktrace"),
)


class Fill(NamedTuple):
    events: int
    lost: int
    # Of the fullest buffer.
    share: float


def only_on(cpus: Set[int]) -> str:
    """A filter. Where the exact one is too long, it lets some other CPUs through."""
    runs = [run.split("-") for run in cpulist.render(cpus).split(",")]
    exact = " || ".join(f"(CPU >= {run[0]} && CPU <= {run[-1]})" for run in runs)
    return exact if len(exact) <= _LONGEST_FILTER else f"CPU >= {min(cpus)} && CPU <= {max(cpus)}"


class Instance:
    def __init__(self, host: Host, directory: str) -> None:
        self._host, self._directory = host, directory
        self._cpus = host.numbered(f"{directory}/per_cpu", "cpu")
        self._buffer_kib = max(_LEAST_BUFFER_KIB, min(_MOST_BUFFER_KIB, _ALL_BUFFERS_KIB // len(self._cpus)))
        self.switch(False)
        for option in (*_OPTIONS_ON, *_OPTIONS_OFF):
            if host.exists(f"{directory}/options/{option}"):
                self._write(f"options/{option}", str(int(option in _OPTIONS_ON)))
        # The clock that the probe reads too, and that all CPUs share.
        self._write("trace_clock", "mono")
        self._write("buffer_size_kb", str(self._buffer_kib))

    def _write(self, name: str, value: str) -> None:
        self._host.write_knob(f"{self._directory}/{name}", value)

    def enable(self, filters: Mapping[str, str]) -> Set[str]:
        """Each event is named as "sched/sched_switch", with its filter or none. Returns those that the kernel has."""
        present = {event for event in filters if self._host.exists(f"{self._directory}/events/{event}")}
        for event in sorted(present):
            if filters[event]:
                self._write(f"events/{event}/filter", filters[event])
            self._write(f"events/{event}/enable", "1")
        return present

    def switch(self, is_on: bool) -> None:
        self._write("tracing_on", str(int(is_on)))

    def fill(self) -> Fill:
        events = lost = fullest = 0
        for cpu in self._cpus:
            rows = (line.partition(": ") for line in self._host.lines(f"{self._directory}/per_cpu/cpu{cpu}/stats"))
            stats = {name: int(value) for name, _colon, value in rows if value.isdigit()}
            events += stats.get("entries", 0)
            lost += sum(stats.get(name, 0) for name in ("overrun", "commit overrun", "dropped events"))
            fullest = max(fullest, stats.get("bytes", 0))
        return Fill(events, lost, fullest / (self._buffer_kib << 10))

    def drain(self, patience_s: float) -> Iterator[bytes]:
        """The events of all CPUs in order of time. What is not read in time stays in the buffers."""
        deadline = time.monotonic() + patience_s
        descriptor = os.open(self._host.path(f"{self._directory}/trace_pipe"), os.O_RDONLY | os.O_NONBLOCK)
        with open(descriptor, "rb") as pipe:
            while time.monotonic() < deadline:
                chunk = pipe.read(_CHUNK_BYTES)
                if not chunk:
                    return
                yield chunk


@contextlib.contextmanager
def _locked(host: Host) -> Iterator[None]:
    # Private, or any user could hold the lock.
    with os.fdopen(os.open(host.path(_LOCK), os.O_CREAT | os.O_RDWR, 0o600)) as lock:
        deadline = time.monotonic() + _LOCK_PATIENCE_S
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise TuningError("another diagnosis is running on this node; wait for it to end") from None
                time.sleep(0.1)
        yield


def _start_guard(host: Host, directory: str) -> None:
    """It gets the lock when this process has gone. As a unit, it outlives a kill of our whole cgroup."""
    removal = f"until test ! -d {directory} || rmdir {directory}; do sleep 1; done"
    unit = ["systemd-run", "--quiet", "--collect", "--description=Remove the trace buffers of node-tuning why"]
    host.run_checked([*unit, "flock", _LOCK, "timeout", "60", "sh", "-c", removal])


def _remove(host: Host, directory: str) -> bool:
    """One that has to stay at least traces no more."""
    try:
        os.rmdir(host.path(directory))
    except OSError:
        with contextlib.suppress(OSError):
            host.write_knob(f"{directory}/events/enable", "0")
        return False
    return True


@contextlib.contextmanager
def opened(host: Host) -> Iterator[Instance]:
    mount = next((mount for mount in _MOUNTS if host.exists(f"{mount}/instances")), None)
    if mount is None:
        raise TuningError(f"tracefs is not mounted; run 'mount -t tracefs tracefs {_MOUNTS[0]}'")
    directory = f"{mount}/instances/{NAME}"
    with _locked(host):
        if host.exists(directory) and not _remove(host, directory):
            raise TuningError(f"{directory} is left from an earlier run; end the program that has its files open")
        _start_guard(host, directory)
        try:
            os.mkdir(host.path(directory))
        except OSError as error:
            reasons = "see /sys/kernel/security/lockdown, and whether 2 MiB of memory is free for each CPU"
            raise TuningError(f"the kernel would not make {directory} ({error.strerror}); {reasons}") from None
        try:
            yield Instance(host, directory)
        finally:
            # While someone has one of its files open, the guard goes on trying.
            _remove(host, directory)

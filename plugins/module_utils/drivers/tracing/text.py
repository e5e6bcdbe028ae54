"""Cut the text of a trace into events."""

import re
from typing import Iterable, Iterator, Tuple

from ...common import TuningError

# The running thread's name and ID, the CPU, the context's flags, the time in microseconds, the event and its fields.
Event = Tuple[str, int, int, str, int, str, str]
# A job chooses its threads' names, line breaks included. In 15 bytes they cannot hold a whole heading.
_HEADING = re.compile(r"\n(.{16})-([0-9]+) +\[([0-9]+)\] (\S+) +([0-9]+)\.([0-9]{6}): (\w+): ", re.DOTALL)
# The buffers' statistics count these too.
_LOST = re.compile(r"\nCPU:[0-9]+ \[LOST [0-9 ]*EVENTS\](?=\n)")
_IN_INTERRUPT = re.compile("[hHsZz]")
# One character for each byte, so that a name has its width whatever it holds.
_ENCODING = "latin-1"
# No event has this many characters.
_LONGEST = 1 << 16


def events(chunks: Iterable[bytes]) -> Iterator[Event]:
    """A chunk may end anywhere, and so may the last one."""
    rest = "\n"
    for chunk in chunks:
        parts = _HEADING.split(_LOST.sub("", rest + chunk.decode(_ENCODING)))
        rest = parts[0] if len(parts) == 1 else "\n{}-{} [{}] {} {}.{}: {}: {}".format(*parts[-8:])
        if len(rest) > _LONGEST:
            raise _unreadable(rest)
        yield from _typed(parts[1:-8])
    if rest.endswith("\n"):
        parts = _HEADING.split(rest[:-1])
        if parts[0]:
            raise _unreadable(rest)
        yield from _typed(parts[1:])


def _unreadable(rest: str) -> TuningError:
    """Such a node must not pass for a quiet one."""
    return TuningError(f"this kernel's trace has a form that is not known: {rest[1:100]!a}")


def _typed(parts: Iterable[str]) -> Iterator[Event]:
    for name, thread, cpu, flags, seconds, fraction, event, fields in zip(*[iter(parts)] * 8):
        yield name, int(thread), int(cpu), flags, int(seconds + fraction), event, fields


def is_in_interrupt(flags: str) -> bool:
    """The running thread then has nothing to do with the event."""
    return bool(_IN_INTERRUPT.search(flags))


def decoded(text: str) -> str:
    return text.encode(_ENCODING).decode(errors="replace")

"""A triad with one thread on each job core."""

from .results import Measurement
from .session import Session

# STREAM's rule: each array is this many times the caches in use.
_TIMES_THE_CACHES = 4
_PASSES = 10


def measure(session: Session) -> Measurement:
    cpus = [core[0] for core in session.cores]
    array_kib = _TIMES_THE_CACHES * session.cache_kib(set(cpus))
    session.require_memory(3 * array_kib)
    found = session.run("triad", cpus=cpus, kib=-(-array_kib // len(cpus)), passes=_PASSES)
    details = {"threads": len(cpus), "array_kib": array_kib, "mean_mb_s": found["mean_mb_s"]}
    return Measurement({"triad_mb_s": found["mb_s"]}, details)

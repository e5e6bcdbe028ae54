"""node-tuning run: become a command, in the job partition and bound. Nothing stays between it and its caller."""

import argparse
import os
import shutil
import signal
import sys
import time
from typing import Dict, List, Set

from ...common import JOBS_SLICE, TuningError
from ...drivers import allocator
from ...drivers.schedulers import job_cgroups
from ...host import cgroups, tasks, topology
from ...host.tree import Host
from ...values import cpulist
from . import binding, slots

# As env and timeout have them.
EXIT_OURS, EXIT_CANNOT_RUN, EXIT_NOT_FOUND = 125, 126, 127
_BOUND_TO = "NODE_TUNING_CPUS"
_RETRY_S = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bind",
        choices=("core", "node", "interleave", "none"),
        default="core",
        help="to a core and its local memory (the default), to that core's node, memory over all nodes, or not at all",
    )
    parser.add_argument("--cores", type=int, default=1, metavar="N", help="how many cores to take (default: 1)")
    parser.add_argument("--spill", action="store_true", help="use other nodes' memory once the local is full")
    parser.add_argument(
        "--when-full",
        choices=("fail", "wait", "unbound"),
        default="fail",
        help="what to do when too few cores are free (default: fail)",
    )
    parser.add_argument(
        "--huge-malloc", action="store_true", help="put the heap on huge pages, where the node has them"
    )
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="-- COMMAND")


def _say(text: str) -> None:
    sys.stderr.write(f"node-tuning: {text}\n")
    sys.stderr.flush()


def _callers_environment() -> Dict[str, str]:
    """Python adds a locale to its own."""
    entries = os.fsdecode(Host().read_bytes("/proc/self/environ") or b"").split("\0")
    return {name: value for name, _sign, value in (entry.partition("=") for entry in entries) if name}


def _enter_partition(host: Host) -> None:
    own = cgroups.of_process(host, os.getpid())
    if not host.exists(cgroups.JOBS) or job_cgroups.is_a_jobs(own):
        return
    from . import admission

    try:
        admission.enter(host)
    except TuningError as error:
        cpus, nodes = (host.read_cpus(f"{cgroups.JOBS}/cpuset.{kind}.effective") for kind in ("cpus", "mems"))
        own_cpus, own_nodes = tasks.allowed(host, os.getpid())
        if (cpus and not cpus & own_cpus) or (nodes and not nodes & own_nodes):
            raise TuningError(f"cannot enter {JOBS_SLICE}: {error}") from None
        _say(f"staying outside {JOBS_SLICE}: {error}")


def _numactl_options(host: Host, options: argparse.Namespace, environment: Dict[str, str]) -> List[str]:
    cpus, nodes = tasks.allowed(host, os.getpid())
    cpus &= topology.online_cpus(host)
    cores = binding.cores_across_nodes(host, cpus, nodes)
    if options.bind == "interleave":
        return binding.numactl_options(options.bind, options.spill, [], cores)
    if not 1 <= options.cores <= len(cores):
        raise TuningError(f"--cores takes 1 to {len(cores)} here, on CPUs {cpulist.render(cpus)}")
    # A job that runs this again hands out the cores that it holds, under names of its own.
    owner = environment.get(_BOUND_TO, "") if _is_within(cpus, environment.get(_BOUND_TO, "")) else ""
    taken = slots.take(cores, options.cores, owner)
    while not taken and options.when_full == "wait":
        time.sleep(_RETRY_S)
        taken = slots.take(cores, options.cores, owner)
    if not taken and options.when_full == "fail":
        raise TuningError(f"other jobs hold too many of the {len(cores)} cores; see --when-full")
    if not taken:
        return []
    chosen = binding.numactl_options(options.bind, options.spill, taken, cores)
    environment[_BOUND_TO] = f"{os.getpid()}:{chosen[0].partition('=')[2]}"
    return chosen


def _is_within(cpus: Set[int], mark: str) -> bool:
    """A scheduler also carries a mark to other nodes, where it means nothing."""
    return mark.partition(":")[2] == cpulist.render(cpus)


def _command(host: Host, options: argparse.Namespace, words: List[str], environment: Dict[str, str]) -> List[str]:
    _enter_partition(host)
    if options.huge_malloc:
        environment[allocator.SWITCH] = "1"
    environment.update(allocator.for_job(host, environment))
    chosen = [] if options.bind == "none" else _numactl_options(host, options, environment)
    if not chosen:
        return words
    numactl = host.which("numactl")
    if numactl is None:
        raise TuningError("numactl is not installed; install it, or use --bind none")
    return [numactl, *chosen, "--", *words]


def run(host: Host, options: argparse.Namespace) -> int:
    """start a command in the job partition, on a core of its own with local memory"""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    words, environment = options.words[options.words[:1] == ["--"] :], _callers_environment()
    if not words:
        _say("name a command, as in: node-tuning run -- ./solver input")
        return EXIT_OURS
    if shutil.which(words[0]) is None:
        is_there = "/" in words[0] and os.path.exists(words[0])
        _say(f"{words[0]}: {'cannot be run' if is_there else 'command not found'}")
        return EXIT_CANNOT_RUN if is_there else EXIT_NOT_FOUND
    try:
        command = _command(host, options, words, environment)
    except (TuningError, OSError) as error:
        _say(str(error))
        return EXIT_OURS
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        _say(f"{command[0]}: {error.strerror}")
        return EXIT_CANNOT_RUN

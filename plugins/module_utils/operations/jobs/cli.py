"""The commands that run with each job. Each import is compiled at every start, so they import only what they use."""

# A program prints; ansible-test takes all of module_utils for module code.
# pylint: disable=ansible-bad-function

import argparse
import os
import sys
from typing import Callable, Dict, Optional, Sequence

from ...common import PRESETS, TuningError
from ...drivers import allocator
from ...host.tree import Host
from . import run

Command = Callable[[Host, argparse.Namespace], int]
EXIT_ERROR = 2


def _task_prolog(host: Host, options: argparse.Namespace) -> int:
    """for Slurm's TaskProlog: print the variables for huge-page malloc, and what became of the job's preset"""
    if host.exists(PRESETS):
        from . import presets

        for line in presets.task_lines(host, os.environ):
            print(line)
    # Any other status would fail the job.
    try:
        for name, value in sorted(allocator.for_job(host, os.environ).items()):
            print(f"export {name}={value}".replace("\n", " ") if value else f"unset {name}")
    except TuningError as error:
        print(f"print node-tuning: {error}")
    return 0


def _preset_prolog(host: Host, options: argparse.Namespace) -> int:
    """for Slurm's Prolog: give a job that has the whole node the preset that its constraint names"""
    from . import presets

    presets.start(host, os.environ)
    return 0


def _preset_epilog(host: Host, options: argparse.Namespace) -> int:
    """for Slurm's Epilog: put the policy back after a job's preset, or fail so that Slurm drains the node"""
    from . import presets

    presets.end(host, os.environ)
    return 0


def _epilog(host: Host, options: argparse.Namespace) -> int:
    """for a scheduler's epilog: if no job runs, drop the job nodes' file cache and compact them"""
    from . import epilog

    # Any other status would close the node.
    try:
        if not epilog.has_running_jobs(host):
            epilog.clean_up(host)
    except (TuningError, OSError) as error:
        print(f"node-tuning: the epilog did not finish: {error}", file=sys.stderr)
    return 0


def _admit(host: Host, options: argparse.Namespace) -> int:
    """for node-tuning-admit.service: move each caller of 'run' into the jobs' slice"""
    from . import admission

    admission.serve(host)
    return 0


def _limit_hugetlb(host: Host, options: argparse.Namespace) -> int:
    """for node-tuning-hugetlb.service: keep a hugetlb limit beside each memory limit"""
    from . import hugetlb_keeper

    hugetlb_keeper.keep(host, dict(options.pool))
    return 0


COMMANDS: Dict[str, Command] = {
    "run": run.run,
    "task-prolog": _task_prolog,
    "preset-prolog": _preset_prolog,
    "preset-epilog": _preset_epilog,
    "epilog": _epilog,
    "admit": _admit,
    "limit-hugetlb": _limit_hugetlb,
}


def dispatch(
    others: Dict[str, Command],
    add_options: Callable[[Dict[str, argparse.ArgumentParser]], None],
    argv: Optional[Sequence[str]],
    host: Optional[Host],
) -> int:
    parser = argparse.ArgumentParser(prog="node-tuning", description="Verify or apply this node's tuning, or use it.")
    known, commands = {**others, **COMMANDS}, parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.required = True
    parsers = {name: commands.add_parser(name, help=command.__doc__) for name, command in known.items()}
    run.add_arguments(parsers["run"])
    parsers["limit-hugetlb"].add_argument(
        "--pool", type=int, nargs=2, action="append", required=True, metavar=("PAGE_KIB", "BYTES")
    )
    add_options(parsers)
    options = parser.parse_args(argv)
    try:
        return known[options.command](host or Host(), options)
    except (TuningError, OSError) as error:
        print(f"node-tuning: {error}", file=sys.stderr)
        return EXIT_ERROR


def main() -> int:
    return dispatch({}, lambda parsers: None, None, None)

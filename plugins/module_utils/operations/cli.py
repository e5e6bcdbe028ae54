"""node-tuning: verify, apply or disable this node's tuning, without Ansible."""

# A program prints; ansible-test takes all of module_utils for module code.
# pylint: disable=ansible-bad-function

import argparse
import json
import os
import signal
import sys
import time
from typing import Callable, Dict, List, Optional, Sequence

from ..areas.registry import NAMES
from ..areas.virtual_numa import stale_table_causes
from ..common import TuningError
from ..drivers import card_timers
from ..drivers.boot import grub2, menu, mkconfig
from ..drivers.boot.registry import find_loader
from ..drivers.schedulers import drain, job_cgroups
from ..host import kernel
from ..host.tree import Host
from ..settings import checks
from ..state import damage, documents, lease, presets, store, trial
from ..state.changes import Changes, replace_file
from ..state.generation import BASE, NO_GENERATION
from ..state.live import LiveNode
from ..values import cpulist
from ..values.diagnosis import DEFAULT_SECONDS
from . import boot_check, lifecycle, prometheus, trial_guard, verify
from .apply import apply_areas, tune_new_device
from .image_boot import plan_this_boot
from .jobs.cli import EXIT_ERROR, Command, dispatch

EXIT_PASS, EXIT_FAIL, EXIT_UNPROVEN = 0, 1, 3


def _verify(host: Host, options: argparse.Namespace) -> int:
    """check every setting in the running kernel; exit 0 if all pass, 1 if one fails, 3 if one is unproven"""
    found, exit_code = None, EXIT_ERROR
    try:
        found = verify.verify_running(host)
        exit_code = _exit_code(found)
        _print_checks(found, options.json)
    finally:
        if options.prometheus is not None:
            _write_metrics(options.prometheus, prometheus.render(found, exit_code, time.time(), presets.in_force(host)))
    return exit_code


def _print_checks(found: List[checks.Check], as_json: bool) -> None:
    if as_json:
        report = {
            "format": documents.FORMAT,
            "passed": checks.statuses(found) == {checks.PASS},
            "blocking_failures": verify.blocking_failures(found),
            "checks": [check.record() for check in found],
        }
        print(json.dumps(report, indent=1))
    else:
        _print_ascii(verify.table(found))


def _exit_code(found: List[checks.Check]) -> int:
    statuses = checks.statuses(found)
    if checks.FAIL in statuses:
        return EXIT_FAIL
    return EXIT_PASS if statuses == {checks.PASS} else EXIT_UNPROVEN


def _write_metrics(path: str, metrics: bytes) -> None:
    """A health checker acts on the exit code, so a full disk here must not close the node."""
    try:
        # Renaming over /dev/null or /dev/stdout would replace the device.
        if os.path.exists(path) and not os.path.isfile(path):
            raise TuningError(f"cannot write {path}: it is not a regular file; name one such as node_tuning.prom")
        replace_file(Host(), os.path.abspath(path), metrics)
        os.chmod(path, 0o644)
    except (TuningError, OSError) as error:
        print(f"node-tuning: {error}", file=sys.stderr)


def _why(host: Host, options: argparse.Namespace) -> int:
    """trace the job CPUs, and rank what takes time from them and what slows the node, each with its remedy"""
    # Late, since every boot starts this program twice.
    from .diagnosis import summary, why

    try:
        found = why.diagnose(host, options.seconds, options.cpus, options.watch)
    except KeyboardInterrupt:
        raise TuningError("the diagnosis was interrupted; tracing is as it was before") from None
    _print_ascii(json.dumps(found) if options.json else summary.render(found))
    return EXIT_PASS


def _print_ascii(text: str) -> None:
    print(text.encode("ascii", "backslashreplace").decode())


def _name_unreadable_files(host: Host) -> None:
    for fault in damage.unreadable_files(host):
        print(f"node-tuning: {fault}", file=sys.stderr)


def _apply(changes: Changes) -> None:
    """apply the booted generation again"""
    try:
        plan_this_boot(changes, is_final=False)
        lifecycle.keep_rescue_boot_untuned(changes)
        trial.note_boot(changes)
    finally:
        _apply_running_generation(changes)
    _name_unreadable_files(changes.host)


def _boot(changes: Changes) -> None:
    """for node-tuning.service: apply, and close the node to jobs if a blocking check fails"""
    try:
        plan_this_boot(changes, is_final=True)
        _apply(changes)
    finally:
        failed = boot_check.check(changes)
        if failed:
            print(f"The node is closed to jobs, since its check failed: {', '.join(failed)}. See 'node-tuning verify'.")


def _resume(changes: Changes) -> None:
    """open the node to jobs, if it was closed by a rollout or by a boot's check"""
    holder = lease.holder(changes.host)
    if holder:
        raise TuningError(lease.describe(holder))
    if lifecycle.has_a_candidate(changes.host):
        raise TuningError(
            "the node has settings that a search was trying; run search.yml again, "
            "or reboot it first if that search did not vary the BIOS"
        )
    found = drain.resume(changes, drain.stored_settings(changes.host))
    if found["state"] == drain.UNKNOWN and drain.let_daemons_start(changes):
        print("The scheduler gave no answer, so its daemon has been started. If it stays closed, run this again.")
    else:
        print(f"Now {drain.describe(drain.require_answer(found))}.")


def _apply_running_generation(changes: Changes) -> None:
    generation = store.running_generation(changes.host)
    if generation is None:
        print("No generation is running; the node stays untuned.", store.image_refusal(changes.host) or "")
    causes = stale_table_causes(LiveNode(changes.host, generation or NO_GENERATION))
    if generation and causes:
        print(f"The SRAT is stale ({'; '.join(causes)}); the next boot uses the firmware's own.")
        lifecycle.withdraw_tables(changes, generation)
    apply_areas(changes, generation or NO_GENERATION, NAMES)
    isolation = (generation or NO_GENERATION)["sections"].get("cpu_isolation")
    if isolation and not job_cgroups.may_have_jobs(changes.host):
        card_timers.restart_on(changes.host, cpulist.parse(isolation["housekeeping_cpus"]))


def _disable(changes: Changes) -> None:
    """lift all confinement now, and boot untuned until the playbook runs again"""
    if store.booted_id(changes.host) != BASE:
        changes.write_file(store.DISABLED, b"")
        print("Kernel arguments and virtual NUMA nodes stay until the next boot.")
    try:
        lifecycle.boot_untuned(changes)
    finally:
        apply_areas(changes, NO_GENERATION, NAMES)


def _changing(action: Callable[[Changes], None]) -> Command:
    def command(host: Host, options: argparse.Namespace) -> int:
        if os.geteuid() != 0 or not host.is_booted:
            raise TuningError(f"{options.command} needs root, on a booted node")
        changes = Changes(host)
        with store.exclusive(changes):
            action(changes)
        print(f"{len(changes.log)} changes")
        return EXIT_PASS

    command.__doc__ = action.__doc__
    return command


def _tune_device(host: Host, options: argparse.Namespace) -> int:
    """for node-tuning-device@.service: give a new disk or network card its settings"""
    return _changing(lambda changes: tune_new_device(changes, options.device.partition("-")[0]))(host, options)


def _grub_entries(host: Host, options: argparse.Namespace) -> int:
    """for grub-mkconfig: read the menu that 10_linux prints, and print the generations' entries"""
    linux_menu = None if options.bls else sys.stdin.buffer.read().decode(grub2.ENCODING).split("\n")
    _name_unreadable_files(host)
    lines = mkconfig.entry_lines(host, os.environ.get("GRUB_DEFAULT") or "0", linux_menu)
    sys.stdout.buffer.write("".join(line + "\n" for line in lines).encode(grub2.ENCODING))
    return EXIT_PASS


def _refresh_menu(host: Host, options: argparse.Namespace) -> int:
    """copy the site's boot entries again, as after grubby or a new kernel"""
    # Without the lock: the kernel role holds it while a package's scripts run this.
    menu.refresh(Changes(host), find_loader(host), options.without)
    return EXIT_PASS


def _guard_trial(host: Host, options: argparse.Namespace) -> int:
    """for node-tuning-trial.service: feed the watchdog, and reboot a trial boot that has not ended by its deadline"""
    if not host.is_booted or trial.GUARD_ARGUMENT not in kernel.running_arguments(host):
        raise TuningError("this is not a trial boot, so there is nothing to guard")
    # The watchdog has to be stopped on the way out.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(EXIT_PASS))
    trial_guard.guard(host, options.deadline)
    return EXIT_PASS


_COMMANDS: Dict[str, Command] = {
    "verify": _verify,
    "why": _why,
    "apply": _changing(_apply),
    "boot": _changing(_boot),
    "resume": _changing(_resume),
    "disable": _changing(_disable),
    "tune-device": _tune_device,
    "grub-entries": _grub_entries,
    "refresh-menu": _refresh_menu,
    "guard-trial": _guard_trial,
}


def _add_options(parsers: Dict[str, argparse.ArgumentParser]) -> None:
    for name in ("verify", "why"):
        parsers[name].add_argument("--json", action="store_true", help="print JSON in place of the sentences")
    parsers["why"].add_argument("--seconds", type=int, default=DEFAULT_SECONDS, help="how long to trace (%(default)s)")
    parsers["why"].add_argument("--cpus", default="", help="a list such as 2-7; by default, the job CPUs")
    parsers["why"].add_argument("--watch", action="store_true", help="never start the probe, even if no job is found")
    parsers["verify"].add_argument("--prometheus", metavar="FILE", help="also write metrics for a textfile collector")
    parsers["tune-device"].add_argument("device", help="a disk's MAJOR:MINOR, or a network card's index")
    parsers["grub-entries"].add_argument("--bls", action="store_true", help="read the BLS entries, not standard input")
    parsers["refresh-menu"].add_argument("--without", metavar="RELEASE", help="a kernel that is being removed")
    parsers["guard-trial"].add_argument("--deadline", type=int, required=True, help="seconds from the kernel's start")


def main(argv: Optional[Sequence[str]] = None, host: Optional[Host] = None) -> int:
    return dispatch(_COMMANDS, _add_options, argv, host)

"""What brings a hung trial boot back: panics on lockups, the hardware watchdog, and a deadline.

Only the trial's own kernel arguments start the guard's unit, so no other boot has any of this.
"""

# A program prints; ansible-test takes all of module_utils for module code.
# pylint: disable=ansible-bad-function

import time
from typing import List, Optional

from ..drivers import watchdog
from ..drivers.schedulers import services
from ..host import systemd
from ..host.tree import Host
from ..settings.plain import site_value
from ..settings.table import GENERAL
from ..state import store, trial
from ..state.changes import Changes
from ..state.generation import NO_GENERATION, Generation, kernel_arguments
from ..values import cmdline

# The playbook makes this file as soon as it can log in.
_REACHED = "/run/node-tuning-trial/reached"
_UNIT = """# Managed by hpc.node_tuning, and removed when the trial boot is over.
[Unit]
Description=Watchdog and deadline of a trial boot
DefaultDependencies=no
IgnoreOnIsolate=yes
Before=shutdown.target
Conflicts=shutdown.target
ConditionPathExists=!/proc/vmcore

[Service]
ExecStart={program} guard-trial --deadline {deadline_s}
RuntimeDirectory=node-tuning-trial
OOMScoreAdjust=-1000
"""


def _is_in_policy(generation: Generation, path: str) -> bool:
    return site_value(generation["sections"].get(GENERAL, {}), path) is not None


def arguments(host: Host, generation: Generation, site_arguments: List[str]) -> List[str]:
    """What the site or the policy says about lockups stands."""
    taken = set(map(cmdline.key_of, [*site_arguments, *kernel_arguments(generation["sections"])]))
    panics = [
        argument
        for argument, path in trial.LOCKUP_PANICS.items()
        if host.read(path) == "0" and cmdline.key_of(argument) not in taken and not _is_in_policy(generation, path)
    ]
    return [*panics, trial.GUARD_ARGUMENT]


def install(changes: Changes, deadline_s: int) -> None:
    changes.write_file(trial.GUARD_FILE, _UNIT.format(program=store.PROGRAM, deadline_s=deadline_s).encode())


def _stop_panicking(changes: Changes) -> None:
    host, record = changes.host, trial.last(changes.host)
    if not record or not trial.is_this_boot(host):
        return
    generation = store.generation_file(record["generation"]).peek(host) or NO_GENERATION
    for argument, path in trial.LOCKUP_PANICS.items():
        if argument in record.get("arguments", []) and host.read(path) == "1" and not _is_in_policy(generation, path):
            changes.write_knob(path, "1", "0")


def stand_down(changes: Changes) -> None:
    _stop_panicking(changes)
    changes.remove_file(trial.GUARD_FILE)


def dismiss(changes: Changes) -> None:
    if changes.host.exists(trial.GUARD_FILE):
        if systemd.is_active(changes.host, trial.GUARD_UNIT):
            changes.run(["systemctl", "stop", trial.GUARD_UNIT])
        stand_down(changes)


def _has_stalled(host: Host) -> bool:
    if host.exists(_REACHED) or services.has_any_jobs(host):
        return False
    return host.run(["systemctl", "is-system-running"]).text.strip() not in ("running", "degraded", "stopping")


def _reboot(host: Host) -> None:
    """Without waiting for the unit that has stalled, and without systemd if that does not answer."""
    if host.run(["systemctl", "--force", "reboot"]).status:
        host.run_checked(["systemctl", "--force", "--force", "reboot"])


def guard(host: Host, deadline_s: int) -> None:
    """Feed the watchdog until the kernel has been up for deadline_s, and then reboot unless the boot has ended."""
    fed: Optional[watchdog.Watchdog] = None
    is_stalled = False
    try:
        # Linux counts this clock from its start.
        while time.monotonic() < deadline_s:
            if fed:
                fed.feed()
            else:
                # Its driver may be loaded at any time.
                fed = watchdog.start(host)
                if fed:
                    print(f"The hardware watchdog /dev/{fed.name} guards this trial boot.", flush=True)
            time.sleep(watchdog.FEEDING_INTERVAL_S)
        is_stalled = _has_stalled(host)
    finally:
        # A stalled node keeps its watchdog, in case the reboot hangs too.
        if not is_stalled:
            if fed:
                fed.stop()
            stand_down(Changes(host))
    if is_stalled:
        print(f"The trial boot has not ended after {deadline_s} seconds, so the node reboots.", flush=True)
        _reboot(host)

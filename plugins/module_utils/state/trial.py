"""The record of a trial boot. It keeps a failed plan from being tried again and again; it never causes a reboot."""

from typing import Optional, Tuple

from ..common import Record
from ..host import kernel
from ..host.tree import Host
from . import history, store
from .changes import Changes
from .generation import NO_GENERATION, pinned_kernel
from .history import Trial

PANIC_DELAY_S = "10"
# With these, a panic reboots, and so does an initramfs (initramfs-tools or dracut) that would open a shell.
TRIAL_ARGUMENTS = (f"panic={PANIC_DELAY_S}", "rd.shell=0", "rd.emergency=reboot")
# A guarded trial gets these too. Each of the first two sets a sysctl, which outlives the trial unless it is put back.
LOCKUP_PANICS = {
    "softlockup_panic=1": "/proc/sys/kernel/softlockup_panic",
    "nmi_watchdog=panic": "/proc/sys/kernel/hardlockup_panic",
}
GUARD_UNIT = "node-tuning-trial.service"
# The guard removes this when it is stopped, as for an orderly reboot. It stays after a hang, a crash or the deadline.
GUARD_FILE = f"/etc/systemd/system/{GUARD_UNIT}"
GUARD_ARGUMENT = f"systemd.wants={GUARD_UNIT}"
GUARD_ARGUMENTS = (*LOCKUP_PANICS, GUARD_ARGUMENT)
# A trial is arming until the boot loader has surely been told, and has passed until it is the default.
ARMING, ARMED, BOOTED, PASSED, REJECTED = "arming", "armed", "booted", "passed", "rejected"


class _Verdict(Record, total=False):
    by_gate: bool
    # The boot loader never started it, so nothing is known against the plan.
    was_ignored: bool


class Failure(_Verdict):
    generation: str
    reason: str
    may_be_power_cut: bool


def last(host: Host) -> Optional[Trial]:
    return history.peek(host).get("trial")


def of_generation(host: Host, generation: str) -> Optional[Trial]:
    trial = last(host)
    return trial if trial and trial["generation"] == generation else None


def save(changes: Changes, trial: Optional[Trial]) -> None:
    history.save(changes, {**history.load(changes.host), "trial": trial})


def is_under_way(host: Host, generation: str) -> bool:
    trial = of_generation(host, generation)
    return trial is not None and trial["stage"] != REJECTED


def guard_arguments(host: Host, generation: str) -> Tuple[str, ...]:
    """For its menu entry, until the trial has a verdict."""
    trial = of_generation(host, generation)
    return tuple(trial.get("arguments", [])) if trial and trial["stage"] not in (PASSED, REJECTED) else ()


def has_had_its_boot(host: Host, trial: Trial) -> bool:
    return trial["stage"] in (ARMING, ARMED) and trial.get("boot_id") != kernel.boot_id(host)


def note_boot(changes: Changes) -> None:
    """Only the first boot after the arming is the trial's. If it came up, a later one of another is no failure."""
    host, trial = changes.host, last(changes.host)
    if trial and has_had_its_boot(host, trial) and "next_boot_id" not in trial:
        stage = BOOTED if trial["generation"] == store.booted_id(host) else trial["stage"]
        save(changes, {**trial, "stage": stage, "next_boot_id": kernel.boot_id(host)})


def is_this_boot(host: Host) -> bool:
    trial = of_generation(host, store.booted_id(host))
    if trial and "next_boot_id" in trial:
        return trial["next_boot_id"] == kernel.boot_id(host)
    return trial is not None and has_had_its_boot(host, trial)


def _has_crashed(host: Host, trial: Trial) -> bool:
    """It got as far as our first unit, and did not end in good order."""
    return trial["stage"] == BOOTED and trial["generation"] != store.booted_id(host) and host.exists(GUARD_FILE)


def no_shows(host: Host, generation: str) -> int:
    """How often in a row the node was found in another generation after this one's trial boot."""
    trial = of_generation(host, generation)
    if trial and _has_crashed(host, trial):
        return trial.get("no_shows", 0) + 1
    if not trial or trial["stage"] in (BOOTED, PASSED):
        return 0
    if trial["stage"] == REJECTED:
        return trial.get("no_shows", 0) + 1 if trial.get("is_no_show") else 0
    return trial.get("no_shows", 0) + (trial["stage"] == ARMED and has_had_its_boot(host, trial))


def missed(host: Host) -> Optional[str]:
    """The generation that was armed, if the node has since come up in another."""
    trial = last(host)
    if trial and trial["stage"] == ARMED and has_had_its_boot(host, trial):
        return None if trial["generation"] == store.booted_id(host) else trial["generation"]
    return None


def failure(host: Host, armed: Optional[str], why_ignored: Optional[str] = None) -> Optional[Failure]:
    """The generation whose last trial failed, and why. A power cut looks just like a panic, but seldom twice."""
    trial = last(host)
    if not trial:
        return None
    generation, booted = trial["generation"], store.booted_id(host)
    failed: Failure = {"generation": generation, "reason": "", "may_be_power_cut": no_shows(host, generation) == 1}
    if trial["stage"] == REJECTED:
        failed.update({"reason": trial.get("reason", ""), "by_gate": trial.get("by_gate", False)})
        return {**failed, "was_ignored": True, "may_be_power_cut": False} if trial.get("was_ignored") else failed
    if why_ignored:
        reason = f"the boot loader never started it ({why_ignored}), and the node came up in generation {booted}"
        return {**failed, "reason": reason, "was_ignored": True, "may_be_power_cut": False}
    if _has_crashed(host, trial):
        return {**failed, "reason": f"its boot hung or crashed, and the node returned to generation {booted}"}
    if missed(host) and armed is None:
        pinned = pinned_kernel((store.generation_file(generation).peek(host) or NO_GENERATION)["sections"])
        subject = f"its boot with kernel {pinned}" if pinned else "it"
        return {**failed, "reason": f"{subject} did not come up, and the node returned to generation {booted}"}
    return None

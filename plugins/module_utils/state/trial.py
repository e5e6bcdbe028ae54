"""The record of a trial boot. It keeps a failed plan from being tried again and again; it never causes a reboot."""

from typing import Optional

from ..common import Json
from ..host import kernel
from ..host.tree import Host
from . import store
from .changes import Changes
from .generation import pinned_kernel

PANIC_DELAY_S = "10"
# With these, a panic reboots, and so does an initramfs (initramfs-tools or dracut) that would open a shell.
TRIAL_ARGUMENTS = (f"panic={PANIC_DELAY_S}", "rd.shell=0", "rd.emergency=reboot")
PATH = f"{store.STATE}/trial.json"
ARMED, BOOTED, REJECTED = "armed", "booted", "rejected"


def load(host: Host) -> Optional[Json]:
    return store.load(host, PATH, "generation", "stage")


def record(changes: Changes, generation: str, stage: str, **details: object) -> None:
    earlier = load(changes.host) or {}
    kept = earlier if earlier.get("generation") == generation and stage != ARMED else {}
    changes.write_file(PATH, store.encode({**kept, "generation": generation, "stage": stage, **details}))


def has_had_its_boot(host: Host, trial: Json) -> bool:
    return bool(trial["stage"] == ARMED and trial["boot_id"] != kernel.boot_id(host))


def no_shows(host: Host, generation: str) -> int:
    """How often in a row the node was found in another generation after this one's trial boot."""
    trial = load(host)
    if not trial or trial["generation"] != generation:
        return 0
    is_no_show = trial.get("is_no_show") if trial["stage"] == REJECTED else has_had_its_boot(host, trial)
    return int(trial.get("no_shows", 0)) + 1 if is_no_show else 0


def failure(host: Host, armed: Optional[str]) -> Optional[Json]:
    """The generation whose last trial failed, and why. A power cut looks just like a panic, but seldom twice."""
    trial = load(host)
    if not trial:
        return None
    failed = {"generation": trial["generation"], "may_be_power_cut": no_shows(host, trial["generation"]) == 1}
    if trial["stage"] == REJECTED:
        return {**failed, "reason": trial["reason"], "by_gate": trial.get("by_gate", False)}
    if has_had_its_boot(host, trial) and armed is None and store.booted_id(host) != trial["generation"]:
        pinned = pinned_kernel((store.load_generation(host, trial["generation"]) or {}).get("sections", {}))
        subject = f"its boot with kernel {pinned}" if pinned else "it"
        reason = f"{subject} did not come up, and the node returned to generation {store.booted_id(host)}"
        return {**failed, "reason": reason}
    return None

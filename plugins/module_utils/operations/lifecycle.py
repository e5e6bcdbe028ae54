"""A generation's way to the default: staged, armed for one boot, and promoted once it has passed."""

import os
from typing import List, Optional

from ..common import TuningError
from ..drivers.boot import cpio, menu
from ..drivers.boot.loader import Loader
from ..drivers.boot.registry import find_loader
from ..drivers.diskless import is_diskless
from ..drivers.kernels import out_of_tree, readiness
from ..drivers.packages import locks
from ..drivers.schedulers import drain
from ..host import kernel, kernel_files
from ..host.tree import Host
from ..settings.plain import site_value
from ..settings.table import GENERAL
from ..state import history, known_good, originals, store, trial
from ..state.changes import Changes
from ..state.files import KNOWN_GOOD, KnownGood
from ..state.generation import (
    BASE,
    NO_GENERATION,
    Generation,
    acpi_tables,
    early_files,
    kernel_arguments,
    needs_numactl,
    pinned_kernel,
)
from ..values import cmdline
from . import trial_guard

_PANIC = "/proc/sys/kernel/panic"


def needs_loader(host: Host, generation_id: str) -> bool:
    """A node that has only ever had the base generation, and no kernel pin, can have any boot loader, or none."""
    has_entries = bool({generation_id, store.booted_id(host), *store.generation_ids(host)} - {BASE})
    return (has_entries or host.exists(KNOWN_GOOD.path)) and not is_diskless(host)


def default_id(host: Host) -> str:
    return find_loader(host).default() if needs_loader(host, BASE) else BASE


def _keep_only(changes: Changes, loader: Loader, kept: List[Generation], record: Optional[KnownGood]) -> None:
    """The menu changes first, so that no entry ever names a file that is gone."""
    menu.write(changes, loader, kept, record)
    KNOWN_GOOD.save(changes, record)
    for generation_id in sorted(set(store.generation_ids(changes.host)) - {each["id"] for each in kept}):
        changes.remove_file(menu.early_initrd_path(loader, generation_id))
        store.remove_generation(changes, generation_id)


def _call_off(changes: Changes, loader: Loader) -> None:
    """The record goes first, or the next boot would look like the return from a failed trial."""
    record = trial.last(changes.host)
    trial_guard.dismiss(changes)
    if loader.armed():
        if record and record["stage"] in (trial.ARMING, trial.ARMED):
            trial.save(changes, None)
        loader.arm(changes, None)


def stage(changes: Changes, generation: Generation) -> None:
    """Store a generation and put it in the menu. What the next boot starts does not change."""
    host, record = changes.host, None
    if is_diskless(host):
        return
    if needs_loader(host, generation["id"]) or pinned_kernel(generation["sections"]):
        record = _add_to_menu(changes, find_loader(host), generation)
    locks.follow(changes, generation["sections"], record)


def _add_to_menu(changes: Changes, loader: Loader, generation: Generation) -> Optional[KnownGood]:
    host, wanted, pinned = changes.host, generation["id"], pinned_kernel(generation["sections"])
    store.save_generation(changes, generation)
    files = early_files(generation["sections"])
    if files:
        changes.write_file(menu.early_initrd_path(loader, wanted), cpio.archive(files))
    if loader.armed() not in (None, wanted):
        _call_off(changes, loader)
    is_new_kernel = pinned and (loader.default() != wanted or pinned != kernel.running_release(host))
    record = known_good.holding(host, pinned) if pinned and is_new_kernel else known_good.settled(host, pinned)
    fallbacks = (store.load_generation(host, each) for each in {store.booted_id(host), loader.default()} - {wanted})
    _keep_only(changes, loader, [generation, *filter(None, fallbacks)], record)
    return record


def hold_running_kernel(changes: Changes, pinned: str) -> None:
    """Keep every boot on the known-good kernel, whatever is installed next."""
    loader, record = find_loader(changes.host), known_good.holding(changes.host, pinned)
    generations = menu.stored_generations(changes.host, loader)
    KNOWN_GOOD.save(changes, record)
    menu.write(changes, loader, generations, record)


def require_idle(host: Host) -> None:
    if not host.is_booted:
        raise TuningError("a container or a chroot cannot be rebooted; set node_tuning_reboot=false")
    # Again, because a job may have started since the plan.
    reasons = drain.busy_now(host)
    if reasons:
        raise TuningError(" ".join(reasons))


def arm(changes: Changes, generation_id: str, deadline_s: Optional[int] = None) -> None:
    """With a deadline, the trial is guarded against a hang. The site's own entry takes no arguments for that."""
    host = changes.host
    require_idle(host)
    if generation_id != BASE and generation_id not in store.generation_ids(host):
        raise TuningError(f"generation {generation_id} is not staged")
    generation = store.load_generation(host, generation_id) or NO_GENERATION
    if needs_numactl(generation["sections"]) and not host.which("numactl"):
        raise TuningError("numactl is missing, so a trial boot could not be verified; install its package again")
    pinned = pinned_kernel(generation["sections"])
    if pinned and not kernel_files.image(host, pinned):
        raise TuningError(f"kernel {pinned} is not installed; run the kernel role before this one")
    faults = readiness.faults(host, pinned, generation["sections"]["kernel"]["required_modules"]) if pinned else []
    if faults:
        raise TuningError(f"kernel {pinned} will not be booted: {'; '.join(faults)}")
    out_of_tree.require_usable(host, generation)
    loader = find_loader(host)
    record = history.Trial(
        generation=generation_id,
        stage=trial.ARMING,
        boot_id=kernel.boot_id(host),
        panic=_site_panic_delay(host),
        no_shows=trial.no_shows(host, generation_id),
    )
    trial_guard.dismiss(changes)
    deadline_s = None if generation_id == BASE else deadline_s
    if deadline_s:
        record["arguments"] = trial_guard.arguments(host, generation, loader.site_entry()["site_args"])
    trial.save(changes, record)
    # After the record, or the file would say that an earlier trial has crashed.
    if deadline_s:
        trial_guard.install(changes, deadline_s)
    menu.refresh(changes, loader)
    loader.arm(changes, generation_id)
    os.sync()
    trial.save(changes, {**record, "stage": trial.ARMED})


def _site_panic_delay(host: Host) -> Optional[str]:
    """During a trial the kernel's value is ours, and the site's is in the record."""
    earlier = trial.last(host)
    if earlier and (earlier["generation"] == store.booted_id(host) or earlier.get("boot_id") == kernel.boot_id(host)):
        return earlier.get("panic")
    return host.read(_PANIC)


def awaits_promotion(host: Host, generation_id: str) -> bool:
    if store.running_id(host) != generation_id:
        return False
    return trial.of_generation(host, generation_id) is not None or default_id(host) != generation_id


def drop_other_generations(changes: Changes) -> Generation:
    """Returns the one that runs, whose kernel has thereby passed."""
    host = changes.host
    generation = store.running_generation(host) or Generation(id=store.booted_id(host), sections={})
    record = known_good.settled(host, pinned_kernel(generation["sections"]))
    _keep_only(changes, find_loader(host), [generation], record)
    return generation


def fall_back(changes: Changes, generation: Generation) -> None:
    """Make a generation that has passed before the default again, with no trial."""
    stage(changes, generation)
    _make_default(changes, generation["id"])


def has_a_candidate(host: Host) -> bool:
    """Whether it may run what a search gave it. No reboot takes a candidate's BIOS settings off."""
    loan = history.overview(host).get("loan")
    if not loan:
        return False
    if loan["bios"]:
        return True
    return store.running_id(host) != default_id(host) or "is_for_this_boot" in (store.running_generation(host) or {})


def leave_trial(changes: Changes) -> None:
    """Just before a reboot that is to start the default generation."""
    require_idle(changes.host)
    _make_default(changes, default_id(changes.host))


def _make_default(changes: Changes, generation_id: str) -> None:
    if needs_loader(changes.host, generation_id):
        loader = find_loader(changes.host)
        loader.set_default(changes, generation_id)
        _call_off(changes, loader)
        os.sync()


def promote(changes: Changes, generation_id: str) -> None:
    """Make the running generation the default, and drop the others. The untuned entry is the site's, and stays."""
    host, recorded = changes.host, history.load(changes.host)
    if store.running_id(host) != generation_id:
        raise TuningError(f"generation {generation_id} is not running, so it cannot become the default")
    earlier = recorded.get("trial")
    panic = earlier.get("panic") if earlier else None
    trial_guard.dismiss(changes)
    if earlier or recorded.get("gate"):
        # The verdict comes first. From here on, a rerun finishes the promotion and the gate cannot take it back.
        passed = history.Trial(
            generation=generation_id, stage=trial.PASSED, panic=panic, next_boot_id=kernel.boot_id(host)
        )
        history.save(changes, {**recorded, "trial": passed, "gate": None})
    _make_default(changes, generation_id)
    sections = drop_other_generations(changes)["sections"]
    site_delay = cmdline.value_of(kernel_arguments(sections), "panic") or panic
    is_set_by_policy = site_value(sections.get(GENERAL, {}), _PANIC) is not None
    if site_delay and not is_set_by_policy and site_delay != trial.PANIC_DELAY_S == host.read(_PANIC):
        changes.write_knob(_PANIC, trial.PANIC_DELAY_S, site_delay)
    trial.save(changes, None)


def reject(changes: Changes, generation_id: str, reason: str, by_gate: bool = False) -> None:
    host, loader = changes.host, find_loader(changes.host)
    earlier = trial.of_generation(host, generation_id) or history.Trial(generation=generation_id, stage="")
    verdict = history.Trial(
        generation=generation_id,
        stage=trial.REJECTED,
        reason=reason,
        by_gate=by_gate,
        is_no_show=store.booted_id(host) != generation_id,
    )
    if why_ignored(host):
        verdict["was_ignored"] = True
    trial.save(changes, {**earlier, **verdict})
    _call_off(changes, loader)
    if earlier.get("arguments"):
        menu.refresh(changes, loader)


def why_ignored(host: Host) -> Optional[str]:
    """Why it is certain that the boot loader never started the last trial."""
    generation_id = trial.missed(host)
    return find_loader(host).ignored_trial(generation_id) if generation_id else None


def keep_rescue_boot_untuned(changes: Changes) -> None:
    """The untuned entry also starts a policy that needs no boot arguments, but not one that is merely staged."""
    host = changes.host
    is_staged = store.booted_id(host) == BASE and BASE in store.generation_ids(host) and not trial.is_this_boot(host)
    # Once a playbook has applied it in this boot, it is what the node runs.
    if is_staged and not originals.of_all_areas(host) and default_id(host) != BASE:
        store.remove_generation(changes, BASE)


def withdraw_tables(changes: Changes, generation: Generation) -> None:
    """Pinned microcode stays, and so does the file, without which systemd-boot would not start the entry."""
    path = f"/boot/{menu.early_initrd(generation['id'])}"
    # After a change of hardware it may be unclear how the node boots, and under GRUB that does not matter here.
    if not changes.host.exists(path):
        path = menu.early_initrd_path(find_loader(changes.host), generation["id"])
    tables = acpi_tables(generation["sections"])
    rest = {name: data for name, data in early_files(generation["sections"]).items() if name not in tables}
    changes.write_file(path, cpio.archive(rest))


def boot_untuned(changes: Changes) -> None:
    host = changes.host
    _make_default(changes, BASE)
    store.remove_generation(changes, BASE)
    if host.exists(KNOWN_GOOD.path):
        menu.refresh(changes, find_loader(host))

"""A generation's way to the default: staged, armed for one boot, and promoted once it has passed."""

import os
from typing import List, Optional

from ..common import Json, TuningError
from ..drivers.boot import cpio, menu
from ..drivers.boot.loader import Loader
from ..drivers.boot.registry import find_loader
from ..drivers.diskless import is_diskless
from ..drivers.kernels import out_of_tree, readiness
from ..drivers.packages import locks
from ..drivers.schedulers import drain
from ..host import kernel, kernel_files
from ..host.tree import Host
from ..state import known_good, store, trial
from ..state.changes import Changes
from ..state.generation import acpi_tables, early_files, kernel_arguments, needs_numactl, pinned_kernel
from ..state.store import BASE
from ..values import cmdline

_PANIC = "/proc/sys/kernel/panic"


def needs_loader(host: Host, generation_id: str) -> bool:
    """A node that has only ever had the base generation, and no kernel pin, can have any boot loader, or none."""
    has_entries = bool({generation_id, store.booted_id(host), *store.generation_ids(host)} - {BASE})
    return (has_entries or host.exists(known_good.PATH)) and not is_diskless(host)


def _keep_only(changes: Changes, loader: Loader, kept: List[Json], record: Optional[Json]) -> None:
    """The menu changes first, so that no entry ever names a file that is gone."""
    menu.write(changes, loader, kept, record)
    known_good.save(changes, record)
    for generation_id in sorted(set(store.generation_ids(changes.host)) - {each["id"] for each in kept}):
        changes.remove_file(f"/boot/{menu.early_initrd(generation_id)}")
        changes.remove_file(store.generation_path(generation_id))


def _call_off(changes: Changes, loader: Loader) -> None:
    """Without its record, or the next boot would look like the return from a failed trial."""
    loader.arm(changes, None)
    record = trial.load(changes.host)
    if record and record["stage"] == trial.ARMED:
        changes.remove_file(trial.PATH)


def stage(changes: Changes, generation: Json) -> None:
    """Store a generation and put it in the menu. What the next boot starts does not change."""
    host, record = changes.host, None
    if is_diskless(host):
        return
    if needs_loader(host, generation["id"]) or pinned_kernel(generation["sections"]):
        record = _add_to_menu(changes, find_loader(host), generation)
    locks.follow(changes, generation["sections"], record)


def _add_to_menu(changes: Changes, loader: Loader, generation: Json) -> Optional[Json]:
    host, wanted, pinned = changes.host, generation["id"], pinned_kernel(generation["sections"])
    store.save_generation(changes, generation)
    files = early_files(generation["sections"])
    if files:
        changes.write_file(f"/boot/{menu.early_initrd(wanted)}", cpio.archive(files))
    if loader.armed() not in (None, wanted):
        _call_off(changes, loader)
    is_new_kernel = pinned and (loader.default() != wanted or pinned != kernel.running_release(host))
    record = known_good.holding(host, pinned) if pinned and is_new_kernel else known_good.settled(host, pinned)
    ways_back = {store.booted_id(host), loader.default()} - {wanted}
    others = [other for other in menu.stored_generations(host) if other["id"] in ways_back]
    _keep_only(changes, loader, [generation, *others], record)
    return record


def hold_running_kernel(changes: Changes, pinned: str) -> None:
    """Keep every boot on the known-good kernel, whatever is installed next."""
    record = known_good.holding(changes.host, pinned)
    known_good.save(changes, record)
    menu.write(changes, find_loader(changes.host), menu.stored_generations(changes.host), record)


def require_idle(host: Host) -> None:
    if not host.is_booted:
        raise TuningError("a container or a chroot cannot be rebooted; set node_tuning_reboot=false")
    # Again, because a job may have started since the plan.
    reasons = drain.busy_now(host)
    if reasons:
        raise TuningError(" ".join(reasons))


def arm(changes: Changes, generation_id: str) -> None:
    host = changes.host
    require_idle(host)
    if generation_id != BASE and generation_id not in store.generation_ids(host):
        raise TuningError(f"generation {generation_id} is not staged")
    generation = store.load_generation(host, generation_id) or {"sections": {}}
    if needs_numactl(generation["sections"]) and not host.which("numactl"):
        raise TuningError("numactl is missing, so a trial boot could not be verified; install its package again")
    pinned = pinned_kernel(generation["sections"])
    if pinned and not kernel_files.image(host, pinned):
        raise TuningError(f"kernel {pinned} is not installed; run the kernel role before this one")
    faults = readiness.faults(host, pinned, generation["sections"]["kernel"]["required_modules"]) if pinned else []
    if faults:
        raise TuningError(f"kernel {pinned} will not be booted: {'; '.join(faults)}")
    out_of_tree.require_usable(host, generation)
    details = {"boot_id": kernel.boot_id(host), "panic": _site_panic_delay(host)}
    trial.record(changes, generation_id, trial.ARMED, no_shows=trial.no_shows(host, generation_id), **details)
    find_loader(host).arm(changes, generation_id)
    os.sync()


def _site_panic_delay(host: Host) -> Optional[str]:
    """During a trial the kernel's value is ours, and the site's is in the record."""
    earlier = trial.load(host) or {}
    is_on_trial = earlier.get("generation") == store.booted_id(host)
    return earlier.get("panic") if is_on_trial else host.read(_PANIC)


def awaits_promotion(host: Host, generation_id: str) -> bool:
    if store.running_id(host) != generation_id:
        return False
    if (trial.load(host) or {}).get("generation") == generation_id:
        return True
    return needs_loader(host, generation_id) and find_loader(host).default() != generation_id


def drop_other_generations(changes: Changes) -> Json:
    """Returns the one that runs, whose kernel has thereby passed."""
    host = changes.host
    generation = store.running_generation(host) or {"id": store.booted_id(host), "sections": {}}
    record = known_good.settled(host, pinned_kernel(generation["sections"]))
    _keep_only(changes, find_loader(host), [generation], record)
    return generation


def fall_back(changes: Changes, generation: Json) -> None:
    """Make a generation that has passed before the default again, with no trial."""
    stage(changes, generation)
    _make_default(changes, generation["id"])


def _make_default(changes: Changes, generation_id: str) -> None:
    if needs_loader(changes.host, generation_id):
        loader = find_loader(changes.host)
        loader.set_default(changes, generation_id)
        if loader.armed():
            _call_off(changes, loader)
        os.sync()


def promote(changes: Changes, generation_id: str) -> None:
    """Make the running generation the default, and drop the others. The untuned entry is the site's, and stays."""
    host = changes.host
    if store.running_id(host) != generation_id:
        raise TuningError(f"generation {generation_id} is not running, so it cannot become the default")
    loader = find_loader(host)
    loader.set_default(changes, generation_id)
    if loader.armed():
        loader.arm(changes, None)
    os.sync()
    sections = drop_other_generations(changes)["sections"]
    site_delay = cmdline.value_of(kernel_arguments(sections), "panic") or (trial.load(host) or {}).get("panic")
    if site_delay and site_delay != trial.PANIC_DELAY_S and host.read(_PANIC) == trial.PANIC_DELAY_S:
        changes.write_knob(_PANIC, trial.PANIC_DELAY_S, site_delay)
    changes.remove_file(store.GATE)
    changes.remove_file(trial.PATH)


def reject(changes: Changes, generation_id: str, reason: str, by_gate: bool = False) -> None:
    loader = find_loader(changes.host)
    if loader.armed():
        loader.arm(changes, None)
    is_no_show = store.booted_id(changes.host) != generation_id
    trial.record(changes, generation_id, trial.REJECTED, reason=reason, by_gate=by_gate, is_no_show=is_no_show)


def note_boot(changes: Changes) -> None:
    """The trial came up, so a later boot of the old generation does not mean that it failed."""
    host, record = changes.host, trial.load(changes.host)
    if record and trial.has_had_its_boot(host, record) and record["generation"] == store.booted_id(host):
        trial.record(changes, record["generation"], trial.BOOTED)


def withdraw_tables(changes: Changes, generation: Json) -> None:
    """Pinned microcode stays."""
    path, tables = f"/boot/{menu.early_initrd(generation['id'])}", acpi_tables(generation["sections"])
    rest = {name: data for name, data in early_files(generation["sections"]).items() if name not in tables}
    if rest:
        changes.write_file(path, cpio.archive(rest))
    else:
        changes.remove_file(path)


def boot_untuned(changes: Changes) -> None:
    host = changes.host
    _make_default(changes, BASE)
    changes.remove_file(store.generation_path(BASE))
    if host.exists(known_good.PATH):
        menu.refresh(changes, find_loader(host))

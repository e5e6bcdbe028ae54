"""Make the running kernel match a generation. The modules and the boot service both come through here."""

import contextlib
from typing import Dict, Iterable, Iterator, List, Sequence, Set

from ..areas.devices import Devices
from ..areas.presets import Presets
from ..areas.registry import AREAS, require_areas
from ..common import PRESETS, TuningError
from ..drivers import device_settings
from ..drivers.systemd import units
from ..host import hardware
from ..settings.claims import Claims
from ..settings.plain import wanted_by
from ..settings.table import DEVICES
from ..state import presets, store
from ..state.changes import Changes
from ..state.documents import Unreadable
from ..state.generation import NO_GENERATION, Generation
from ..state.live import LiveNode


def hardware_changes(live: LiveNode) -> List[str]:
    """Why the generation's CPU lists and sizes no longer fit this machine."""
    if "physical" not in live.generation:
        return []
    return hardware.resource_changes(live.generation["physical"]["fingerprint"], hardware.read_fingerprint(live.host))


def apply_areas(changes: Changes, generation: Generation, names: Sequence[str]) -> None:
    """Apply the named areas; one without a section is undone. A fault in one does not stop the others."""
    with contextlib.ExitStack() as held:
        if not changes.dry_run and (Presets.name in generation["sections"] or changes.host.exists(PRESETS)):
            # Or a prolog's values could be taken for originals.
            held.enter_context(presets.exclusive(changes.host))
        _apply_areas(changes, generation, names)


def _apply_areas(changes: Changes, generation: Generation, names: Sequence[str]) -> None:
    live = LiveNode(changes.host, generation)
    is_other_hardware = bool(hardware_changes(live))
    faults: Dict[str, Exception] = {}

    @contextlib.contextmanager
    def on_its_own(name: str) -> Iterator[None]:
        try:
            yield
        except (TuningError, OSError) as error:
            faults[name] = error

    work = []
    for area in (area for area in AREAS if area.name in names):
        section = None if is_other_hardware and area.follows_hardware else generation["sections"].get(area.name)
        with on_its_own(area.name):
            claims = Claims(changes, area.name)
            claims.set_files(area.files(section, live) if section else {})
            work.append((area, section, claims))
    if any(units.needs_reload(changes.host, path) for _area, _section, claims in work for path in claims.changed_files):
        changes.run(["systemctl", "daemon-reload"])
    unsettled: Set[str] = set()
    # Undoing comes last and runs backwards, so that TuneD restarts only after our settings have gone.
    for area, section, claims in [step for step in work if step[1]] + [step for step in work[::-1] if not step[1]]:
        logged = len(changes.log)
        with on_its_own(area.name):
            if section:
                area.apply(section, live, claims)
            else:
                area.undo(live, claims)
            claims.finish()
        unsettled.update(area.unsettles if len(changes.log) > logged else ())
    # Only now, since an area's record of originals must not be open twice.
    with on_its_own("afterwards"):
        _settle_again(changes, generation, unsettled - set(faults))
    if faults:
        kind = Unreadable if all(isinstance(fault, Unreadable) for fault in faults.values()) else TuningError
        raise kind("; ".join(f"{name}: {fault}" for name, fault in faults.items()))


def _settle_again(changes: Changes, generation: Generation, unsettled: Iterable[str]) -> None:
    names = [name for name in unsettled if name in generation["sections"]]
    if names and not changes.dry_run:
        _apply_areas(changes, generation, names)


def tune_new_device(changes: Changes, number: str) -> None:
    """That device alone, since jobs are running, and a write to another card could take its link down."""
    generation = store.running_generation(changes.host)
    if not generation or DEVICES not in generation["sections"]:
        return
    wanted = wanted_by(DEVICES, generation["sections"][DEVICES])
    device_settings.set_new_disk(wanted, Claims(changes, DEVICES), number)
    logged = len(changes.log)
    device_settings.set_cards(wanted, changes, number)
    if len(changes.log) > logged:
        _settle_again(changes, generation, Devices.unsettles)


def update_areas(changes: Changes, planned: Generation, names: Sequence[str]) -> None:
    """Put some areas of a plan into the running generation, and into effect.

    A plan for another generation changes nothing here: the running one stays whole, as the way back.
    """
    host = changes.host
    require_areas(names)
    if store.running_id(host) != planned["id"]:
        return
    stored = store.load_generation(host, planned["id"])
    sections = {name: section for name, section in (stored or NO_GENERATION)["sections"].items() if name not in names}
    sections.update((name, section) for name, section in planned["sections"].items() if name in names)
    generation: Generation = {**planned, "sections": sections}
    if stored or sections:
        store.save_generation(changes, generation)
    if host.is_booted:
        apply_areas(changes, generation, names)

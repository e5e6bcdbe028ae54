"""The pinned microcode revision. It is an assertion first; an early initrd is added only where one is needed."""

from typing import Dict, Iterator, List, Optional, Set, cast

from ..common import PREFIX, Json
from ..drivers.firmware import microcode_files
from ..drivers.firmware.microcode import LATE_LOADER, PinnedMicrocode, pin_for
from ..host import hardware
from ..planning.context import Context
from ..planning.facts import for_pin
from ..settings import checks
from ..state.live import LiveNode
from ..values import cpulist, signatures
from ..values.pins import MicrocodePin, Revision
from .area import Area

_NO_LOADER = "dis_ucode_ldr"
_ROLLBACK = "The kernel loads nothing older than the BIOS's revision, so only a BIOS rollback can meet"


def _meets(revision: int, pin: Revision) -> bool:
    return revision >= pin["revision"] if pin["is_minimum"] else revision == pin["revision"]


def _wanted(pin: Revision) -> str:
    return f"{pin['revision']:#x}" + (" or later" if pin["is_minimum"] else "")


class Microcode(Area):
    name = "microcode"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[Json]:
        cpu = context.facts["cpu"]
        pin = pin_for(context.values["microcode"], cpu)
        if not pin:
            if context.values["microcode"]:
                context.warnings.append(
                    f"{PREFIX}microcode has no pin for this CPU, {signatures.of(cpu) or 'not x86'}."
                )
            return None
        state = for_pin(context.facts["pins"]["microcode"])
        if state["held_back"]:
            context.warnings.append(f"{PREFIX}microcode holds back an update: {', '.join(state['held_back'])}.")
        section = {"revision": pin["revision"], "is_minimum": pin["is_minimum"], **self._loading(context, pin, state)}
        context.claim_arguments([_NO_LOADER] if "early_files" in section else [], [], "microcode")
        return section if pin["is_minimum"] else {**section, "locked_vendor": cpu["vendor"]}

    @staticmethod
    def _loading(context: Context, pin: MicrocodePin, state: PinnedMicrocode) -> Json:
        """What the boot must do for the pin, if anything."""
        running, bios = [int(revision, 16) for revision in context.facts["cpu"]["microcode"]], state["bios_revision"]
        holds, update = bool(running) and all(_meets(revision, pin) for revision in running), state["update"]
        booted = context.booted_sections.get("microcode", {})
        if not pin["is_minimum"] and bios is not None and pin["revision"] < bios:
            context.blockers.append(f"The BIOS has microcode {bios:#x}. {_ROLLBACK} the pin of {_wanted(pin)}.")
            return {}
        if holds and booted.get("loads", -1) >= (update["revision"] if update else 0) and _meets(booted["loads"], pin):
            return {key: booted[key] for key in ("loads", "early_files", "kernel_args") if key in booted}
        # The next initramfs would load the newest that is installed.
        is_lasting = pin["is_minimum"] or (state["newest_installed"] or 0) <= pin["revision"]
        if holds and is_lasting and "loads" not in booted:
            return {}
        if bios is None and not pin["is_minimum"] and max(running, default=0) > pin["revision"]:
            context.warnings.append(f"The BIOS's microcode is not in the kernel's log. {_ROLLBACK} a pin below it.")
        if update:
            path = microcode_files.early_path(context.facts["cpu"]["vendor"] or "")
            # EL8 would load its package's newest again, late in each boot.
            arguments = [f"systemd.mask={LATE_LOADER}"] if state["has_late_loader"] and not pin["is_minimum"] else []
            return {"loads": update["revision"], "early_files": {path: update["data"]}, "kernel_args": arguments}
        if bios is not None and _meets(bios, pin):
            return {"loads": bios, "kernel_args": [_NO_LOADER]}
        offered = ", ".join(f"{revision:#x}" for revision in state["offered"]) or "none"
        (context.warnings if holds else context.blockers).append(
            f"No file has microcode {_wanted(pin)} for CPU {pin['signature']}; they have {offered}. "
            f"Name one that does under files in {PREFIX}microcode."
        )
        return {}

    def gains(self, section: Json) -> List[str]:
        loads = f", with {section['loads']:#x} from an early initrd" if "early_files" in section else ""
        return [f"microcode {_wanted(cast(Revision, section))}{loads}"]

    def verify(self, section: Json, live: LiveNode) -> Iterator[checks.Check]:
        pin = cast(Revision, section)
        cpus: Dict[int, Set[int]] = {}
        for cpu, revision in hardware.read_microcode(live.host).items():
            if revision is None:
                hint = "The kernel does not show it."
                yield checks.Check("microcode.revision", checks.UNKNOWN, _wanted(pin), f"none for CPU {cpu}", hint)
                return
            cpus.setdefault(int(revision, 16), set()).add(cpu)
        found = ", ".join(f"{revision:#x} on CPUs {cpulist.render(cpus[revision])}" for revision in sorted(cpus))
        is_newer = max(cpus) > section["revision"] and not section["is_minimum"]
        hint = (
            f"{_ROLLBACK} a pin below it."
            if is_newer
            else "See 'dmesg | grep microcode'. A virtual machine loads none."
        )
        yield checks.judged("microcode.revision", all(_meets(each, pin) for each in cpus), _wanted(pin), found, hint)

"""The pinned microcode revision. It is always checked, and an early initrd is added only where one is needed."""

from typing import Dict, Iterator, List, Optional, Set

from ..common import PREFIX
from ..drivers.firmware import microcode_files
from ..drivers.firmware.microcode import LATE_LOADER, PinnedMicrocode, is_made_up, pin_for
from ..host import hardware
from ..planning.context import Context
from ..planning.facts import for_pin
from ..settings.checks import Check, Rule
from ..state.live import LiveNode
from ..state.sections import MicrocodeLoading, MicrocodeSection
from ..values import cpulist, signatures
from ..values.pins import MicrocodePin, Revision
from .area import Area

_NO_LOADER = "dis_ucode_ldr"
_ROLLBACK = "The kernel loads nothing older than the BIOS's revision, so only a BIOS rollback can meet"
_REVISION = Rule(
    "microcode.revision",
    "Every CPU runs the pinned microcode",
    "A CPU runs other microcode than is pinned",
    "See 'dmesg | grep microcode'. A virtual machine loads none.",
    blocks=True,
)

_HIDDEN = "The hypervisor hides which microcode runs"
_HOSTS_CHOICE = "Only the host can load microcode, so pin it there."


def _meets(revision: int, pin: Revision) -> bool:
    return revision >= pin["revision"] if pin["is_minimum"] else revision == pin["revision"]


def _is_hidden(cpu: signatures.Cpu) -> bool:
    return any(is_made_up(int(revision, 16), cpu["family"]) for revision in cpu["microcode"])


def _wanted(pin: Revision) -> str:
    return f"{pin['revision']:#x}" + (" or later" if pin["is_minimum"] else "")


class Microcode(Area[MicrocodeSection]):
    name = "microcode"
    heading = "Microcode"
    blocks = True
    follows_hardware = False

    def plan(self, context: Context) -> Optional[MicrocodeSection]:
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
        section: MicrocodeSection = {
            "revision": pin["revision"],
            "is_minimum": pin["is_minimum"],
            **self._loading(context, pin, state),
        }
        context.own_arguments([_NO_LOADER] if "early_files" in section else [], [], "microcode")
        return section if pin["is_minimum"] else {**section, "locked_vendor": cpu["vendor"]}

    @staticmethod
    def _loading(context: Context, pin: MicrocodePin, state: PinnedMicrocode) -> MicrocodeLoading:
        """What the boot must do for the pin, if anything."""
        running, bios = [int(revision, 16) for revision in context.facts["cpu"]["microcode"]], state["bios_revision"]
        if _is_hidden(context.facts["cpu"]):
            context.warnings.append(f"{_HIDDEN}, so {PREFIX}microcode cannot be checked. {_HOSTS_CHOICE}")
            return {}
        holds, update = bool(running) and all(_meets(revision, pin) for revision in running), state["update"]
        booted = context.booted_sections.get("microcode", {})
        if not pin["is_minimum"] and bios is not None and pin["revision"] < bios:
            context.blockers.append(f"The BIOS has microcode {bios:#x}. {_ROLLBACK} the pin of {_wanted(pin)}.")
            return {}
        if holds and booted.get("loads", -1) >= (update["revision"] if update else 0) and _meets(booted["loads"], pin):
            kept: MicrocodeLoading = {"loads": booted["loads"], "kernel_args": booted["kernel_args"]}
            return {**kept, "early_files": booted["early_files"]} if "early_files" in booted else kept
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

    def gains(self, section: MicrocodeSection) -> List[str]:
        loads = f", with {section['loads']:#x} from an early initrd" if "early_files" in section else ""
        return [f"microcode {_wanted(section)}{loads}"]

    def verify(self, section: MicrocodeSection, live: LiveNode) -> Iterator[Check]:
        shown = hardware.read_cpu(live.host)
        if _is_hidden(shown):
            unknowable = _REVISION._replace(blocks=False, is_unknowable=True)
            yield unknowable.unknown(_HIDDEN, _wanted(section), ", ".join(shown["microcode"]), _HOSTS_CHOICE)
            return
        cpus: Dict[int, Set[int]] = {}
        for cpu, revision in hardware.read_microcode(live.host).items():
            if revision is None:
                why = "The kernel does not show which microcode runs"
                yield _REVISION.unknown(why, _wanted(section), f"none for CPU {cpu}", _REVISION.hint)
                return
            cpus.setdefault(int(revision, 16), set()).add(cpu)
        found = ", ".join(f"{revision:#x} on CPUs {cpulist.render(cpus[revision])}" for revision in sorted(cpus))
        is_newer = max(cpus) > section["revision"] and not section["is_minimum"]
        rule = _REVISION._replace(hint=f"{_ROLLBACK} a pin below it.") if is_newer else _REVISION
        yield rule.judged(all(_meets(each, section) for each in cpus), _wanted(section), found)

"""Give a source of noise its name, and say what removes it on this node."""

import re
import shlex
from typing import Dict, NamedTuple, Optional, Set

from ...common import JOBS_SLICE, PREFIX
from ...drivers.schedulers import services
from ...host import data_path, devices, interrupts
from ...host.pcie import PCI
from ...host.topology import CPU
from ...state.live import LiveNode
from ...values import cpulist
from .cpu_track import TICK
from .known_sources import APPLY, ISOLATE, TICK_KEEPERS, known
from .ledger import OTHERS, Source
from .owners import UNBOUND_WORKER, Owner, printable

_TLB_FLUSHES = re.compile("flush_tlb_func.*|tlb_remove_table_smp_sync")
_KEEP_MEMORY = "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=-1"
# systemd makes these up for each login or command.
_NUMBERED_UNITS = ((r"session-\w+\.scope", "a login"), (r"run-\w+(-\w+)?\.(scope|service)", "systemd-run"))
_STRANDED = (
    "If it restarts itself, it stays on this CPU. On an idle node with cgroup v2, "
    f"'chcpu -d N; chcpu -e N; {APPLY}' moves it off CPU N."
)


class Advice(NamedTuple):
    remedy: str
    command: str = ""


class Described(NamedTuple):
    name: str
    detail: str
    advice: Advice


def _who(owner: Owner) -> str:
    if owner.is_kernel:
        return "a kernel worker" if owner.name.startswith("kworker") else owner.name
    unit = next((words for pattern, words in _NUMBERED_UNITS if re.fullmatch(pattern, owner.unit)), owner.unit)
    is_own_service = owner.job.endswith(".service") and not services.is_a_schedulers(owner.job)
    unit = "a job" if owner.job and not is_own_service else re.sub(r"@.*\.", "@.", unit)
    return f"{owner.name} ({unit})" if unit else owner.name


def _is_process(owner: Optional[Owner]) -> bool:
    return bool(owner and not owner.is_kernel and owner.cgroup)


class Adviser:
    def __init__(self, live: LiveNode, watched: Set[int]) -> None:
        self._host, sections = live.host, live.generation["sections"]
        self._isolation = sections.get("cpu_isolation")
        self._is_confined = bool(sections.get("slices", {}).get("at_boot"))
        housekeeping = cpulist.parse(self._isolation["housekeeping_cpus"]) if self._isolation else live.online_cpus
        self._elsewhere = cpulist.render(housekeeping & live.online_cpus - watched)
        self._tickless = self._host.read_cpus(f"{CPU}/nohz_full")
        self._interrupts = {str(each.number): each for each in interrupts.read_interrupts(self._host)}
        self._devices = self._read_devices()

    def _read_devices(self) -> Dict[str, str]:
        """By interrupt. A line that devices share belongs to none."""
        found: Dict[str, str] = {}
        for address in self._host.names(PCI):
            line = self._host.read(f"{PCI}/{address}/irq") if self._host.exists(f"{PCI}/{address}/driver") else None
            for number in map(str, self._host.numbered(f"{PCI}/{address}/msi_irqs") or filter(None, [line])):
                found[number] = "" if number in found else address
        return found

    def describe(self, source: Source, cpu: int) -> Described:
        owner = source.owner
        if source.what == OTHERS:
            return Described(OTHERS, "There were too many to keep apart.", Advice("Trace fewer CPUs."))
        if source.kind == "interrupt" and source.detail.isdigit():
            return self._interrupt(source.what, source.detail)
        if source.what == TICK:
            return self._tick(source.detail, cpu)
        if source.kind == "thread" and owner:
            return Described(_who(owner), f"It is in the cgroup {owner.cgroup or '/'}.", self._for_process(owner))
        if source.kind == "kernel_thread" and owner:
            return self._kernel_thread(owner)
        if _TLB_FLUSHES.fullmatch(source.what):
            return self._shootdown(owner)
        return self._function(source)

    def _isolate(self, subject: str) -> Advice:
        if self._isolation:
            return Advice(f"CPU isolation keeps {subject} off the job CPUs. Restore it with '{APPLY}'.", APPLY)
        return Advice(f"{ISOLATE}, which keep {subject} off the job CPUs.")

    def _for_process(self, owner: Owner) -> Advice:
        unit, top = shlex.quote(owner.unit), [*owner.cgroup.split("/"), ""][1]
        if owner.job:
            remedy = "Another job has this CPU too. Have the scheduler give each job CPUs of its own"
            is_own_scope = owner.unit.endswith(".scope") and not services.is_a_schedulers(owner.cgroup)
            if top == JOBS_SLICE and is_own_scope and owner.job.endswith(owner.unit):
                return Advice(f"{remedy}. If this one was left behind, stop its unit.", f"systemctl stop {unit}")
            return Advice(f"{remedy}, as Slurm's ConstrainCores does.")
        if "slurmstepd" in owner.unit and owner.name == "acctg_prof":
            return Advice("slurmstepd's own timer wakes once a second for each step. No setting of Slurm's ends it.")
        if "slurmstepd" in owner.unit:
            return Advice("Slurm polls each job for its accounts. Raise JobAcctGatherFrequency in slurm.conf.")
        if top == JOBS_SLICE:
            return Advice(f"The scheduler's daemons share the jobs' CPUs. Set {PREFIX}confine_scheduler to true.")
        move = f"systemctl set-property --runtime {unit} AllowedCPUs={self._elsewhere}"
        # Some schedulers run their jobs in the daemon's own unit.
        move = move if owner.unit and self._elsewhere and not services.is_a_schedulers(owner.cgroup) else ""
        if top == data_path.SLICE:
            remedy = (
                f"It is exempt, since it works for the jobs. If it does not, take it out of {PREFIX}exempt_services"
            )
            return Advice(f"{remedy}, or give its unit AllowedCPUs=.", move)
        if self._is_confined:
            remedy = "Its unit is outside the confinement. Give it Slice=system.slice and no AllowedCPUs= of its own"
            return Advice(f"{remedy}, and see 'node-tuning verify'.", move)
        return Advice(f"{ISOLATE}, which keep the system's processes on CPUs of their own.", move)

    def _for_instigator(self, owner: Owner, verb: str) -> Advice:
        """It makes the kernel disturb this CPU from wherever it runs, so moving it is no help."""
        if owner.job:
            return Advice(f"The job's own {owner.name} {verb}, so only a change to that program stops it.")
        if owner.unit.endswith(".service") and not services.is_a_schedulers(owner.cgroup):
            # No command to paste, since only the administrator knows what depends on a service.
            stop = f"Only if neither the node nor any job needs it, run 'systemctl stop {shlex.quote(owner.unit)}'."
            return Advice(f"{owner.name} {verb}. Have it do so less often. {stop}")
        return Advice(f"{owner.name} {verb}. Have it do so less often, or only between jobs.")

    def _kernel_thread(self, owner: Owner) -> Described:
        entry, threaded = known(owner.name), re.fullmatch("irq/([0-9]+)-(.*)", owner.name)
        if threaded:
            return self._interrupt(threaded.group(2), threaded.group(1))
        if owner.name.startswith("kworker"):
            advice = Advice("It woke and found no work, or its work began before the trace. Trace again.")
            return Described("a kernel worker without an item", "", advice)
        if entry and entry.remedy:
            return Described(owner.name, entry.purpose, Advice(entry.remedy, entry.command))
        exempt = [*data_path.KERNEL_THREADS, *(self._isolation or {}).get("exempt_kernel_threads", [])]
        if data_path.matches([owner.name], exempt):
            remedy = (
                f"It works for the jobs, so it is exempt. See {PREFIX}exempt_kernel_threads, and its driver's options."
            )
            return Described(owner.name, "", Advice(remedy))
        return Described(owner.name, entry.purpose if entry else "", self._isolate("kernel threads"))

    def _interrupt(self, handler: str, number: str) -> Described:
        address, irq = self._devices.get(number), self._interrupts.get(number)
        names = devices.read_names(self._host, address).values() if address else ()
        device = " ".join([*[name for part in names for name in part][:1], address or ""])
        # A fabric card's handlers hold the address already.
        name = printable(f"{handler} ({device})" if address and address not in handler else handler)
        detail = f"It is interrupt {number}" + (f", allowed on CPUs {cpulist.render(irq.allowed)}." if irq else ".")
        if irq is None or not interrupts.is_movable(self._host, irq):
            remedy = "The kernel ties it to this CPU, so it fires for the input and output that start here."
            return Described(name, detail, Advice(f"{remedy} Read and write less during the computation."))
        move = f"echo {self._elsewhere} > {irq.knob}" if self._elsewhere else ""
        if data_path.matches(
            irq.handlers, [*data_path.INTERRUPTS, *(self._isolation or {}).get("exempt_interrupts", [])]
        ):
            remedy = f"It works for the jobs, so it is exempt; see {PREFIX}exempt_interrupts. Moving it may slow them."
            return Described(name, detail, Advice(remedy, move))
        advice = self._isolate("device interrupts")
        return Described(name, detail, advice._replace(command=advice.command or move))

    def _tick(self, keeper: str, cpu: int) -> Described:
        if cpu not in self._tickless:
            remedy = f"Set {PREFIX}nohz_full to true" if self._isolation else ISOLATE
            return Described(
                "the timer tick", "", Advice(f"{remedy}, and reboot. A CPU with one thread then has none.")
            )
        if keeper in TICK_KEEPERS:
            words, remedy = TICK_KEEPERS[keeper]
            return Described(f"the timer tick, kept running by {words}", "", Advice(remedy))
        remedy = "A tickless CPU still gets a tick for each kernel timer on it, and after each other thread's turn."
        return Described("a stray timer tick", "", Advice(f"{remedy} Follow the other remedies for this CPU."))

    def _shootdown(self, sender: Optional[Owner]) -> Described:
        name = f"TLB shootdowns from {_who(sender)}" if sender else "TLB shootdowns"
        detail = "Another CPU changed the memory map of the process that runs here."
        entry = known(sender.name) if sender and sender.is_kernel else None
        if entry and entry.remedy:
            return Described(name, f"{detail} {entry.purpose}", Advice(entry.remedy, entry.command))
        remedy = (
            f"One thread gives memory back while others compute. Start the program with {_KEEP_MEMORY} in its "
            f"environment, so that malloc keeps it. Also set {PREFIX}numa_balancing to false."
        )
        return Described(name, detail, Advice(remedy))

    def _for_unknown(self, kind: str, function: str, module: str) -> Advice:
        moving = f" {_STRANDED}" if kind == "timer" and self._isolation else ""
        if module:
            remedy = f"See the options of the module {module}, for {PREFIX}module_options."
            return Advice(remedy + moving, f"modinfo {module}")
        return Advice(f"No setting is known for it. Look up {function} in the kernel's source.{moving}")

    def _function(self, source: Source) -> Described:
        function, _space, module = source.what.rstrip("]").partition(" [")
        owner, entry = source.owner, known(function)
        link, verb = {"timer": ("for", "sleeps on this CPU"), "workqueue": ("for", "asks for this work")}.get(
            source.kind, ("from", "causes these calls")
        )
        name = f"{source.what} {link} {_who(owner)}" if owner and not owner.name.startswith("kworker") else source.what
        senders = known(owner.name) if owner and owner.is_kernel else None
        if source.detail == UNBOUND_WORKER:
            advice = self._isolate("unbound kernel work")
        elif entry and entry.is_isolated:
            advice = self._isolate("this")
        elif entry and entry.remedy:
            advice = Advice(entry.remedy, entry.command)
        elif senders and senders.remedy:
            advice = Advice(senders.remedy, senders.command)
        elif owner and _is_process(owner):
            is_here = source.kind == "timer" and not owner.job
            advice = self._for_process(owner) if is_here else self._for_instigator(owner, verb)
        else:
            advice = self._for_unknown(source.kind, function, module)
        return Described(name, entry.purpose if entry else "", advice)

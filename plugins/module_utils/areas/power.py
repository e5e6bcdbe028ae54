"""The frequency governor, the deepest idle state and SMT, where the machine has them."""

import posixpath
from typing import Iterator, List, Optional, Tuple

from ..common import PREFIX, Record
from ..host.topology import CPU
from ..planning.context import Context
from ..policy.scalars import KEEP
from ..settings.checks import Check, Rule
from ..settings.claims import Claims
from ..settings.files import after_the_job, read_below
from ..state.live import LiveNode
from .plain import AreaWithSettings


class PowerSection(Record, total=False):
    governor: str
    idle_latency_us: int
    smt: bool
    kernel_args: List[str]


def idle_states(live: LiveNode) -> Iterator[Tuple[str, int]]:
    """Each with its latency. State 0 stays, whatever that is: a CPU needs some way to idle."""
    for cpu in sorted(live.online_cpus):
        directory = f"{CPU}/cpu{cpu}/cpuidle"
        for state in live.host.numbered(directory, "state")[1:]:
            yield f"{directory}/state{state}", live.host.read_int(f"{directory}/state{state}/latency") or 0


def _deep_states(live: LiveNode, limit_us: int) -> List[str]:
    return [state for state, latency_us in idle_states(live) if latency_us > limit_us]


class Power(AreaWithSettings[PowerSection]):
    name = "power"
    heading = "Power and SMT"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[PowerSection]:
        section, limit = self._plan_smt(context), context.values["idle_latency_us"]
        if limit != KEEP and context.facts["power"]["has_idle"]:
            section["idle_latency_us"] = limit
        elif limit != KEEP and context.policy.is_explicit("idle_latency_us"):
            context.warnings.append(f"The node has no driver for {PREFIX}idle_latency_us, so it is left out.")
        return section

    @staticmethod
    def _plan_smt(context: Context) -> PowerSection:
        wanted, control = context.values["smt"], context.facts["power"]["smt_control"]
        has_siblings = any(len(core["cpus"]) > 1 for core in context.physical["topology"]["cores"])
        if wanted is True and not has_siblings:
            if control in ("off", "forceoff"):
                raise context.policy.refusal("smt", f"the site has switched SMT off; undo that, or write {KEEP}")
            context.warnings.append(f"The node has no SMT, or its BIOS has it off, so {PREFIX}smt is left out.")
        if wanted == KEEP or not has_siblings:
            return {}
        if wanted:
            context.own_arguments(["nosmt"], [], "smt")
            return {"smt": True}
        context.require_kernel_option("HOTPLUG_SMT", "smt", "switch SMT off in the BIOS")
        return {"smt": False, "kernel_args": ["nosmt"]}

    def gains(self, section: PowerSection) -> List[str]:
        gains = []
        if "idle_latency_us" in section:
            gains.append(f"no idle state that takes over {section['idle_latency_us']} us to leave")
        if "smt" in section:
            gains.append("SMT on" if section["smt"] else "SMT off: one thread on each core")
        return gains

    def apply(self, section: PowerSection, live: LiveNode, claims: Claims) -> None:
        super().apply(section, live, claims)
        if "idle_latency_us" in section:
            claims.set_knobs({f"{state}/disable": "1" for state in _deep_states(live, section["idle_latency_us"])})

    def verify(self, section: PowerSection, live: LiveNode) -> Iterator[Check]:
        yield from super().verify(section, live)
        if "idle_latency_us" in section:
            limit = section["idle_latency_us"]
            knobs = [f"{state}/disable" for state in _deep_states(live, limit)]
            found, covering = read_below(live.host, knobs)
            deep = [posixpath.dirname(knob) for knob in knobs if found[knob] != "1"]
            yield Rule(
                "power.idle_states",
                f"No CPU enters an idle state that takes over {limit} us to leave{after_the_job(covering)}",
                "Some CPUs can enter idle states that are slow to leave",
            ).none_of(f"no idle state slower than {limit} us", [state[len(CPU) + 1 :] for state in deep])
        if "smt" in section:
            wanted = "on" if section["smt"] else "off"
            active = "on" if live.host.read(f"{CPU}/smt/active") == "1" else "off"
            hint = f"See {CPU}/smt/control and the BIOS."
            yield Rule("power.smt", f"SMT is {wanted}", f"SMT is not {wanted}", hint).equal(wanted, active)

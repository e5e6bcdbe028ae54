"""The frequency governor, the deepest idle state and SMT, where the machine has them."""

from typing import Dict, Iterator, List, Optional

from ..common import PREFIX, Json
from ..host.topology import CPU
from ..planning.context import Context
from ..policy.scalars import KEEP
from ..settings import checks
from ..settings.claims import Claims
from ..state.live import LiveNode
from .area import Area


def _governors(live: LiveNode) -> Dict[int, str]:
    return {cpu: f"{CPU}/cpu{cpu}/cpufreq/scaling_governor" for cpu in sorted(live.online_cpus)}


def _deep_states(live: LiveNode, limit_us: int) -> Iterator[str]:
    """State 0 stays, whatever its latency: a CPU needs some way to idle."""
    for cpu in sorted(live.online_cpus):
        directory = f"{CPU}/cpu{cpu}/cpuidle"
        for state in live.host.numbered(directory, "state")[1:]:
            if (live.host.read_int(f"{directory}/state{state}/latency") or 0) > limit_us:
                yield f"{directory}/state{state}"


class Power(Area):
    name = "power"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[Json]:
        power, section = context.facts["power"], {}
        governor = context.values["governor"]
        if (
            governor not in (KEEP, *power["governors"])
            and power["governors"]
            and context.policy.is_explicit("governor")
        ):
            raise context.policy.refusal("governor", f"the node's governors are {', '.join(power['governors'])}")
        for variable, is_there in (
            ("governor", governor in power["governors"]),
            ("idle_latency_us", power["has_idle"]),
        ):
            if context.values[variable] != KEEP and is_there:
                section[variable] = context.values[variable]
            elif context.values[variable] != KEEP and context.policy.is_explicit(variable):
                context.warnings.append(f"The node has no driver for {PREFIX}{variable}, so it is left out.")
        return {**section, **self._plan_smt(context)}

    @staticmethod
    def _plan_smt(context: Context) -> Json:
        wanted, control = context.values["smt"], context.facts["power"]["smt_control"]
        has_siblings = any(len(core["cpus"]) > 1 for core in context.physical["topology"]["cores"])
        if wanted is True and not has_siblings:
            if control in ("off", "forceoff"):
                raise context.policy.refusal("smt", f"the site has switched SMT off; undo that, or write {KEEP}")
            context.warnings.append(f"The node has no SMT, or its BIOS has it off, so {PREFIX}smt is left out.")
        if wanted == KEEP or not has_siblings:
            return {}
        if wanted:
            context.claim_arguments(["nosmt"], [], "smt")
            return {"smt": True}
        context.require_kernel_option("HOTPLUG_SMT", "smt", "switch SMT off in the BIOS")
        return {"smt": False, "kernel_args": ["nosmt"]}

    def gains(self, section: Json) -> List[str]:
        phrases = {
            "governor": "the {} governor",
            "idle_latency_us": "no idle state that takes over {} us to leave",
            "smt": "SMT on" if section.get("smt") else "SMT off: one thread on each core",
        }
        return [phrase.format(section[key]) for key, phrase in phrases.items() if key in section]

    def apply(self, section: Json, live: LiveNode, claims: Claims) -> None:
        if "governor" in section:
            for path in _governors(live).values():
                claims.set_knob(path, section["governor"])
        if "idle_latency_us" in section:
            for state in _deep_states(live, section["idle_latency_us"]):
                claims.set_knob(f"{state}/disable", "1")

    def verify(self, section: Json, live: LiveNode) -> Iterator[checks.Check]:
        if "governor" in section:
            found = {live.host.read(path) or "missing" for path in _governors(live).values()}
            yield checks.equal("power.governor", section["governor"], ", ".join(sorted(found)))
        if "idle_latency_us" in section:
            limit = section["idle_latency_us"]
            deep = [state for state in _deep_states(live, limit) if live.host.read(f"{state}/disable") != "1"]
            wanted = f"no idle state slower than {limit} us"
            yield checks.none_of("power.idle_states", wanted, [state[len(CPU) + 1 :] for state in deep])
        if "smt" in section:
            active = "on" if live.host.read(f"{CPU}/smt/active") == "1" else "off"
            hint = f"See {CPU}/smt/control and the BIOS."
            yield checks.equal("power.smt", "on" if section["smt"] else "off", active, hint)

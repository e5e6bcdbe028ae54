"""What the boot and bios roles are to do with a plan."""

from ..module_utils.common import Json
from ..module_utils.planning.facts import Facts
from ..module_utils.planning.plan import Plan
from ..module_utils.state.generation import BASE


def boot_steps(plan: Plan, facts: Facts, may_reboot: bool, awaits_promotion: bool, is_search: bool) -> Json:
    """A search promotes nothing, and leaves what the default generation needs."""
    generation, is_due = plan["generation"], bool(plan["reboot_reasons"])
    bios_has_own_reboot = "bios" in plan["steps"] and plan["steps"]["bios"]["has_own_reboot"]
    holds_a_kernel = "kernel" in generation["sections"] or facts["boot"]["barred_kernel"] is not None
    has_entries = generation["id"] != BASE or holds_a_kernel
    reboots, promotes = is_due and may_reboot and not bios_has_own_reboot, not is_due and awaits_promotion
    return {
        "bios_goes_first": may_reboot and bios_has_own_reboot,
        "reboots": reboots,
        "has_trial": reboots or (promotes and not is_search),
        "may_promote": not is_search,
        "stays_staged": is_due and not may_reboot and not facts["boot"]["is_diskless"],
        "hooks": facts["boot"]["hooks"] if has_entries else [],
        "unused_hooks": [] if has_entries or is_due or is_search else facts["installed"]["hooks"],
    }

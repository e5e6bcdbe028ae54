"""An image plans for the machine that it has booted on."""

from typing import List, Optional, Tuple

from ..common import Json, TuningError
from ..drivers.schedulers import drain, services
from ..host import hardware
from ..host.tree import Host
from ..planning.facts import Facts
from ..policy.variables import AUTO, Policy, for_hardware, resolve, site_paths
from ..state import store
from ..state.changes import Changes
from ..state.files import IMAGE, IMAGE_BOOT, Image, ImageBoot
from ..state.generation import BASE, SRAT, Generation, kernel_arguments
from ..values import cmdline
from .facts import read_facts
from .pins import read_pins, request_for
from .plan import make_plan


def plan_this_boot(changes: Changes, is_final: bool) -> None:
    """First before the daemons start, and for good once the drivers have their interrupts and governors."""
    host = changes.host
    earlier = IMAGE_BOOT.peek(host)
    is_settled = earlier and (earlier["is_final"] or not is_final)
    if not host.exists(IMAGE.path) or is_settled or host.exists(store.DISABLED) or services.has_any_jobs(host):
        return
    record: ImageBoot = {"generation": BASE, "refusal": None, "scheduler": drain.AUTOMATIC, "is_final": is_final}
    generation = None
    try:
        image = IMAGE.load(host) or Image(policy={}, generations=[])
        policy = resolve(image["policy"])
        facts = read_facts(host, settings=site_paths(policy))
        policy = for_hardware(policy, facts)
        record["scheduler"] = drain.settings_of(policy.values)
        # The early plan has not seen the drivers' interrupts, but has seen the CPUs that it then switched off.
        early = facts["state"]["booted_generation"] if earlier else None
        if early:
            early["physical"]["movable_interrupts"] = facts["movable_interrupts"]
        generation = _plan(host, policy, facts, _exported_for(facts, image["generations"]) or early)
        record["generation"] = generation["id"]
    except TuningError as error:
        record["refusal"] = str(error)
    # A root that lasts would otherwise keep those of earlier boots.
    for generation_id in store.generation_ids(host):
        store.remove_generation(changes, generation_id)
    if generation:
        store.save_generation(changes, generation)
    IMAGE_BOOT.save(changes, record)


def _fake_nodes(arguments: List[str]) -> Optional[str]:
    value = cmdline.value_of(arguments, "numa") or ""
    return value if value.startswith("fake") else None


def _has_virtual_nodes(facts: Facts) -> bool:
    return bool(facts["acpi"]["is_overridden"] or _fake_nodes(facts["kernel"]["cmdline"]))


def _has_the_nodes_of(sections: Json, facts: Facts) -> bool:
    planned = sections.get("virtual_numa", {})
    srat = facts["acpi"]["tables"]["SRAT"] if facts["acpi"]["is_overridden"] else None
    fake = _fake_nodes(facts["kernel"]["cmdline"])
    return planned.get("early_files", {}).get(SRAT) == srat and _fake_nodes(planned.get("kernel_args", [])) == fake


def _exported_for(facts: Facts, generations: List[Generation]) -> Optional[Generation]:
    """The export that knows this machine's real topology, which virtual nodes hide."""

    def changes_since(generation: Generation) -> List[str]:
        return hardware.all_changes(generation["physical"]["fingerprint"], facts["fingerprint"])

    def fits(generation: Generation) -> bool:
        if _has_virtual_nodes(facts) and not _has_the_nodes_of(generation["sections"], facts):
            return False
        if facts["acpi"]["is_overridden"]:
            return not changes_since(generation)
        # After a BIOS update, only the export still knows which threads and which microcode are the class's doing.
        return hardware.is_same_model(generation["physical"]["fingerprint"], facts["fingerprint"])

    def distance(generation: Generation) -> Tuple[int, int]:
        missing = cmdline.not_in_effect(kernel_arguments(generation["sections"]), facts["kernel"]["cmdline"])
        return len(missing), len(changes_since(generation))

    found = min(filter(fits, generations), key=distance, default=None)
    if found and not _has_virtual_nodes(facts):
        found["physical"]["image_kib"] = facts["image_kib"]
    return found


def _plan(host: Host, policy: Policy, facts: Facts, known: Optional[Generation]) -> Generation:
    known_id = known["id"] if known else BASE
    facts["state"].update({"booted_generation": known, "booted_id": known_id, "running_id": known_id})
    request = request_for(policy.values, facts, None)
    facts["pins"] = read_pins(host, request) if request else {}
    wanted = _unblocked(policy, facts)
    if "virtual_numa" not in wanted["sections"] and not facts["acpi"]["is_overridden"]:
        return wanted
    if _has_the_nodes_of(wanted["sections"], facts):
        return wanted
    if _has_virtual_nodes(facts):
        raise TuningError(
            "The node booted with other virtual NUMA nodes than the image's policy gives. "
            "Run export_boot.yml and build_image.yml with one policy, and boot the node from both."
        )
    # Until the provisioner supplies the nodes, the rest of the policy works without them.
    meanwhile = _unblocked(
        policy._replace(values={**policy.values, "virtual_numa": "none", "huge_malloc": "none"}), facts
    )
    return {**meanwhile, "awaited": wanted["sections"]}


def _unblocked(policy: Policy, facts: Facts) -> Generation:
    plan = make_plan(policy, facts)
    if plan["blockers"] and policy.values["tuned"] == AUTO:
        # Nobody is there to choose, and a governor is no reason to close a node.
        plan = make_plan(policy._replace(values={**policy.values, "tuned": "coexist"}), facts)
    if plan["blockers"]:
        raise TuningError(" ".join(plan["blockers"]))
    return plan["generation"]

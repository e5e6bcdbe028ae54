"""The record of the physical machine is trusted only while the hardware is the same."""

import pytest

from plugins.module_utils.state import documents, store

from .machine import CPU, GIB, Machine
from .node_steps import LOW_NOISE, not_passing, stage, tune
from .planned import boot, facts_of, plan_for, plan_from

RAM_END = "sys/firmware/memmap/0/end"
BIOS = "sys/class/dmi/id/bios_version"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "tuned")


def boot_on(hardware, plan):
    """The generation's arguments arrive, and the firmware's own tables stay."""
    generation = plan["generation"]
    hardware.write(store.generation_file(generation["id"]).path, documents.encode(generation))
    words = [hardware.read("proc/cmdline"), *plan["kernel_args"], f"{store.SELECTOR}={generation['id']}"]
    hardware.write("proc/cmdline", " ".join(words))


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (RAM_END, hex(64 * GIB - 1), "the RAM was 32.0 GiB and is 64.0 GiB"),
        (f"{CPU}/present", "0-15", "the CPUs were 0-7 and are 0-15"),
        (BIOS, "2.0", "bios_version was '1.0' and is '2.0'"),
    ],
)
def test_a_stale_srat_blocks_and_names_the_change(machine, path, value, cause):
    boot(machine, plan_for(machine, profile="partitioned"))
    machine.write(path, value)
    (blocker,) = plan_for(machine, profile="partitioned")["blockers"]
    assert blocker.startswith(f"The SRAT in use is stale: since it was made, {cause}.")


def test_the_firmwares_moving_reservations_are_no_change(machine):
    first = plan_for(machine, profile="partitioned")
    boot(machine, first)
    machine.write(RAM_END, hex(32 * GIB - (8 << 20) - 1))
    assert plan_for(machine, profile="partitioned") == {**first, "reboot_reasons": []}


@pytest.mark.parametrize("policy", [{"virtual_numa": "fake"}, {"smt": False}])
def test_new_ram_behind_a_hidden_topology_blocks(machine, policy):
    boot(machine, plan_for(machine, **policy))
    machine.write(RAM_END, hex(64 * GIB - 1))
    assert "the tuning hides the new topology" in plan_for(machine, **policy)["blockers"][0]


@pytest.mark.parametrize("profile", ["low_noise", "partitioned"])
@pytest.mark.parametrize("shape", [{"node_gib": 32}, {"cores": 4}, {"sockets": 4, "cores": 1, "node_gib": 8}])
def test_new_hardware_in_plain_sight_is_planned_afresh(machine, tmp_path, profile, shape):
    changed = Machine(tmp_path / "changed", **shape)
    fresh = plan_for(changed, profile=profile)
    boot_on(changed, plan_for(machine, profile=profile))
    plan = plan_for(changed, profile=profile)
    assert (plan["generation"], plan["blockers"]) == (fresh["generation"], [])


def test_a_new_bios_makes_new_tables_a_new_generation(machine):
    first = plan_for(machine, profile="partitioned")
    machine.write(BIOS, "2.0")
    boot_on(machine, first)
    plan = plan_for(machine, profile="partitioned")
    assert plan["generation"]["id"] != first["generation"]["id"]
    assert plan["blockers"] == []


def test_a_new_bios_may_renumber_the_cpus(machine):
    boot(machine, plan_for(machine))
    machine.write(BIOS, "2.0")
    facts = facts_of(machine)
    facts["firmware_ids"].update({"0": 2, "1": 3, "2": 0, "3": 1})
    assert plan_from(facts)["generation"]["physical"]["firmware_ids"] == facts["firmware_ids"]


def test_a_lost_record_blocks(machine):
    boot(machine, plan_for(machine, profile="low_noise"))
    machine.remove(store.GENERATIONS)
    assert "record of the real topology is gone" in plan_for(machine, profile="low_noise")["blockers"][0]


def test_dimms_that_change_sockets_are_planned_afresh(machine):
    boot(machine, plan_for(machine))
    machine.set_nodes([(range(4), 24 << 20, 0), (range(4, 8), 8 << 20, 0)])
    nodes = plan_for(machine)["generation"]["physical"]["topology"]["nodes"]
    assert [node["memory_kib"] for node in nodes] == [24 << 20, 8 << 20]


def test_the_firmwares_current_tables_replace_the_recorded_ones(machine):
    boot(machine, plan_for(machine))
    facts = facts_of(machine)
    facts["acpi"]["tables"] = {"SRAT": "bmV3"}
    assert plan_from(facts)["generation"]["physical"]["acpi_tables"] == {"SRAT": "bmV3"}


def test_after_new_ram_confinement_waits_for_a_boot_and_for_the_whole_playbook(node):
    node.systemd.enable("gpfs.service", "mmfsd")
    tune(node, LOW_NOISE)
    node.replace_hardware(node_gib=32)
    assert "the whole node needs a new plan" in plan_for(node.machine, ["thp"], **LOW_NOISE)["blockers"][0]
    stage(node, LOW_NOISE)
    assert (node.cpus_of("systemd"), node.cpus_of("mmfsd")) == ("0-7", "0-7")
    tune(node, LOW_NOISE)
    assert (node.cpus_of("systemd"), node.cpus_of("mmfsd"), not_passing(node)) == ("0-1", "0-7", {})

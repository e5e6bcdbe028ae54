"""Attributes that the BIOS changes by itself, because of one that the site has pinned."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.pins import read_pins
from plugins.module_utils.operations.plan import make_plan
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.state import history
from plugins.module_utils.state.changes import Changes
from plugins.plugin_utils import pin_facts
from tests.unit.conftest import node, prepared_node
from tests.unit.machine import needs_data
from tests.unit.node_steps import LOW_NOISE, only, tune

from .fake_bmc import DELL, HPE, FakeBmc
from .fake_fleet import FakeFleet

__all__ = ["node", "prepared_node"]
pytestmark = needs_data
PERFORMANCE = {"power_profile": "performance"}


@pytest.fixture
def bmc(request, tmp_path):
    with FakeBmc(getattr(request, "param", HPE), tmp_path) as running:
        yield running


def planned(node, bmc, attributes, **consent):
    """The plan, and what it says is forced."""
    policy = resolve(only(bios={"attributes": attributes, **consent}, reboot=True, **bmc.variables))
    facts = read_facts(node)
    facts["pins"] = pin_facts.gather(policy.values, facts, [], lambda request: read_pins(node, request))
    return make_plan(policy, facts), facts["pins"]["bios"]["forced"]


def test_a_workload_profile_lists_what_it_forces_and_needs_consent(node, bmc):
    plan, forced = planned(node, bmc, PERFORMANCE)
    assert (len(forced), forced["IntelProcVtd"], "ProcTurbo" in forced) == (12, "Disabled", False)
    assert "IntelProcVtd=Disabled, IntelUpiPowerManagement=Disabled" in " ".join(plan["warnings"])
    assert f"does not name {', '.join(sorted(forced))}, which" in " ".join(plan["blockers"])


def test_a_rollout_asks_before_it_drains(node, bmc, tmp_path):
    fleet = FakeFleet(tmp_path, {"n1": node}, scheduler="none", bios={"attributes": PERFORMANCE}, **bmc.variables)
    status, output = fleet.run("playbooks/rollout.yml")
    assert (status, "blocked: 1" in output, "does not name" in output) == (2, True, True), output
    assert ("node_turn" in fleet.calls, bmc.patches) == (False, [])


def test_consent_is_for_all_or_by_name_and_a_pinned_attribute_needs_none(node, bmc):
    forced = planned(node, bmc, PERFORMANCE)[1]
    for consent in (True, "yes", list(forced), ", ".join(forced).lower()):
        plan, _ = planned(node, bmc, PERFORMANCE, accept_forced=consent)
        assert (plan["blockers"], "also forces" in " ".join(plan["warnings"])) == ([], True)
    others = [name for name in forced if name != "IntelProcVtd"]
    assert "not name IntelProcVtd, which" in planned(node, bmc, PERFORMANCE, accept_forced=others)[0]["blockers"][0]
    assert planned(node, bmc, {**PERFORMANCE, "IntelProcVtd": False}, accept_forced=others)[0]["blockers"] == []
    with pytest.raises(TuningError, match="names without their values"):
        planned(node, bmc, PERFORMANCE, accept_forced={"IntelProcVtd": "Disabled"})


def test_a_pin_against_what_the_profile_forces_is_refused(node, bmc):
    with pytest.raises(TuningError, match="IntelProcVtd cannot be Enabled while"):
        planned(node, bmc, {**PERFORMANCE, "IntelProcVtd": True})


def test_a_node_that_complies_needs_no_consent(node, bmc):
    bmc.current["WorkloadProfile"] = "HighPerformanceCompute(HPC)"
    plan, forced = planned(node, bmc, PERFORMANCE)
    assert (plan["blockers"], plan["reboot_reasons"], forced) == ([], [], {})


def test_nor_does_a_rollback(node, bmc):
    history.settle(Changes(node), only(bios={"attributes": PERFORMANCE}))
    tune(node, LOW_NOISE)
    history.settle(Changes(node), LOW_NOISE)
    plan, forced = planned(node, bmc, PERFORMANCE)
    assert (plan["blockers"], bool(forced)) == ([], True)


@pytest.mark.parametrize(
    ("bmc", "now", "attributes", "expected"),
    [
        (HPE, {"WorkloadProfile": "Custom"}, {"ProcTurbo": False}, {"EnergyEfficientTurbo": "Disabled"}),
        (DELL, {"SubNumaCluster": "2-Way"}, {"node_interleaving": True}, {"SubNumaCluster": "Disabled"}),
        (DELL, {"ProcX2Apic": "Enabled"}, {"smt": False}, {}),
    ],
    indirect=["bmc"],
)
def test_any_attribute_may_force_another(node, bmc, now, attributes, expected):
    bmc.current.update(now)
    plan, forced = planned(node, bmc, attributes)
    assert (forced, bool(plan["blockers"])) == (expected, bool(expected))


@pytest.mark.parametrize("bmc", [DELL], indirect=True)
def test_what_is_forced_in_turn_is_listed_and_may_alter_the_topology(node, bmc):
    for cause, effect in (("ProcHwPrefetcher", "ProcAdjCacheLine"), ("ProcAdjCacheLine", "LogicalProc")):
        test = {"MapFromProperty": "CurrentValue", "MapFromCondition": "EQU", "MapFromValue": "Disabled"}
        result = {"MapToAttribute": effect, "MapToProperty": "CurrentValue", "MapToValue": "Disabled"}
        rule = {"MapFrom": [{"MapFromAttribute": cause, **test}], **result}
        bmc.registry["RegistryEntries"]["Dependencies"].insert(0, {"Dependency": rule})
    plan, forced = planned(node, bmc, {"ProcHwPrefetcher": False})
    assert (sorted(forced), plan["steps"]["bios"]["boots_untuned"]) == (["LogicalProc", "ProcAdjCacheLine"], True)

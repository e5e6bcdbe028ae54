"""What holds for every area: a second run, a dry run, first values, and generations."""

import pytest

from plugins.module_utils.areas.registry import NAMES
from plugins.module_utils.common import TuningError
from plugins.module_utils.operations.apply import update_areas
from plugins.module_utils.operations.dry_run import survey
from plugins.module_utils.state import store
from plugins.module_utils.state.changes import Changes

from .checkpoint import snapshot
from .fake_kernel import ETHERNET, THP, WORKQUEUES, pool_knob
from .machine import CPU
from .node_steps import LOW_NOISE, PARTITIONED, not_passing, only, own_mount, plan, stage, tune

LIVE = {"hugepages": [{"size": "2M", "count": 8}], "hugetlbfs_mounts": [own_mount()], "tuned": "replace"}


@pytest.mark.parametrize("policy", [LIVE, {**PARTITIONED, **LIVE}], ids=["throughput", "partitioned"])
def test_a_second_run_changes_nothing_and_reloads_nothing(node, policy):
    node.add_power_drivers()
    node.systemd.enable("irqbalance.service", "irqbalance")
    first = tune(node, policy)
    before, node.commands = snapshot(node), []
    assert stage(node, policy) == (first, [])
    assert [survey(node, first)[key] for key in ("work", "awaits_promotion")] == [[], False]
    assert snapshot(node) == before
    assert "systemctl daemon-reload" not in node.commands


@pytest.mark.parametrize(
    ("policy", "subject"), [(LIVE, pool_knob(1)), (PARTITIONED, "/boot/grub/grub.cfg")], ids=["live", "boot"]
)
def test_a_dry_run_writes_nothing_and_foretells_the_real_one(node, policy, subject):
    before = snapshot(node)
    _, foretold = stage(node, policy, dry_run=True)
    assert snapshot(node) == before
    assert all(line.startswith(("systemctl is-active", "grub-script-check")) for line in node.commands)
    assert subject in [change["after_header"] for change in foretold]
    assert stage(node, policy)[1] == foretold


def test_an_empty_policy_leaves_no_trace(node):
    before = snapshot(node)
    assert stage(node, only())[1] == []
    assert snapshot(node) == before


def test_a_setting_that_leaves_the_policy_gets_its_first_value(node):
    tune(node, only(thp="always", hugepages=[{"size": "2M", "count": 8}]))
    tune(node, only(thp="never", hugepages=[{"size": "2M", "count": 4}]))
    assert (node.read(f"{THP}/enabled"), node.read(pool_knob(0))) == ("always madvise [never]", "2")
    tune(node, only())
    assert (node.read(f"{THP}/enabled"), node.read(pool_knob(0))) == ("always [madvise] never", "0")


def test_a_role_alone_changes_only_its_areas(node):
    tune(node, only(thp="never"))
    everything = plan(node, only(thp="always", slices=True, hugepages=[{"size": "2M", "count": 8}]))
    update_areas(Changes(node), everything["generation"], ["hugepages"])
    assert node.read(pool_knob(0)) == "4"
    assert node.read(f"{THP}/enabled") == "always madvise [never]"
    assert not node.exists("/run/systemd/system")
    sections = store.running_generation(node)["sections"]
    assert (sorted(sections), sections["thp"]) == (["hugepages", "thp"], {"enabled": "never"})


def test_an_unknown_area_is_refused(node):
    with pytest.raises(TuningError, match="'huge' is not an area"):
        update_areas(Changes(node), plan(node, only())["generation"], ["huge"])


def test_a_plan_for_another_generation_changes_nothing_live(low_noise):
    other = plan(low_noise, {**LOW_NOISE, "housekeeping_cores": 2, "thp": "never"})["generation"]
    before = snapshot(low_noise)
    update_areas(Changes(low_noise), other, NAMES)
    assert snapshot(low_noise) == before


def test_a_live_change_needs_no_reboot_and_outlasts_one(low_noise):
    policy = {**LOW_NOISE, "thp": "never"}
    assert plan(low_noise, policy)["reboot_reasons"] == []
    stage(low_noise, policy)
    low_noise.reboot()
    assert low_noise.read(f"{THP}/enabled") == "always madvise [never]"
    assert not_passing(low_noise) == {}


def test_other_hardware_gets_nothing_that_names_a_cpu(low_noise):
    low_noise.replace_hardware(cores=3)
    assert (low_noise.cpus_of("systemd"), low_noise.cpus_of("kswapd0")) == ("0-11", "0-11")
    assert (low_noise.read(WORKQUEUES), low_noise.cpus_of_interrupt(ETHERNET)) == ("fff", "11")
    assert low_noise.read(f"{THP}/enabled") == "[always] madvise never"
    assert not_passing(low_noise)["hardware.changes"] == "fail"


def test_a_fault_in_one_area_does_not_stop_the_later_ones(node):
    node.machine.write(f"{THP}/defrag", "always [madvise] never")
    node.add_power_drivers()
    with pytest.raises(TuningError, match=r"^thp: the kernel refused defer\+madvise for .*/defrag: Invalid argument$"):
        stage(node, {})
    assert node.read(f"{CPU}/cpu7/cpufreq/scaling_governor") == "performance"


def test_a_reload_that_failed_is_made_up_for_by_the_next_run(node):
    systemctl = node.programs.pop("systemctl")
    node.systemd.start("jobs.slice")
    with pytest.raises(TuningError, match="daemon-reload"):
        stage(node, only(slices=True))
    node.programs["systemctl"] = systemctl
    update_areas(Changes(node), store.running_generation(node), ["hugepages"])
    stage(node, only(slices=True))
    assert (not_passing(node), stage(node, only(slices=True))[1]) == ({}, [])


def test_a_container_gets_the_generation_and_no_live_change(node):
    node.is_booted = False
    before = snapshot(node, "/sys")
    stage(node, LIVE)
    assert store.generation_ids(node) == ["base"]
    assert (snapshot(node, "/sys"), node.commands) == (before, [])

"""Confinement on an older systemd works, or is refused in the plan."""

import pytest

from plugins.module_utils.common import Refusal
from plugins.module_utils.operations import cli
from plugins.module_utils.state import history
from plugins.module_utils.state.changes import Changes

from .fake_schedulers import FakePbs, FakeSlurm
from .node_steps import LOW_NOISE, booted_arguments, not_passing, plan, stage, tune
from .planned import add_site_arguments
from .scheduled import SCHEDULED, partition_under

V1, V2 = "systemd.unified_cgroup_hierarchy=0", "systemd.unified_cgroup_hierarchy=1"


def drop_ins(node):
    paths = (node.machine.root / "run/systemd/system").glob("*.d/*.conf")
    return {f"{path.parent.name}/{path.name}": path.read_text() for path in paths}


@pytest.mark.parametrize("release", ["EL 8.8", "EL 8.10", "244"])
@pytest.mark.parametrize("kind", [FakeSlurm, FakePbs])
def test_jobs_and_daemons_are_kept_apart_whichever_drop_in_hides_the_other(node, kind, release):
    node.systemd.install(release)
    partition_under(kind, node).start_job()
    assert [node.cpus_of(name) for name in ("a-job", "sshd", "systemd")] == ["2-7", "0-1", "0-1"]
    assert node.systemd.allowed("/datapath.slice/gpfs.service") == (set(range(8)), {0, 1, 2, 3})
    assert not_passing(node) == {}
    cli.main(["disable"], node)
    assert [node.cpus_of(name) for name in ("sshd", "systemd")] == ["0-7", "0-7"]


@pytest.mark.parametrize("release", ["EL 8.10", "Ubuntu 20.04", "Debian 11", "SLES 15 SP5"])
def test_a_systemd_that_lacks_nothing_gets_the_same_files_as_the_newest(node, release):
    partition_under(FakeSlurm, node)
    newest = drop_ins(node)
    node.systemd.install(release)
    node.reboot()
    assert drop_ins(node) == newest


def test_without_type_wide_drop_ins_a_schedulers_node_is_refused_in_the_plan(node):
    node.systemd.install("EL 8.6")
    FakeSlurm(node).agree()
    [blocker] = plan(node, SCHEDULED)["blockers"]
    assert blocker.startswith("systemd 239-58 ignores service.d and scope.d")
    assert "239-59" in blocker


def test_a_node_without_a_scheduler_needs_none_of_them(node):
    node.systemd.install("EL 8.6")
    tune(node, LOW_NOISE)
    assert (node.cpus_of("sshd"), not_passing(node)) == ("0-1", {})


@pytest.mark.parametrize("release", ["EL 8.1", "SLES 15 SP2"])
def test_without_cpusets_confinement_is_refused_and_the_way_out_works(node, release):
    node.systemd.install(release)
    [blocker] = plan(node, LOW_NOISE)["blockers"]
    assert "has no AllowedCPUs=" in blocker
    tune(node, {**LOW_NOISE, "slices": False})
    assert not_passing(node) == {}


def test_a_node_that_is_confined_is_not_refused_for_its_version(low_noise):
    low_noise.machine.write("usr/lib/systemd/libsystemd-shared-234.so", "")
    assert plan(low_noise, LOW_NOISE)["blockers"] == []


def test_nor_is_the_rollback_to_a_policy_that_confined_it(low_noise):
    history.settle(Changes(low_noise), {"profile": "low_noise", "housekeeping_cores": 1})
    tune(low_noise, {"profile": "throughput"})
    history.settle(Changes(low_noise), {"profile": "throughput"})
    low_noise.systemd.install("EL 8.1")
    assert plan(low_noise, LOW_NOISE)["blockers"] == []
    assert "AllowedCPUs" in plan(low_noise, {**LOW_NOISE, "housekeeping_cores": 2})["blockers"][0]


def test_with_consent_our_switch_overrides_the_sites_cgroup_v1_until_the_tuning_goes(node):
    node.systemd.install("Debian 11")
    add_site_arguments(node.machine, V1)
    node.reboot()
    [blocker] = plan(node, LOW_NOISE)["blockers"]
    assert "switch_to_cgroup_v2=true" in blocker
    policy = {**LOW_NOISE, "switch_to_cgroup_v2": True}
    generation = tune(node, policy)
    assert [word for word in booted_arguments(node).split() if "cgroup" in word] == [V1, V2]
    assert (node.cpus_of("sshd"), not_passing(node)) == ("0-1", {})
    assert stage(node, policy) == (generation, [])
    tune(node, {"profile": "none"})
    assert not node.has_cgroup_v2


def test_a_switch_to_v1_that_the_site_has_yet_to_boot_needs_consent_too(node):
    add_site_arguments(node.machine, "systemd.unified_cgroup_hierarchy=false")
    assert "switch_to_cgroup_v2=true" in " ".join(plan(node, LOW_NOISE)["blockers"])
    assert V2 in plan(node, {**LOW_NOISE, "switch_to_cgroup_v2": True})["kernel_args"]


def test_a_policy_that_asks_for_both_cgroup_versions_is_refused(node):
    with pytest.raises(Refusal, match="contradicts node_tuning_switch_to_cgroup_v2"):
        plan(node, {**LOW_NOISE, "switch_to_cgroup_v2": True, "kernel_args": [V1]})


@pytest.mark.parametrize(("release", "is_blocked"), [("EL 8.6", True), ("EL 8.10", False)])
def test_keeping_slurms_jobs_out_of_swap_needs_drop_ins_for_a_type(node, release, is_blocked):
    node.systemd.install(release)
    FakeSlurm(node).agree()
    assert ("jobs could still swap" in " ".join(plan(node, {"job_swap": False})["blockers"])) == is_blocked

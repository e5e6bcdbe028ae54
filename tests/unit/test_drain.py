"""Draining and resuming, under each scheduler and with a site's commands."""

import pytest

from plugins.module_utils.common import Refusal
from plugins.module_utils.drivers.schedulers import drain
from plugins.module_utils.host.tree import Host
from plugins.module_utils.state.files import DRAIN

from .checkpoint import snapshot
from .fake_schedulers import FakeCondor, FakeLsf, FakePbs, FakeSlurm
from .node_steps import blockers_of_a_reboot, only, plan
from .scheduled import close, every_kind, reopen, state

NEEDS_A_BOOT = only(kernel_args=["audit=0"])


@every_kind
def test_draining_is_not_drained_and_no_job_is_touched(node, kind):
    scheduler = kind(node)
    scheduler.start_job()
    before = snapshot(node, "/etc")
    assert state(node)["state"] == "open"
    assert (close(node)["state"], state(node)["is_ours"]) == ("draining", True)
    assert all(node.exists(f"/proc/{pid}") for pid in scheduler.jobs)
    assert drain.busy_now(node)
    scheduler.end_jobs()
    assert (state(node)["state"], drain.busy_now(node)) == ("drained", [])
    node.reboot()
    assert (state(node)["state"], state(node)["is_ours"]) == ("drained", True)
    assert (reopen(node)["state"], snapshot(node, "/etc"), node.exists(DRAIN.path)) == ("open", before, False)


@every_kind
def test_someone_elses_drain_stays_with_its_reason(node, kind):
    scheduler = kind(node)
    scheduler.is_closed, scheduler.reason = True, "bad DIMM"
    for found in (close(node), reopen(node)):
        assert (found["is_ours"], found["reason"]) == (False, "bad DIMM")
    assert (scheduler.is_closed, scheduler.reason) == (True, "bad DIMM")


@pytest.mark.parametrize("kind", [FakeSlurm, FakeLsf, FakePbs])
def test_so_does_one_that_replaced_ours(node, kind):
    scheduler = kind(node)
    close(node)
    scheduler.reason = "bad DIMM"
    reopen(node)
    assert (scheduler.is_closed, scheduler.reason, node.exists(DRAIN.path)) == (True, "bad DIMM", False)


@every_kind
def test_a_silent_scheduler_or_an_unknown_state_means_stop(node, kind):
    scheduler = kind(node)
    scheduler.state = "Hung"
    assert (close(node)["state"], node.exists(DRAIN.path)) == ("unknown", False)
    scheduler.state, scheduler.answers = None, False
    assert "Unable to contact" in close(node)["reason"]
    assert "state is unknown" in blockers_of_a_reboot(node, NEEDS_A_BOOT)


@pytest.mark.parametrize(
    ("kind", "said", "meaning"),
    [
        (FakeSlurm, "MIXED+DRAIN", "draining"),
        (FakeSlurm, "ALLOCATED+DRAIN", "draining"),
        (FakeSlurm, "IDLE+COMPLETING+DRAIN", "draining"),
        (FakeSlurm, "REBOOT*+DRAIN", "drained"),
        (FakeSlurm, "DOWN+DRAIN+NOT_RESPONDING", "drained"),
        (FakeSlurm, "IDLE+PLANNED", "open"),
        (FakeSlurm, "IDLE+REBOOT_REQUESTED", "down"),
        (FakeSlurm, "DOWN", "down"),
        (FakeSlurm, "UNKNOWN", "unknown"),
        (FakeLsf, "closed_Full", "open"),
        (FakeLsf, "closed_Wind", "open"),
        (FakeLsf, "closed_Lock", "down"),
        (FakeLsf, "closed_Adm", "drained"),
        (FakePbs, "job-busy,offline", "draining"),
        (FakePbs, "job-exclusive", "open"),
        (FakePbs, "state-unknown,down", "down"),
        (FakePbs, "<various>", "unknown"),
        (FakeCondor, "Shutdown,Peaceful", "down"),
    ],
)
def test_states(node, kind, said, meaning):
    kind(node).state = said
    assert state(node)["state"] == meaning


def test_a_reason_cannot_pose_as_a_field(node):
    scheduler = FakeSlurm(node)
    scheduler.start_job()
    scheduler.is_closed, scheduler.reason = True, "was State=IDLE+DRAIN CPUAlloc=0"
    assert (state(node)["state"], state(node)["reason"]) == ("draining", scheduler.reason)


def test_a_job_on_the_node_counts_whatever_the_scheduler_says(node):
    scheduler = FakePbs(node)
    scheduler.start_job()
    scheduler.jobs = []
    assert close(node)["state"] == "draining"


def test_another_nodes_record_is_no_answer(node):
    FakeSlurm(node)
    assert "Slurm has no node n2" in state(node, scheduler_node="n2")["reason"]


def test_pbs_gets_its_comment_back_and_a_reason_that_fits(node):
    scheduler = FakePbs(node)
    scheduler.reason = "rack 7"
    close(node, "a long\nstory " * 40)
    close(node, "another")
    assert scheduler.reason == "node-tuning: another"
    reopen(node)
    assert scheduler.reason == "rack 7"


def test_condor_drain_does_not_outlive_a_boot_and_so_allows_none(node):
    scheduler = FakeCondor(node)
    scheduler.is_closed, scheduler.reason = True, "defrag"
    assert "htcondor runs on this node" in blockers_of_a_reboot(node, NEEDS_A_BOOT)


def test_a_node_that_the_site_has_drained_may_be_rebooted(node):
    scheduler = FakeSlurm(node)
    assert "Use rollout.yml" in blockers_of_a_reboot(node, NEEDS_A_BOOT)
    scheduler.is_closed, scheduler.reason = True, "maintenance"
    assert blockers_of_a_reboot(node, NEEDS_A_BOOT) == ""


def test_a_pilots_daemons_are_no_scheduler(node):
    FakeSlurm(node)
    node.systemd.spawn("condor_startd", "/system.slice/n1_slurmstepd.scope", uid=1000)
    assert state(node)["name"] == "slurm"


@pytest.fixture
def site(node, tmp_path):
    """These run for real, on a file of the test's own."""
    node.run_with_profile = Host().run_with_profile
    file = tmp_path / "state"
    file.write_text("open\n")
    return file, {
        "state_command": f"cat {file}",
        "drain_command": f'test "$NODE_TUNING_NODE" = n1 && echo draining "$NODE_TUNING_REASON" > {file}',
        "resume_command": f"echo OPEN > {file}",
    }


def test_a_sites_commands_get_the_reason_as_text(node, site):
    file, commands = site
    assert close(node, "$(exit 1); 'x' `y`", **commands)["state"] == "draining"
    assert file.read_text() == "draining node-tuning: $(exit 1); 'x' `y`\n"
    assert "the site's scheduler runs on this node" in drain.busy_now(node)[0]
    file.write_text("drained\r\n")
    assert (state(node, **commands)["is_ours"], drain.busy_now(node)) == (True, [])
    assert reopen(node, **commands)["state"] == "open"


@pytest.mark.parametrize(("printed", "meaning"), [("", "unknown"), ("idle", "unknown"), ("drained", "drained")])
def test_a_sites_state_is_one_of_four_words_and_not_ours_without_a_record(node, site, printed, meaning):
    site[0].write_text(printed)
    found = close(node, **site[1])
    assert (found["state"], found["is_ours"], site[0].read_text()) == (meaning, False, printed)


def test_one_command_alone_needs_a_scheduler_for_the_rest(node):
    with pytest.raises(Refusal, match="also set node_tuning_state_command and node_tuning_resume_command"):
        plan(node, only(drain_command="true"))


def test_a_condor_drain_during_ours_is_theirs(node):
    scheduler = FakeCondor(node)
    scheduler.start_job()
    close(node)
    scheduler.is_closed, scheduler.reason = True, "bad DIMM"
    assert (state(node)["is_ours"], state(node)["reason"]) == (False, "bad DIMM")

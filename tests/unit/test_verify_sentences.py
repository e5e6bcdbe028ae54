"""Each line of verify's table says in a sentence what holds or what is wrong."""

import re

import pytest

from plugins.module_utils.areas.registry import AREAS
from plugins.module_utils.operations import verify

from .node_steps import LOW_NOISE, PARTITIONED, checks, only, stage, tune
from .test_verify_each_check import EVERY_SETUP, SPOILERS


def assert_in_sentences(found):
    for check in found:
        for sentence in (check.rule.right, check.rule.wrong):
            assert re.fullmatch(r"\S+( \S+){2,}(?<!\.)", sentence), check.id
        assert check.rule.right.lower() not in check.rule.wrong.lower(), check.id
        assert check.rule.hint.endswith("."), check.id


def lines_of(check_id, found):
    """Its own line, and the details below it."""
    block = re.search(rf"(?m)^  \w.*  \({re.escape(check_id)}\)\n(    .*\n)*", verify.table(found)).group()
    return [" ".join(line.split()) for line in block.splitlines()]


@pytest.mark.parametrize("profile", ["throughput", "low_noise", "partitioned"])
def test_every_check_of_a_profile_has_its_sentences_before_and_after_the_reboot(node, profile):
    policy = {**LOW_NOISE, "profile": profile}
    assert_in_sentences(verify.verify(node, stage(node, policy)[0], awaits_reboot=True))
    tune(node, policy)
    assert_in_sentences(verify.verify_running(node))


@pytest.mark.parametrize("setup", EVERY_SETUP)
def test_every_other_check_has_them_too_and_stands_under_its_areas_heading(prepared_node, setup):
    found = verify.verify_running(prepared_node(setup))
    assert_in_sentences(found)
    paragraphs = [paragraph.split("\n", 1) for paragraph in verify.table(found).split("\n\n")[:-1]]
    under = {name: heading for heading, lines in paragraphs for name in re.findall(r"(?m)  \((\S+)\)$", lines)}
    headings = {area.name: area.heading for area in AREAS}
    assert set(under) == {check.id for check in found}
    assert {name for name in under if under[name] == "Boot and hardware"} == {"generation", "hardware.changes"}
    assert all(under[name] == headings.get(name.partition(".")[0], under[name]) for name in under)


def test_a_failure_says_what_is_wrong_what_was_found_and_what_to_do(low_noise):
    assert lines_of("slices.user_threads", verify.verify_running(low_noise)) == [
        "pass No system process can run on a job CPU (slices.user_threads)"
    ]
    SPOILERS["slices.user_threads"](low_noise)
    line, values, hint = lines_of("slices.user_threads", verify.verify_running(low_noise))
    assert line == "fail A system process can run on a job CPU (slices.user_threads)"
    assert re.fullmatch(r"wanted none on job CPUs .*; found agent\[\d+\] in /vendor.slice/agent.service", values)
    assert hint.startswith("Start it in system.slice.")


def test_a_pending_check_says_how_to_get_the_reboot(node):
    found = verify.verify(node, stage(node, PARTITIONED)[0], awaits_reboot=True)
    line, _, hint = lines_of("generation", found)
    assert line == "pending_reboot The node does not run the planned tuning (generation)"
    assert hint == "Run tune-worker.yml with node_tuning_reboot=true."


def test_what_could_not_be_seen_is_called_neither_right_nor_wrong(low_noise):
    low_noise.is_root = False
    line = lines_of("slices.job_cpus", verify.verify_running(low_noise))[0]
    assert line == "unknown No test job could be started (slices.job_cpus)"


def test_a_check_from_the_bmc_gets_its_sentence_blocks_and_keeps_its_json(node):
    record = {"id": "bios.attribute.Cpu.Smt", "status": "fail", "wanted": "Off", "found": "On", "hint": "Reboot."}
    found = verify.verify(node, tune(node, only(thp="never")), bmc_checks=[record])
    assert "\nBIOS\n  fail  The BIOS does not have Cpu.Smt set as pinned  (bios.attribute.Cpu.Smt)\n" in verify.table(
        found
    )
    assert verify.blocking_failures(found) == ["bios.attribute.Cpu.Smt"]
    assert verify.outcome(found)["checks"][-1] == record


def test_checks_that_could_not_be_run_block_only_if_their_area_does(partitioned):
    del partitioned.programs["numactl"]
    assert verify.is_blocking(checks(partitioned)["virtual_numa"])
    blocking = {area.name for area in AREAS if area.blocks}
    assert blocking == {
        "bios",
        "kernel",
        "microcode",
        "virtual_numa",
        "hugepages",
        "slices",
        "hugetlb_limits",
        "memory",
    }

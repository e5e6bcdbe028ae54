"""Which nodes a rule is for, what it overrides, and YAML's traps in the pins."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.operations.plan_summary import summary
from plugins.module_utils.policy.variables import resolve

from .node_steps import plan

SETTING = {"thp": "never"}


def rule(name="r", **match):
    return {"name": name, "match": match, "set": SETTING}


def matched(node, *rules):
    return plan(node, {"hardware": list(rules)})["hardware_rule"]


@pytest.mark.parametrize(
    "match",
    [
        {"vendor": "GenuineIntel", "family": 6, "model": 85, "stepping": 7},
        {"vendor": " intel", "model": "0x55", "stepping": "7"},
        {"stepping": [4, 7]},
        {"product_name": "l?B ", "bios_version": "1.*"},
    ],
)
def test_a_rule_matches_in_each_way_of_writing_it(node, match):
    assert matched(node, rule(**match)) == "r"


@pytest.mark.parametrize(
    "match",
    [{"model": 85, "stepping": 6}, {"vendor": "amd"}, {"product_name": "La"}, {"sys_vendor": "*"}, {"stepping": []}],
)
def test_every_field_must_match(node, match):
    assert matched(node, rule(**match)) is None


def test_brackets_are_text(node):
    node.machine.write("sys/class/dmi/id/bios_version", "-[U8E122J-1.51]-")
    assert matched(node, rule(bios_version="-[U8E*]-")) == "r"


def test_the_first_match_overrides_the_variables_and_the_plan_says_so(node):
    first = {"match": {"family": 6}, "set": {"node_tuning_thp": "never", "thp_defrag": None, "profile": "throughput"}}
    rules = [rule("other", family=15), first, rule("later", model=85)]
    planned = plan(node, {"profile": "none", "thp": "madvise", "thp_defrag": "never", "hardware": rules})
    assert planned["generation"]["sections"]["thp"] == {"enabled": "never", "defrag": "defer+madvise"}
    assert (planned["sources"]["thp"], planned["sources"]["thp_defrag"]) == ("rule", "profile")
    assert "rule:       2\n" in summary(planned)


def test_a_refusal_names_the_rule(node):
    with pytest.raises(TuningError, match=r"housekeeping_cpus = '0-99'.*from hardware rule big"):
        plan(node, {"hardware": {"name": "big", "match": {"family": 6}, "set": {"housekeeping_cpus": "0-99"}}})


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ({"match": {"steping": 2}, "set": SETTING}, "'steping' is not a field"),
        ({"match": {"family": 16, "stepping": None}, "set": SETTING}, "rule 1, stepping"),
        ({"match": {"vendor": "Dell"}, "set": SETTING}, "the machine's is sys_vendor"),
        ({"match": {}, "set": SETTING}, "needs both match and set"),
        ({"match": {"bios_version": 2.5}, "set": SETTING}, 'quote it, as in "2.50"'),
        ({"match": {"family": 1}, "set": {"kernal": "newest"}}, "rule 1: .*the nearest is node_tuning_kernel"),
        (
            {"match": {"family": 1}, "set": {"bmc_password": "hush"}},
            "bmc_password cannot depend on the hardware; set it in the inventory$",
        ),
    ],
)
def test_a_bad_rule_is_refused_on_every_node(written, reason):
    with pytest.raises(TuningError, match=reason):
        resolve({"hardware": [written]})


@pytest.mark.parametrize(("stepping", "is_warned"), [(2, True), (3, False)])
def test_erratum_298_gets_a_warning(node, stepping, is_warned):
    text = node.read("/proc/cpuinfo").replace("GenuineIntel", "AuthenticAMD").replace("y\t: 6", "y\t: 16")
    node.machine.write("proc/cpuinfo", text.replace(": 85", ": 2").replace("g\t: 7", f"g\t: {stepping}"))
    assert ("erratum 298" in " ".join(plan(node, {})["warnings"])) == is_warned


@pytest.mark.parametrize(
    "written",
    [
        {"signature": "06-3F-02", "revision": 60},
        {"signature": 0x306F2, "revision": "0x3C"},
        {"signature": "0x000306f2", "revision": "60"},
        {"family": 6, "model": "0x3f", "stepping": 2, "revision": "0x0000003c"},
    ],
)
def test_a_revision_is_the_same_in_hex_and_as_yaml_reads_it(written):
    expected = {"signature": "06-3f-02", "revision": 0x3C, "is_minimum": False, "files": []}
    assert resolve({"microcode": written}).values["microcode"] == [expected]


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"bios": {"version": 2.5}}, 'quote it, as in "2.50"'),
        ({"bios": {"version": 8}}, "quote it"),
        ({"bios": {"attributes": {"MemFrequency": 2.5}}}, "MemFrequency: .*quote it"),
        ({"bios": {"command": "flash"}}, "name that version too"),
        ({"bios": {"smt": False}}, "'smt' is not a field"),
        ({"kernel": 6.1}, "quote it"),
        ({"kernel": "6.1.0-1; reboot"}, "what 'uname -r' prints"),
        ({"kernel": {"release": "6.1.0-1", "packages": ["--nogpgcheck"]}}, "a package's name"),
        ({"kernel": {"release": "6.1.0-1", "packages": [{"file": "k.rpm", "sha256": "abc"}]}}, "64 hex digits"),
        (
            {"kernel": {"release": "6.1.0-1", "repository": "https://me:hush@mirror/el"}},
            "^[^@]*without a user or password$",
        ),
        ({"kernel": {"release": "newest", "packages": ["kernel"]}}, "installed already"),
        ({"microcode": {"signature": "06-3f-02", "revision": "3c"}}, "in hex with its 0x"),
        ({"microcode": {"signature": "06-3f-02"}}, "either a revision or a minimum"),
        ({"microcode": {"signature": "haswell", "revision": 1}}, "no CPU signature"),
        ({"microcode": [{"signature": "06-3f-02", "revision": 1}] * 2}, "more than one pin"),
        ({"bmc_url": "http://bmc"}, "https://HOST:PORT"),
        ({"bmc_password": 123456}, "^[^1]*quote it"),
    ],
)
def test_a_pin_that_cannot_be_meant_is_refused(variables, reason):
    with pytest.raises(TuningError, match=reason):
        resolve(variables)


@pytest.mark.parametrize("written", [{}, {"version": None}, {"attributes": {"smt": None}}])
def test_a_bios_pin_that_pins_nothing_is_none(written):
    assert resolve({"bios": written}).values["bios"] is None

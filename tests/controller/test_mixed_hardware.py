"""The example inventory gives Pisa's and GridPP's machines their pins, and no other."""

import pytest
import yaml

from plugins.module_utils.policy.variables import for_hardware
from plugins.plugin_utils.site_variables import read_policy

from .playbooks import PROJECT


@pytest.mark.parametrize(
    ("cpu", "rule", "kernel", "revisions"),
    [
        (("AuthenticAMD", 16, 2, 2), "opteron-b2", "4.18.0-e298.1", []),
        (("AuthenticAMD", 16, 2, 3), None, "newest", []),
        (("GenuineIntel", 6, 63, 2), "haswell", "newest", [0x3A]),
    ],
)
def test_each_machine_gets_its_own_pins(cpu, rule, kernel, revisions):
    variables = yaml.safe_load((PROJECT / "inventories/mixed-hardware/hosts.yml").read_text())["workers"]["vars"]
    written = read_policy({**variables, "node_tuning_bmc_url": "bmc"}, lambda value: value)
    described = dict(zip(("vendor", "family", "model", "stepping"), cpu, strict=True))
    policy = for_hardware(written, {"cpu": described, "dmi": {"sys_vendor": "Dell Inc."}})
    assert (policy.rule, policy.values["kernel"]["release"]) == (rule, kernel)
    assert [pin["revision"] for pin in policy.values["microcode"]] == revisions

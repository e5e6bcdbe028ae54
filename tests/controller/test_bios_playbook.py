"""The plan and the BIOS module as an administrator runs them, at -vvv, against a BMC of each vendor."""

import base64
import contextlib
import json

import pytest
import yaml

from tests.unit.machine import Machine, needs_data

from .fake_bmc import DELL, HPE, LENOVO, PASSWORD, SUPERMICRO, USER, FakeBmc
from .playbooks import run_playbook

pytestmark = needs_data
VENDORS = (DELL, HPE, LENOVO, SUPERMICRO)
WRONG_PASSWORD = "wr0ng-Pa55"
FAULTS = {
    "misspelt": (
        {"bios": {"attributes": {"LogicalPorc": False}}},
        "no attribute LogicalPorc; the nearest is LogicalProc",
    ),
    "outside": ({"bios": {"attributes": {"LogicalProc": "Maybe"}}}, "its values are Disabled, Enabled"),
    "foreign": ({}, "BIOS change is pending (BootMode)"),
    "password": ({"bmc_password": WRONG_PASSWORD}, "401: it refuses the login"),
    "busy": ({}, "503: it is still busy after 3 tries"),
    "silent": ({"bmc_timeout": 1}, "no answer in 1 s"),
    "userinfo": ({"bmc_url": f"https://{USER}:{WRONG_PASSWORD}@127.0.0.1"}, "without a user or password"),
    "template": ({"bmc_password": f"a{{%{WRONG_PASSWORD}"}, "needs !unsafe"),
    "command": (
        {"bios": {"version": "2", "command": "flash -p '{{ node_tuning_bmc_password }}'"}},
        "the command holds the BMC",
    ),
    "unquoted": ({"bios": {"version": 2.5}}, 'quote it, as in "2.50"'),
}
PLAY = """
- hosts: all
  gather_facts: false
  roles: [hpc.node_tuning.plan]
  tasks:
    - hpc.node_tuning.node_bios:
        attributes: "{{ _node_tuning.policy.bios.attributes }}"
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One run, in which each host has a BMC of its own."""
    directory = tmp_path_factory.mktemp("bios")
    shared = {
        "root": str(Machine(directory / "node").root),
        "report_dir": str(directory),
        "bios": {"attributes": {"smt": False}},
    }
    with contextlib.ExitStack() as stack:
        bmcs = {
            name: stack.enter_context(FakeBmc(name if name in VENDORS else DELL, tmp_path_factory.mktemp("bmc")))
            for name in (*VENDORS, *FAULTS)
        }
        bmcs["foreign"].schedule(BootMode="Other")
        bmcs["busy"].busy_answers, bmcs["silent"].is_silent = 99, True
        given = {name: {**shared, **bmc.variables, **FAULTS.get(name, [{}])[0]} for name, bmc in bmcs.items()}
        hosts = {name: {f"node_tuning_{key}": value for key, value in each.items()} for name, each in given.items()}
        (directory / "hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts}}))
        (directory / "play.yml").write_text(PLAY)
        _, output = run_playbook("-vvv", "--diff", "-i", directory / "hosts.yml", directory / "play.yml")
    return output, bmcs, directory


@pytest.mark.parametrize("vendor", VENDORS)
def test_each_vendor_gets_its_change_and_the_plan_says_what_follows(run, vendor):
    output, bmcs, directory = run
    assert f"changed: [{vendor}]" in output
    assert [list(patch.values()) for patch in bmcs[vendor].patches] in ([["Disabled"]], [["Disable"]])
    plan = json.loads((directory / f"{vendor}.json").read_text())["plan"]
    assert [check["status"] for check in plan["bmc_checks"]] == ["fail"]
    assert "no automatic fallback" in " ".join(plan["warnings"])


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_fails_its_host_with_the_cause(run, fault):
    output, bmcs, _ = run
    assert FAULTS[fault][1] in output.partition(f"fatal: [{fault}]")[2].split("fatal: [")[0]
    assert bmcs[fault].patches == []


def test_no_secret_is_in_the_output_or_in_a_report(run):
    output, _, directory = run
    text = output + "".join(path.read_text() for path in directory.glob("*.json"))
    assert "bmc_username" in text, "the output is verbose enough to show the policy"
    for secret in (PASSWORD, WRONG_PASSWORD):
        assert secret.strip() not in text
        assert base64.b64encode(f"{USER}:{secret}".encode()).decode() not in text
    assert "wr0ng" not in text
    assert "Traceback" not in output

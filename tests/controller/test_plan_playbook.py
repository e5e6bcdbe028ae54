"""plan.yml on a captured tree, through Ansible itself. A run costs seconds, so each has many hosts."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.unit.machine import Machine

from .playbooks import run_playbook

YAML_INVENTORY = """
all:
  hosts:
    yaml_typed:
      node_tuning_housekeeping_cpus: [0, 1]
      node_tuning_hugepages: [{size: 2M, count: 512}]
      node_tuning_kernel_args: [iommu=pt, "console=ttyS0,115200"]
      node_tuning_nohz_full: false
    yaml_text:
      pages: 512
      node_tuning_housekeeping_cpus: "0, 1"
      node_tuning_hugepages: [{size: 2 MiB, count: "{{ pages }}"}]
      node_tuning_kernel_args: iommu=pt console=ttyS0,115200
      node_tuning_nohz_full: "no"
    unknown_variable: {node_tuning_hugepage: 1}
    undefined_template: {node_tuning_hugepages: [{size: "{{ nowhere }}", count: 1}]}
    cut_argument: {node_tuning_kernel_args: [console=ttyS0,115200]}
    octal_revision: {node_tuning_microcode: [{signature: 06-55-07, revision: 05003707}]}
    half_a_core: {node_tuning_housekeeping_cpus: 0}
    huge_range: {node_tuning_housekeeping_cpus: 0-4000000000}
    no_capture: {node_tuning_root: "{{ inventory_dir }}/missing"}
"""
INI_INVENTORY = """
ini_none node_tuning_profile=partitioned node_tuning_huge_malloc=None
[line]
ini_line node_tuning_housekeeping_cpus=0,1 node_tuning_hugepages="[{size: 2m, count: 512}]" node_tuning_nohz_full=False
[line:vars]
node_tuning_kernel_args=["iommu=pt", "console=ttyS0,115200"]
[section]
ini_section
[section:vars]
node_tuning_housekeeping_cpus=0-1
node_tuning_hugepages=[{"size": "2048kB", "count": 512}]
node_tuning_kernel_args=iommu=pt console=ttyS0,115200
node_tuning_nohz_full=false
"""
EXTRA_VARIABLES = [
    "node_tuning_housekeeping_cpus=[0,1] node_tuning_nohz_full=false",
    "node_tuning_hugepages='[{size: 2MB, count: 512}]' node_tuning_kernel_args='iommu=pt console=ttyS0,115200'",
]


class Run(NamedTuple):
    status: int
    output: str
    reports: Path

    def plan(self, host):
        return json.loads((self.reports / f"{host}.json").read_text())["plan"]


def run_plan(directory, inventories, extra_variables=()):
    Machine(directory / "capture")
    shared = f"[all:vars]\nnode_tuning_root={directory}/capture\nnode_tuning_report_dir={directory}/reports\n"
    command = ["playbooks/plan.yml"]
    for name, text in {**inventories, "shared.ini": shared}.items():
        (directory / name).write_text(text)
        command += ["-i", directory / name]
    return Run(*run_playbook(*command, *(f"--extra-vars={text}" for text in extra_variables)), directory / "reports")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_plan(tmp_path_factory.mktemp("plan"), {"hosts.yml": YAML_INVENTORY, "hosts.ini": INI_INVENTORY})


def test_the_plan_is_printed_and_reported(run):
    plan = run.plan("yaml_typed")
    assert (plan["housekeeping_cpus"], plan["job_cpus"]) == ("0-1", "2-7")
    assert plan["hugepages"] == [{"size_kib": 2048, "node": node, "count": 256} for node in (0, 1)]
    assert plan["kernel_args"][0] == "irqaffinity=0-1"
    assert plan["kernel_args"][-2:] == ["iommu=pt", "console=ttyS0,115200"]
    assert "gives up: CPUs 0-1 to the system" in run.output
    assert "reboot: the running kernel lacks irqaffinity=0-1" in run.output


@pytest.mark.parametrize("host", ["yaml_text", "ini_line", "ini_section"])
def test_every_inventory_spelling_gives_the_same_plan(run, host):
    assert run.plan(host) == run.plan("yaml_typed")


def test_so_do_extra_variables(run, tmp_path):
    extra = run_plan(tmp_path, {"hosts.ini": "bare"}, EXTRA_VARIABLES)
    assert extra.status == 0, extra.output
    assert extra.plan("bare") == run.plan("yaml_typed")


@pytest.mark.parametrize(
    ("host", "words"),
    [
        ("unknown_variable", "node_tuning_hugepage is not a known variable; the nearest is node_tuning_hugepages"),
        ("undefined_template", "nowhere"),
        ("cut_argument", "YAML cuts an unquoted item of a list at each comma"),
        ("octal_revision", "this revision was read as 0x1407c7"),
        ("ini_none", "an INI file reads None as null, which would mean opt_in"),
        ("half_a_core", "node_tuning_housekeeping_cpus = 0: that is part of a core"),
        ("huge_range", "is past the highest possible CPU"),
        ("no_capture", "name a directory on the controller"),
    ],
)
def test_bad_input_fails_its_own_host_in_plain_words(run, host, words):
    assert words in run.output.partition(f"fatal: [{host}]")[2].partition("fatal:")[0]
    assert not (run.reports / f"{host}.json").exists()


def test_a_refusal_fails_the_run_without_a_traceback(run):
    assert run.status == 2
    assert "Traceback" not in run.output
    assert "Unexpected" not in run.output

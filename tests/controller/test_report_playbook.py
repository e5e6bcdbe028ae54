"""The report playbook, as the manual gives its command, with each ansible.cfg that the manual gives."""

import re
import shlex

import pytest

from tests.unit.machine import Machine

from .playbooks import PROJECT, run_playbook

PAGE = (PROJECT / "docs/reference/fleet-report.md").read_text()
COMMAND = shlex.split(re.search(r"(?m)^ansible-playbook (.*)", PAGE).group(1))
WITHOUT_AN_INVENTORY = shlex.split(re.search(r"If you have no inventory, add `(.*?)`", PAGE).group(1))


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    Machine(directory / "n1")
    given = f"node_tuning_root={directory}/n1 node_tuning_report_dir={directory}/reports"
    assert run_playbook("playbooks/plan.yml", "-i", "n1,", "-e", given)[0] == 0
    return (directory / "reports/n1.json").read_text()


@pytest.mark.parametrize(
    ("page", "has_inventory"),
    [("tutorial/first-slurm-site.md", True), ("tutorial/first-slurm-site.md", False), ("how-to/install.md", False)],
)
def test_the_page_is_written(page, has_inventory, reports, tmp_path):
    settings = re.search(r"(?ms)^\[defaults\]$.*?(?=^END$|^```)", (PROJECT / "docs" / page).read_text()).group()
    (tmp_path / "ansible.cfg").write_text(settings)
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/n1.json").write_text(reports)
    if has_inventory:
        (tmp_path / "hosts.ini").write_text("[workers]\nn[1:4]\n")
    status, output = run_playbook(
        *COMMAND,
        *([] if has_inventory else WITHOUT_AN_INVENTORY),
        directory=tmp_path,
        ANSIBLE_COLLECTIONS_PATH=str(PROJECT / "collections"),
    )
    assert (status, "1 node" in output, (tmp_path / "reports/index.html").exists()) == (0, True, True), output

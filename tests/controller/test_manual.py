"""The manual is current, and what it shows works."""

import fnmatch
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from plugins.module_utils.common import PREFIX
from plugins.module_utils.policy.variables import VARIABLES
from plugins.module_utils.settings.claims import Claims
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.state.live import LiveNode
from plugins.plugin_utils.site_variables import read_policy
from tests.unit.fake_kernel import FakeKernel
from tests.unit.machine import Machine
from tools import reference

from .playbooks import PROJECT, run_playbook

MANUAL = PROJECT / "docs"
PARTS = {"tutorial", "how-to", "concepts", "reference", "development"}
PAGES = [PROJECT / "README.md", *MANUAL.rglob("*.md"), *PROJECT.glob("roles/*/README.md")]
EXAMPLES = {
    "grid": ("wn101.example.org", "throughput"),
    "fugaku-like": ("lm01.example.org", "partitioned"),
    "mixed-hardware": ("wn001.example.org", "throughput"),
}


def test_the_references_are_current():
    stale = [page.name for page, text in reference.pages().items() if page.read_text() != text]
    assert stale == [], "run 'make docs'"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def is_in_the_archive(path):
    ignored = yaml.safe_load((PROJECT / "galaxy.yml").read_text())["build_ignore"]
    inside = Path(os.path.normpath(path)).relative_to(PROJECT)
    places = [str(place) for place in (inside, *inside.parents[:-1])]
    return not any(fnmatch.filter(places, pattern) for pattern in [*ignored, "galaxy.yml"])


def blocks(page, language):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", page.read_text())


def test_every_link_leads_somewhere_also_in_the_installed_collection():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or not is_in_the_archive(target) or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(PROJECT)}: {path}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("page", ["how-to/install.md", "tutorial/first-slurm-site.md"])
def test_the_commands_install_the_collection(page, tmp_path):
    """Without the line that installs Ansible, which needs a network."""
    script = re.sub("(?m)^.*pip install.*$", "", blocks(MANUAL / page, "sh")[0])
    script = script.replace("/path/to/the/checkout", str(PROJECT))
    environment = {"HOME": tmp_path, "PATH": f"{Path(sys.executable).parent}:{os.defpath}", "LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        ["sh", "-ec", f"{script}\nansible-playbook hpc.node_tuning.rollout --syntax-check"],
        cwd=PROJECT,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, f"playbook: {tmp_path}" in done.stdout) == (0, True), done.stdout + done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")], ids=lambda page: page.name)
def test_the_policy_accepts_each_example(page):
    for text in blocks(page, "yaml"):
        # What a site fills in: its own variables, and a checksum that the page cuts short.
        example = yaml.safe_load(re.sub("{{.*?}}", "site", re.sub("sha256: [0-9a-f]+…", f"sha256: {'f' * 64}", text)))
        if isinstance(example, dict):
            read_policy(example, lambda value: value)


def test_each_variable_playbook_role_and_module_that_a_page_names_exists():
    # Prometheus's gauges, GRUB's variables, and the setting that a page shows how to add.
    others = r"verify_\w+|blocking_failures|checks|check_passed|preset|default|mark|vfs_cache_pressure"
    places = ("playbooks/*.yml", "roles/*", "plugins/modules/*.py", "plugins/filter/*.py")
    known = {path.stem for pattern in places for path in PROJECT.glob(pattern)}
    unknown = []
    for page in PAGES:
        text = page.read_text()
        variables = set(re.findall(rf"\b{PREFIX}(?!(?:{others})\b)([a-z0-9_]*[a-z0-9])\b", text)) - set(VARIABLES)
        names = set(re.findall(r"\bhpc\.node_tuning\.([a-z_]+)", text)) - known
        unknown += [f"{page.name}: {name}" for name in sorted(variables | names)]
    assert unknown == []


def test_the_index_lists_every_page_and_each_is_in_one_of_the_five_parts():
    pages = {page.relative_to(MANUAL) for page in MANUAL.rglob("*.md") if page != MANUAL / "README.md"}
    assert {str(page.parent) for page in pages} == PARTS
    assert set(re.findall(r"\]\((\w[\w/-]+\.md)", (MANUAL / "README.md").read_text())) == set(map(str, pages))


@pytest.mark.parametrize(
    "name", sorted({path.parent.name for path in PROJECT.glob("inventories/*/hosts.yml")} - {"lab"})
)
def test_each_example_inventory_plans(name, tmp_path):
    Machine(tmp_path / "node", cores=8, node_gib=128)
    host, profile = EXAMPLES[name]
    given = f"node_tuning_root={tmp_path}/node node_tuning_report_dir={tmp_path}"
    status, output = run_playbook("-i", f"inventories/{name}", "--limit", host, "-e", given, "playbooks/plan.yml")
    assert status == 0, output
    plan = json.loads((tmp_path / f"{host}.json").read_text())["plan"]
    assert (plan["profile"], plan["blockers"]) == (profile, [])


def test_an_inventory_that_cannot_be_read_fails_the_run(tmp_path):
    (tmp_path / "hosts.yml").write_text("workers:\n\thosts: {wn001: {}}\n")
    status, output = run_playbook("-i", tmp_path / "hosts.yml", "playbooks/plan.yml")
    assert (status, "Tabs are usually invalid" in output) == (1, True)
    assert run_playbook("playbooks/plan.yml", "--list-hosts")[0] == 0


def test_the_worked_example_of_an_area_applies_and_verifies(tmp_path):
    (source,) = re.findall(r"(?s)```python\n(.*?)```", (PROJECT / "docs/development/architecture.md").read_text())
    defined = {"__package__": "plugins.module_utils.areas", "__name__": "example"}
    exec(source, defined)
    area, node, mask = defined["Steering"](), FakeKernel(tmp_path), defined["_MASK"]
    node.machine.write(mask, "00")
    context = SimpleNamespace(values={"steering": False}, cpus=SimpleNamespace(housekeeping={0, 1}))
    assert area.plan(context) is None
    context.values["steering"] = True
    section = area.plan(context)
    live = LiveNode(node, {"sections": {area.name: section}})
    assert [check.status for check in area.verify(section, live)] == ["fail"]
    area.apply(section, live, Claims(Changes(node), area.name))
    assert [check.status for check in area.verify(section, live)] == ["pass"]
    Claims(Changes(node), area.name).finish()
    assert node.read(mask) == "00"


def test_no_page_has_a_placeholder_or_a_check_without_its_sentence():
    assert [page.name for page in PAGES if re.search(r"@@|(pass|fail) {3,}\(", page.read_text())] == []

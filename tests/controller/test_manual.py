"""The manual is current, and what it shows works."""

import json
import re
from types import SimpleNamespace

import pytest

from plugins.module_utils.settings.claims import Claims
from plugins.module_utils.state.changes import Changes
from plugins.module_utils.state.live import LiveNode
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


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(PROJECT)}: {path}#{anchor}")
    assert broken == []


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

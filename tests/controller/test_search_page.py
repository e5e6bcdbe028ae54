"""search/index.html in a real browser."""

import pytest

from plugins.plugin_utils.search import records
from plugins.plugin_utils.search.course import steps_of
from plugins.plugin_utils.search.results import write_results
from tests.unit.conftest import node, prepared_node

from .browser import browser, needs_browser
from .searched import search, space_of, with_clocks, won_by
from .test_change_page import MARKUP

__all__ = ["browser", "node", "prepared_node"]
pytestmark = needs_browser
_CENTRES = "[...document.querySelectorAll('{}')].map((it) => it.getBoundingClientRect()).map((box) => [{}, {}])"


def benchmark(changes):
    if changes.get("thp") == "madvise" and "zone_reclaim" in changes:
        return records.CRASHED, "The benchmark ended with status 137."
    clock = changes.get("max_perf_pct", 100) / 100
    speed = 100 * clock**0.2 * (1.06 if "smt" in changes else 1) * (0.92 if changes.get("thp") == "never" else 1)
    return speed, 150 + 200 * clock**2


def page_of(directory, finished):
    write_results(str(directory), finished)
    return directory / "search/index.html"


def centres(browser, selector):
    return browser.evaluate(_CENTRES.format(selector, "box.x + box.width / 2", "box.y + box.height / 2"))


def test_the_page_has_the_answer_the_effects_the_course_and_the_trade(browser, node, tmp_path):
    made = space_of(with_clocks(node))
    finished = search(made, benchmark, meter="RAPL", goal=records.LEAST_ENERGY, speed_loss=0.05)
    browser.open(page_of(tmp_path, finished))
    assert browser.texts("h1") == ["Search for the least energy within a loss of 5% of speed"]
    assert f"by {finished.answer.energy.value:+.1%} (95% interval" in browser.texts("#answer h2")[0]
    assert ["max_perf_pct", "100", "70"] in browser.rows("#answer")
    effects = {(row[0], row[2]): row[4] for row in browser.rows("#effects")}
    assert len(effects) == sum(len(choice.values) - 1 for choice in made.choices)
    assert float(effects["thp", "never"].removesuffix("%")) == pytest.approx(100 - 100 / 0.92, abs=2)

    measured = [run for run in finished.runs if run.outcome == records.MEASURED]
    counts = [len(centres(browser, f"#course {each}")) for each in ("circle", "text.bad", "line.reboot")]
    assert counts == [len(measured), len(finished.runs) - len(measured), finished.reboots]
    assert min(counts) > 0
    places = centres(browser, "#trade circle")
    by_place = sorted(zip(places, measured, strict=True), key=lambda pair: pair[0][0])
    assert by_place[-1][1] == max(measured, key=lambda run: run.speed)
    assert max(by_place, key=lambda pair: pair[0][1])[1] == min(measured, key=lambda run: run.watts / run.speed)
    assert len(centres(browser, "#trade line.limit")) == 1


def test_without_a_meter_the_page_says_so_and_shows_no_energy(browser, node, tmp_path):
    browser.open(page_of(tmp_path, search(space_of(node), lambda _: (100, 300), budget=16)))
    assert browser.texts("#answer h2") == ["Nothing beats today's policy."]
    assert browser.texts("#trade p") == [
        "The nodes have no energy meter, so no energy was measured, and none is estimated."
    ]
    assert browser.texts("#trade svg, #answer table") == []
    assert "Watts" not in browser.evaluate("document.querySelector('#runs').textContent")
    assert "governor, boost" in browser.texts("#left-out li")[0]


def test_each_run_is_set_against_today_on_its_own_node():
    def run(level, node, boot, speed):
        outcome = records.MEASURED if speed else records.REFUSED
        return records.Run((level,), node, boot, records.SEARCH, outcome, speed)

    runs = [
        run(0, "a", "1", 100),
        run(0, "b", "2", 50),
        run(1, "a", "", None),
        run(1, "b", "3", 75),
        run(1, "c", "4", 150),
    ]
    assert [(each.number, each.follows_reboot, each.gain) for each in steps_of(runs, records.SPEED)] == [
        (1, False, 0),
        (2, False, 0),
        (None, False, None),
        (3, True, 0.5),
        (4, False, 1),
    ]


@pytest.mark.parametrize("outcomes", [[], [records.REFUSED], [records.NO_BOOT, records.INTERRUPTED]])
def test_a_search_without_any_score_has_a_page(browser, node, tmp_path, outcomes):
    finished = won_by(space_of(node, {"thp": "never"}), (0,), meter="RAPL")
    runs = [records.Run((1,), "n1", "", records.SEARCH, outcome, detail="why") for outcome in outcomes]
    answer = records.Answer((0,), None, (0, 0), None, None, None, (records.Effect(0, 1, len(runs), None),))
    browser.open(page_of(tmp_path, finished._replace(runs=runs, answer=answer)))
    assert browser.texts("#answer h2")[0].startswith("No run of the benchmark gave a score")
    assert [row[-1] for row in browser.rows("#runs")] == [f"{outcome} why" for outcome in outcomes]


@pytest.mark.parametrize("width", [1280, 420])
def test_markup_stays_text(browser, node, tmp_path, width):
    node.machine.write("/proc/sys/kernel/core_pattern", "core")
    value = f"a{MARKUP}"
    made = space_of(node, {"sysctl": {"kernel.core_pattern": value, "vm.typo": value}, "thp": "never"})

    def benchmark(changes):
        return (records.CRASHED, MARKUP) if "thp" in changes else (110 if changes else 100, 300)

    finished = search(made, benchmark, node=f"n\u202e{MARKUP}", meter=MARKUP, budget=16)
    browser.open(page_of(tmp_path, finished._replace(hardware=MARKUP, stopped=MARKUP)), width=width)
    browser.click("#runs summary")
    assert browser.rows("#answer") == [["sysctl kernel.core_pattern", "core", value]]
    failed = next(row for row in browser.rows("#runs") if "thp=never" in row[2])
    assert (failed[1], failed[-1]) == (rf"n\u202e{MARKUP}", f"failed {MARKUP}")
    assert [MARKUP in each for each in browser.texts("header, section")] == [True] * 7
    assert browser.evaluate("document.querySelectorAll('img, script, link, [src]').length") == 0
    assert browser.evaluate("document.documentElement.scrollWidth") <= width

"""diagnosis/index.html in a real browser."""

import pytest

from plugins.plugin_utils.diagnosis import page
from plugins.plugin_utils.diagnosis.findings import examine

from . import synthetic_fleet
from .browser import browser, needs_browser
from .synthetic_diagnoses import BACKUP, RUN, THROTTLED, TICK, VMSTAT, Source, diagnosis, save
from .test_change_page import MARKUP

__all__ = ["browser"]
pytestmark = needs_browser


def page_of(directory):
    path = directory / "diagnosis" / "index.html"
    page.write(path, examine(directory, RUN, []))
    return path


def test_the_page_shows_causes_by_kind_class_and_node_and_what_the_slow_node_has(browser, tmp_path):
    for name, bios, more in (("n1", "1.0", []), ("n2", "1.0", []), ("n3", "0.9", [BACKUP, THROTTLED])):
        save(tmp_path, name, diagnosis(TICK, VMSTAT, *more))
        report = synthetic_fleet.document()
        report["facts"]["dmi"]["bios_version"] = bios
        synthetic_fleet.save(tmp_path, name, report)
    save(tmp_path, "big", diagnosis(TICK), synthetic_fleet.Kind("Other"))
    save(tmp_path, "old", diagnosis(TICK), run="another")
    browser.open(page_of(tmp_path))
    assert browser.texts("#totals b") == ["4", "1", "2.1%", "0", "1"]
    assert [[row[0].split("\n")[0], *row[1:3]] for row in browser.rows(".excesses")] == [
        [THROTTLED.name, "present", "none"],
        [BACKUP.name, "7.5%", "none"],
    ]
    assert browser.rows(".contrasts") == [["BIOS", "0.9", "1.0", "1 of 1 slow node, and 0 of 2 fast peers"]]
    assert browser.texts("#kinds summary b") == ["Processes", "Timers", "Kernel workers", "Throttling"]
    assert [row[1:3] for row in browser.rows("#classes")] == [["3", "0.22%"], ["1", "0.20%"]]
    assert [row[0] for row in browser.rows("#nodes")] == ["n3 slow", "n1", "n2", "big", "old under 2 minutes old"]


def test_a_mark_is_at_its_cpu_and_its_time_and_a_link_opens_the_timeline(browser, tmp_path):
    for name in ("n1", "n2", "n3"):
        save(tmp_path, name, diagnosis(BACKUP._replace(cpus=(6,)), cpus=range(4, 8)))
    browser.open(page_of(tmp_path))
    browser.click("#nodes a[href='#node-2']")
    assert browser.evaluate("document.querySelector('#node-2').checkVisibility()")
    box = "(({x, y, width}) => [x, y, width])(document.querySelector('#node-2 path.thread.strength-3').getBBox())"
    assert browser.evaluate(box) == [20, 2, 50]
    labels = browser.evaluate("[...document.querySelectorAll('#node-2 text')].map((it) => it.textContent)")
    assert labels[labels.index("CPU 6") :][:4] == ["CPU 6", "30%", "CPU 7", "0%"]


def test_what_is_drawn_is_bounded_and_the_page_says_so(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_ROWS", 18)
    for number in range(20):
        more = [BACKUP._replace(cpus=(299,), share=0.6)] * (number == 19)
        save(tmp_path, f"n{number}", diagnosis(VMSTAT, *more, cpus=range(300)))
    browser.open(page_of(tmp_path))
    assert browser.texts("#bound")[0].startswith("Only the first 16 of the 20 nodes are drawn.")
    assert (len(browser.rows("#nodes")), browser.texts("#nodes > p")) == (18, ["This leaves out 2 further nodes."])
    first = browser.evaluate("document.querySelector('#node-0').textContent")
    assert ("Only the 256 CPUs that lost most" in first, "60% on 299" in first) == (True, True)


@pytest.mark.parametrize("width", [1280, 420])
def test_markup_stays_text_wherever_a_node_has_a_say(browser, tmp_path, width):
    hardware = {"platform": MARKUP, "cpu": MARKUP, "sockets": 1}
    found = diagnosis(TICK, Source("thread", f"\u202e\udcff{MARKUP}", 0.5)) | {"notes": [MARKUP]}
    found["causes"][0]["command"] = MARKUP
    save(tmp_path, f"a{MARKUP}", found, hardware=hardware, asked_cpus=MARKUP)
    failure = {"at": synthetic_fleet.AT, "reason": MARKUP}
    save(tmp_path, f"b{MARKUP}", diagnosis(TICK), hardware=hardware, asked_cpus=MARKUP, out_of_date=failure)
    browser.open(page_of(tmp_path), width=width)
    assert browser.texts("#failures td") == [f"b{MARKUP}", MARKUP]
    assert browser.rows(".excesses")[0][0].startswith(f"\\u202e\\udcff{MARKUP}")
    assert browser.texts(".excesses code") == [MARKUP]
    assert browser.evaluate("[document.images.length, document.documentElement.scrollWidth <= innerWidth]") == [0, True]

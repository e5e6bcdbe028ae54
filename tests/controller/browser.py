"""Use a page in Chromium as a person would. It speaks the DevTools protocol over two pipes, so it opens no port."""

import contextlib
import itertools
import json
import os
import select
import shutil
import subprocess
from pathlib import Path

import pytest

needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
_PATIENCE_S = 120


class Browser:
    def __init__(self, requests, answers, downloads):
        self._requests, self._answers, self._downloads = requests, answers, downloads
        self._numbers, self._unread, self._events, self._session = itertools.count(), b"", [], {}
        self._call(
            "Browser.setDownloadBehavior", behavior="allowAndName", downloadPath=str(downloads), eventsEnabled=True
        )
        tab = self._call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self._call("Target.attachToTarget", targetId=tab, flatten=True)
        for domain in ("Page", "Runtime"):
            self._call(f"{domain}.enable")

    def _next(self):
        while b"\0" not in self._unread:
            assert select.select([self._answers], [], [], _PATIENCE_S)[0], "Chromium does not answer"
            more = os.read(self._answers, 1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        assert message.get("method") not in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening"), message
        return message

    def _call(self, method, **params):
        number = next(self._numbers)
        request = {"id": number, "method": method, "params": params, **self._session}
        os.write(self._requests, json.dumps(request).encode() + b"\0")
        while (message := self._next()).get("id") != number:
            self._events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _await(self, method, **wanted):
        while True:
            event = self._events.pop(0) if self._events else self._next()
            if event.get("method") == method and wanted.items() <= event["params"].items():
                return event["params"]

    def open(self, page: Path, address="", width=1280, height=900):
        self._call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        # From a page to another address of the same one, nothing would be loaded.
        for url in ("about:blank", page.as_uri() + address):
            self._events.clear()
            self._call("Page.navigate", url=url)
            self._await("Page.loadEventFired")
        return self

    def evaluate(self, expression):
        answer = self._call("Runtime.evaluate", expression=expression, returnByValue=True, userGesture=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def _each(self, selector, expression):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((it) => {expression})")

    def texts(self, selector):
        return self._each(selector, "it.innerText.trim()")

    def rows(self, selector):
        return self._each(f"{selector} tbody tr", "[...it.cells].map((cell) => cell.innerText.trim())")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def enter(self, selector, value):
        """Into a text field, or as the choice of a list."""
        events = "['input', 'change'].map((kind) => it.dispatchEvent(new Event(kind)))"
        assert self._each(selector, f"[it.value = {json.dumps(value)}, it.value, {events}][1]") == [value]

    def download(self, selector):
        self.click(selector)
        return (self._downloads / self._await("Browser.downloadProgress", state="completed")["guid"]).read_bytes()


@contextlib.contextmanager
def started(directory: Path):
    (theirs_in, requests), (answers, theirs_out) = os.pipe(), os.pipe()
    options = "--headless --no-sandbox --disable-background-networking --remote-debugging-pipe"
    # Chromium wants the pipes as its descriptors 3 and 4.
    script = f'exec chromium {options} --user-data-dir="$0" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
    with subprocess.Popen(["sh", "-c", script, directory / "profile"], stdin=theirs_in, stdout=theirs_out) as process:
        os.close(theirs_in)
        os.close(theirs_out)
        try:
            yield Browser(requests, answers, directory)
        finally:
            process.terminate()
            os.close(requests)
            os.close(answers)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with started(tmp_path_factory.mktemp("browser")) as running:
        yield running

"""index.html: one file that needs no network."""

import base64
import hashlib
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path

import jinja2
from markupsafe import Markup

from ...module_utils.host.tree import Host
from ...module_utils.state.changes import replace_file
from ..rollout.directory import Directory
from ..rollout.status import Status, read_status
from .findings import Fleet
from .page_data import Pool, node_details, overview
from .summary import printable, summarise

PAGE = "index.html"
REPORT_ROLE = Path(__file__).parents[3] / "roles" / "report"
_SCRIPTS = ("elements.js", "data.js", "plots.js", "node.js", "csv.js", "rollout.js", "findings.js", "fleet.js")
# The browser parses a batch of details only when one of its nodes is opened.
_BATCH = 100


def write_page(directory: Path, fleet: Fleet) -> None:
    replace_file(Host(), str(directory / PAGE), render_page(fleet, read_status(Directory(str(directory)))))


def templates_of(role: Path) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(role / "templates"), autoescape=True, undefined=jinja2.StrictUndefined
    )


def render_page(fleet: Fleet, rollout: Status | None = None) -> bytes:
    environment = templates_of(REPORT_ROLE)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    script = "\n".join(asset(name) for name in _SCRIPTS)
    pool = Pool()
    batches = (
        [node_details(node, fleet.lags.get(node, []), pool) for node in fleet.nodes[first : first + _BATCH]]
        for first in range(0, len(fleet.nodes), _BATCH)
    )
    page = environment.get_template("index.html.j2").render(
        made=datetime.now(timezone.utc),
        style=asset("report.css"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        summary=summarise(fleet),
        has_rollout=rollout is not None,
        overview={**overview(fleet, pool), "batch": _BATCH, "rollout": rollout},
        batches=batches,
        pool=pool.numbers,
    )
    return page.encode()


def render_plain_page(role: Path, name: str, context: Mapping[str, object]) -> bytes:
    """A page without a script, from the role's NAME.html.j2 and NAME.css on top of this report's styles."""
    environment = templates_of(role)
    # A character that turns the direction of writing could make a name read as another.
    environment.finalize = lambda value: (
        printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
    )
    style = asset("report.css") + (role / "files" / f"{name}.css").read_text(encoding="utf-8")
    return environment.get_template(f"{name}.html.j2").render(context, style=style).encode()


def asset(name: str) -> str:
    return (REPORT_ROLE / "files" / name).read_text(encoding="utf-8")

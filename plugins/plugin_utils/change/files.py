"""Store the change document: as a page that needs no network and no script, as text and as JSON."""

from pathlib import Path

from ...module_utils.host.tree import Host
from ...module_utils.state.changes import replace_file
from .. import documents
from ..fleet.page import render_plain_page
from . import phrases, text
from .document import Document
from .wording import count

# A folder of its own, since every JSON file beside the nodes' is taken for a node's.
FOLDER, PAGE = "change", "change.html"
_ROLE = Path(__file__).parents[3] / "roles" / "plan"


def write(page: Path, document: Document) -> None:
    with documents.exclusive(page.parent):
        documents.write(page.with_suffix(".json"), document)
        replace_file(Host(), str(page.with_suffix(".txt")), f"{text.render(document)}\n".encode())
        replace_file(Host(), str(page), render_page(document))


def render_page(document: Document) -> bytes:
    return render_plain_page(_ROLE, "change", {**document, "phrases": phrases, "count": count})

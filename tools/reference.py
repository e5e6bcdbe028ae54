"""Write the variable and module references from the argument spec and the plugins' own documentation."""

import ast
import re
from pathlib import Path
from typing import Any

import yaml

PROJECT = Path(__file__).resolve().parent.parent
_SPEC = "roles/plan/meta/argument_specs.yml"
Spec = dict[str, Any]


def _texts(path: Path) -> dict[str, str]:
    """The file's string constants, read without importing it."""
    assignments = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    return {
        ast.unparse(node.targets[0]): node.value.value
        for node in assignments
        if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    }


def _prose(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b(?:RV|[CMOV])\(((?:[^()]|\([^()]*\))*)\)", r"`\1`", text)


def _table(headings: list[str], rows: list[list[str]]) -> list[str]:
    lines = [headings, ["---"] * len(headings), *rows]
    return ["\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)] * bool(
        rows
    )


def _option_rows(options: Spec, prefix: str = "") -> list[list[str]]:
    rows = []
    for name, option in options.items():
        traits = [option["type"], *["required"] * option.get("required", False)]
        traits += ["one of " + " ".join(f"`{each}`" for each in option["choices"])] if "choices" in option else []
        traits += [f"default `{option['default']}`"] if option.get("default") not in (None, "") else []
        rows.append([f"`{prefix}{name}`", ", ".join(traits), _prose(option["description"])])
        rows += _option_rows(option.get("suboptions", {}), f"{prefix}{name}.")
    return rows


def _plugin(path: Path, fragments: dict[str, str]) -> list[str]:
    texts = _texts(path)
    documentation = yaml.safe_load(texts["DOCUMENTATION"])
    options: Spec = {}
    for fragment in documentation.get("extends_documentation_fragment", []):
        name = fragment.removeprefix("hpc.node_tuning.attributes").lstrip(".").upper() or "DOCUMENTATION"
        options.update(yaml.safe_load(fragments[name])["options"])
    options.update(documentation.get("options") or {})
    returned = yaml.safe_load(texts["RETURN"]) or {}
    return [
        f"## `{path.stem}`" + (" (filter)" if path.parent.name == "filter" else ""),
        f"{documentation['short_description']}. {_prose(documentation['description'])}",
        *_table(["Option", "Type", "Meaning"], _option_rows(options)),
        *_table(["Returns", "Type", "Meaning"], _option_rows(returned)),
        f"```yaml\n{texts['EXAMPLES'].strip()}\n```",
    ]


def _modules() -> list[str]:
    fragments = _texts(PROJECT / "plugins/doc_fragments/attributes.py")
    paths = [path for kind in ("modules", "filter") for path in sorted((PROJECT / "plugins" / kind).glob("[!_]*.py"))]
    return [
        "# Modules and filters",
        "`make docs` writes this page from the plugins' documentation. Each name is under `hpc.node_tuning`.",
        *(block for path in paths for block in _plugin(path, fragments)),
    ]


def _variables() -> list[str]:
    entry_points = yaml.safe_load((PROJECT / _SPEC).read_text())["argument_specs"]
    options = {name: option for entry in entry_points.values() for name, option in entry["options"].items()}
    return [
        "# Variables",
        f"`make docs` writes this page from the [argument spec](../../{_SPEC}).",
        _prose(entry_points["main"]["description"]),
        *_table(["Variable", "Meaning"], [[name, meaning] for name, _type, meaning in _option_rows(options)]),
    ]


def pages() -> dict[Path, str]:
    blocks = {"variables": _variables(), "modules": _modules()}
    return {PROJECT / f"docs/reference/{name}.md": "\n\n".join(each) + "\n" for name, each in blocks.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)

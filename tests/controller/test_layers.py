"""Imports only point down, and never go round in a circle."""

import graphlib
from pathlib import Path

from plugins.plugin_utils.zipapp import imports_of

PLUGINS = Path(__file__).parents[2] / "plugins"
NODE_CODE = PLUGINS / "module_utils"
# From the bottom up.
LAYERS = ["common.py", "values", "host", "state", "settings", "drivers", "policy", "planning", "areas", "operations"]
IMPORTS = {path: set(imports_of(path)) for path in PLUGINS.rglob("[!_]*.py")}


def height(path):
    """The controller's code is above all the layers."""
    return LAYERS.index(path.relative_to(NODE_CODE).parts[0]) if path.is_relative_to(NODE_CODE) else len(LAYERS)


def test_all_the_node_code_is_in_a_layer():
    assert {path.name for path in NODE_CODE.glob("[!_]*")} == set(LAYERS)


def test_imports_only_point_down():
    upward = [f"{path} imports {other}" for path in IMPORTS for other in IMPORTS[path] if height(other) > height(path)]
    assert upward == []


def test_no_files_import_each_other():
    assert set(graphlib.TopologicalSorter(IMPORTS).static_order()) == set(IMPORTS)


def test_no_packages_import_each_other():
    """A package may use its subpackages, and they its files."""
    needs = {}
    for path in IMPORTS:
        for other in IMPORTS[path]:
            if not (path.is_relative_to(other.parent) or other.is_relative_to(path.parent)):
                needs.setdefault(path.parent, set()).add(other.parent)
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert order.index(NODE_CODE / "values") < order.index(NODE_CODE / "operations")

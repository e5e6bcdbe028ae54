"""What crosses a layer is a record, and each record says what is really there."""

import ast
import json
from pathlib import Path

from plugins import module_utils
from plugins.module_utils.operations.facts import read_facts
from plugins.module_utils.operations.pins import read_pins, request_for
from plugins.module_utils.planning.facts import Facts
from plugins.module_utils.planning.plan import Plan
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.values.records import fits

from .el_node import NEWER
from .node_steps import PARTITIONED, plan

PINNED = {
    **PARTITIONED,
    "hugepages": [{"size": "2M", "count": 16}],
    "kernel": NEWER,
    "microcode": {"signature": "06-55-07", "revision": 0x3C},
    "bios": {"version": "1.0"},
}


def declared_keys(record):
    return {name for base in record.__mro__ for name in vars(base).get("__annotations__", {})}


def test_the_facts_are_as_their_record_declares(el):
    facts = read_facts(el)
    facts["pins"] = read_pins(el, request_for(resolve(PINNED).values, facts, None))
    facts = json.loads(json.dumps(facts))
    assert (set(facts), fits(facts, Facts)) == (declared_keys(Facts), True)
    facts["pins"]["kernel"]["is_installed"] = None
    assert not fits(facts, Facts)


def test_a_plan_is_as_its_record_declares(el):
    planned = plan(el, PINNED)
    assert (set(planned), fits(planned, Plan)) == (declared_keys(Plan), True)
    del planned["steps"]["kernel"]["pin"]["packages"]
    assert not fits(planned, Plan)


def is_untyped(function):
    parts = [part for part in (function.args, function.returns) if part]
    return any(getattr(node, "id", None) in ("Json", "Any") for part in parts for node in ast.walk(part))


def test_at_most_a_tenth_of_the_signatures_mention_json_or_any():
    trees = [ast.parse(path.read_bytes()) for path in Path(module_utils.__file__).parent.rglob("*.py")]
    functions = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    untyped = [function.name for function in functions if is_untyped(function)]
    assert len(untyped) < len(functions) / 10, untyped

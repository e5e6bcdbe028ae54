"""Every field case on its page has a limit, or tests that exist."""

import ast
import re

import pytest

from .playbooks import PROJECT

PAGE = (PROJECT / "docs/development/field-cases.md").read_text()
# Each row's number, and its last cell.
ROWS = re.findall(r"(?m)^\| (\d+) \|[^|]+\|[^|]+\|([^|]*)\|$", PAGE)
every_row = pytest.mark.parametrize("held_by", [cell for _, cell in ROWS], ids=[number for number, _ in ROWS])


def named_tests(cell):
    return re.findall(r"`([^`]*)::([^`]*)`", cell)


def defined_tests(path):
    body = ast.parse((PROJECT / path).read_text()).body
    return {each.name for each in body if isinstance(each, ast.FunctionDef) and each.name.startswith("test_")}


def test_the_rows_are_1_to_40():
    assert [int(number) for number, _ in ROWS] == list(range(1, 41))


@every_row
def test_a_row_names_a_test_or_a_limit(held_by):
    assert named_tests(held_by) or re.search(r"Limit: \S", held_by)


@every_row
def test_the_tests_that_a_row_names_exist(held_by):
    assert [f"{path}::{name}" for path, name in named_tests(held_by) if name not in defined_tests(path)] == []

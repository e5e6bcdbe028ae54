"""Every released name is still there, with its default. New ones may come."""

import pytest

from .names import read_names
from .recordings import load, without_gains

RELEASED = load("names")


@pytest.fixture(scope="module")
def names():
    return read_names()


@pytest.mark.parametrize("kind", RELEASED)
def test_released_names_stay(names, kind):
    assert without_gains(names[kind], RELEASED[kind]) == RELEASED[kind]

import pytest

from . import public


@pytest.fixture(autouse=True)
def _same_everywhere():
    with public.same_everywhere():
        yield

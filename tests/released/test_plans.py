"""A released policy gives each machine the same generation, or every node would be drained for the difference."""

import pytest

from tests.unit.machine import needs_data

from .plans import FAKE_NODES, read_plans
from .recordings import DIRECTORY, load

NAMES = sorted(path.stem for path in DIRECTORY.glob("plans/*.json"))


@pytest.mark.parametrize(
    "name", [*FAKE_NODES, *(pytest.param(n, marks=needs_data) for n in NAMES if n not in FAKE_NODES)]
)
def test_a_machine_gets_the_released_plans_and_checks(name, tmp_path):
    plans = read_plans(name, tmp_path)
    for policy, released in load(f"plans/{name}").items():
        plan = plans[policy]
        for kind in ("blocking_checks", "advisory_checks"):
            lost = set(released.pop(kind, "").split()) - set(plan.pop(kind, "").split())
            assert not lost, f"{policy} has lost {kind}"
        assert plan == released, policy

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: noise_slowdown
short_description: The slowdown that OS noise causes a job on many nodes
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Gives C((1 - (1 - sync_s / interval_s) ** nodes) * length_s / sync_s), with C(sync_s / interval_s) at most 1.
positional: interval_s, sync_s, nodes
options:
  _input:
    description: The length of one noise event, in seconds.
    type: float
    required: true
  interval_s:
    description: The seconds between noise events on one node.
    type: float
    required: true
  sync_s:
    description: The seconds between the job's synchronisations.
    type: float
    required: true
  nodes:
    description: How many nodes synchronise.
    type: int
    required: true
"""

EXAMPLES = r"""
# 1 ms of noise every 500 s costs 19.5% on 100,000 nodes that synchronise every 250 microseconds.
slowdown: "{{ 0.001 | hpc.node_tuning.noise_slowdown(500, 0.00025, 100000) }}"
"""

RETURN = r"""
_value:
  description: The added run time, as a share of the run time without noise.
  type: float
"""

import math
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.operations.probes import slowdown


def _number(name: str, value: Any, may_be_zero: bool = False) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not (0 < number < math.inf or (may_be_zero and number == 0)):
        raise AnsibleFilterError(f"noise_slowdown: {name} = {value!r}: write a positive number, without a unit")
    return number


def noise_slowdown(length_s: Any, interval_s: Any, sync_s: Any, nodes: Any) -> float:
    return slowdown.noise_slowdown(
        _number("length_s", length_s, may_be_zero=True),
        _number("interval_s", interval_s),
        _number("sync_s", sync_s),
        _number("nodes", nodes),
    )


class FilterModule:
    def filters(self) -> dict[str, Callable[..., float]]:
        return {"noise_slowdown": noise_slowdown}

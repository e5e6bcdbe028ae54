#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_compare
short_description: Compare a measurement with an earlier one
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Rates each metric as better, same, worse or inconclusive, on the controller. A worse one does not fail the task.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.planned
options:
  measured:
    description: What M(hpc.node_tuning.node_probe) measured.
    type: dict
    required: true
  before:
    description:
      - A measurement from before a change. The default is the node's saved baseline.
      - If there is none, or with C(node_tuning_save_baseline), O(measured) is saved as the baseline.
    type: dict
  first:
    description:
      - A measurement that was rejected, and that O(measured) repeats. Its runs count too where the loss came again.
    type: dict
    version_added: 0.2.0
  nodes:
    description: How many nodes are judged like this one. With more, a loss must be clearer to count as worse.
    type: int
    default: 1
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Compare with the baseline
  hpc.node_tuning.node_compare:
    planned: "{{ planned }}"
    measured: "{{ probed.measured }}"
"""

RETURN = r"""
comparison:
  description: As in a node's report. Empty where there was nothing to compare with.
  returned: success
  type: dict
table:
  description: The same, as text to print.
  returned: success
  type: str
is_saved:
  description: Whether the measurement became the baseline.
  returned: success
  type: bool
"""

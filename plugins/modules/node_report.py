#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_report
short_description: Write a node's report on the controller
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Writes C(HOST.json) in C(node_tuning_report_dir). The task never reports a change.
  - Checks and measurements of earlier runs stay in it for as long as they describe the node.
  - A probe that gave no result, as on a busy node, does not replace an earlier result.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.planned
options:
  checks:
    description: The checks of M(hpc.node_tuning.node_verify_info).
    type: list
    elements: dict
  probes:
    description: The probes of M(hpc.node_tuning.node_probe).
    type: dict
  comparison:
    description: The comparison of M(hpc.node_tuning.node_compare).
    type: dict
"""

EXAMPLES = r"""
- name: Write the report
  hpc.node_tuning.node_report:
    planned: "{{ planned }}"
"""

RETURN = r"""
path:
  description: The report's file.
  returned: success
  type: str
microcode_change:
  description: If the microcode has changed since the last report, which mitigations changed with it, as text to print.
  returned: success
  type: str
"""

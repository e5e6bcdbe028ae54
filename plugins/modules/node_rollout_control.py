#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_rollout_control
short_description: Watch, pause, resume or stop a rollout (internal)
version_added: 0.2.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Works on the controller, in C(node_tuning_report_dir), and contacts no node.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  order:
    description: The order to give, with C(node_tuning_reason). Without one, it only reads where the rollout stands.
    type: str
    choices: [pause, resume, stop]
"""

EXAMPLES = r"""
- name: Pause the rollout
  hpc.node_tuning.node_rollout_control:
    order: pause
"""

RETURN = r"""
text:
  description: Where the rollout stands, or what follows from the order.
  returned: success
  type: str
status:
  description: The C(counts) by state, the nodes that are C(out), and the expected end as C(ends_at).
  returned: without O(order)
  type: dict
to_reopen:
  description: After a stop, the waiting hosts that no run is going to resume.
  returned: with O(order)
  type: list
  elements: str
run:
  description: What M(hpc.node_tuning.node_rollout) needs to resume those.
  returned: with O(order)
  type: dict
"""

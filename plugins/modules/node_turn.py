#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_turn
short_description: Run the steps of a rollout on a node (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Locks the node against other rollouts for a limited time.
  - Then drains, reserves or resumes it, records its policy or rolls it back.
  - M(hpc.node_tuning.node_rollout) calls it.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
attributes:
  check_mode:
    support: none
options:
  request:
    description: Which rollout asks, the steps, and their arguments.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Ask the scheduler, and renew the lock
  hpc.node_tuning.node_turn:
    request: "{{ request }}"
"""

RETURN = r"""
scheduler:
  description: The node's state with its scheduler after the steps.
  returned: for the steps that ask the scheduler
  type: dict
jobs:
  description: When the jobs on each node of the cluster will have ended.
  returned: for the step that asks, if the scheduler tells
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.operations.module_runner import run_changing
from ..module_utils.operations.rollout_steps import take_steps


def main() -> None:
    module = AnsibleModule(argument_spec={"request": {"type": "dict", "required": True}})
    run_changing(module, lambda changes: take_steps(changes, module.params["request"]))


if __name__ == "__main__":
    main()

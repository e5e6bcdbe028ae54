#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_history
short_description: Record the policy that a node now has (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - The previous policy is kept on the node too, for C(rollback.yml).
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  policy:
    description: The C(unrecorded_policy) that M(hpc.node_tuning.node_plan) returned.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Record the policy
  hpc.node_tuning.node_history:
    policy: "{{ planned.unrecorded_policy }}"
"""

RETURN = ""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.operations.module_runner import run_changing
from ..module_utils.state import history


def main() -> None:
    module = AnsibleModule(argument_spec={"policy": {"type": "dict", "required": True}}, supports_check_mode=True)
    run_changing(module, lambda changes: history.settle(changes, module.params["policy"]))


if __name__ == "__main__":
    main()

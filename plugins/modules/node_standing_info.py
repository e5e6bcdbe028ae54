#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_standing_info
short_description: Read a node, and check it against the generation it booted (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Tells a rollout in one call whether the node needs a change.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.scheduler
options:
  gres:
    description: Whether to run C(slurmd -G) for the cores of each GPU, which a plan with virtual NUMA needs.
    type: bool
    default: false
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Read and check the node
  hpc.node_tuning.node_standing_info:
"""

RETURN = r"""
ansible_facts:
  description: As from M(hpc.node_tuning.node_facts).
  returned: success
  type: dict
standing:
  description: The running generation's C(checks) and C(faults), and the C(leftovers) that a rollback would remove.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.tree import Host
from ..module_utils.operations.compliance import read_standing
from ..module_utils.operations.facts import read_facts
from ..module_utils.operations.module_runner import run_reading


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "scheduler": {"type": "dict"},
            "gres": {"type": "bool", "default": False},
            "settings": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    host, asked = Host(), [module.params[name] for name in ("scheduler", "settings", "gres")]
    run_reading(
        module,
        lambda: {"ansible_facts": {"hpc_node": read_facts(host, *asked)}, "standing": read_standing(host)},
    )


if __name__ == "__main__":
    main()

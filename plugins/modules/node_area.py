#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_area
short_description: Apply parts of a plan to the running node (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - An area is one topic of the tuning, such as huge pages or power.
  - Stores the areas in the running generation, so that each boot applies them, and applies them now.
  - An area that the plan leaves out gets its original values back.
  - Changes nothing if the plan is for another generation. M(hpc.node_tuning.node_boot) stages that one whole.
  - In a container or a chroot it only stores the areas.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.generation
options:
  areas:
    description: The areas to apply, such as V(hugepages) and V(thp).
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Apply the power settings
  hpc.node_tuning.node_area:
    generation: "{{ planned.plan.generation }}"
    areas: [power]
"""

RETURN = ""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.operations.apply import update_areas
from ..module_utils.operations.module_runner import run_changing


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "generation": {"type": "dict", "required": True},
            "areas": {"type": "list", "elements": "str", "required": True},
        },
        supports_check_mode=True,
    )
    run_changing(module, lambda changes: update_areas(changes, module.params["generation"], module.params["areas"]))


if __name__ == "__main__":
    main()

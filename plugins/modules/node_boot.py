#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_boot
short_description: Manage the boot entry of a generation (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - A generation is a kernel with its arguments, its early initrds and the tuning that goes with them.
  - This is the only module that writes those, or a boot entry. It never reboots.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.generation
options:
  state:
    description:
      - V(staged) stores the generation and adds its boot entry. The next boot stays as it was.
      - V(armed) selects it for the next boot alone, and fails while jobs run or a scheduler could start one.
      - V(promoted) makes the running generation the default, and removes the others.
      - V(rejected) records that its trial failed, so that it is not tried again.
    type: str
    required: true
    choices: [staged, armed, promoted, rejected]
  reason:
    description: Why the trial failed, for O(state=rejected).
    type: str
  deadline:
    description:
      - For O(state=armed), the seconds from the kernel's start within which the trial boot has to end, or reboot.
      - Until then the hardware watchdog runs and lockups panic. Without this option the trial has none of the three.
    type: int
"""

EXAMPLES = r"""
- name: Stage the generation
  hpc.node_tuning.node_boot:
    generation: "{{ planned.plan.generation }}"
    state: staged
"""

RETURN = ""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.operations import lifecycle
from ..module_utils.operations.module_runner import run_changing


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "generation": {"type": "dict", "required": True},
            "state": {"type": "str", "required": True, "choices": ["staged", "armed", "promoted", "rejected"]},
            "reason": {"type": "str"},
            "deadline": {"type": "int"},
        },
        required_if=[("state", "rejected", ["reason"])],
        supports_check_mode=True,
    )
    generation = module.params["generation"]
    steps = {
        "staged": lambda changes: lifecycle.stage(changes, generation),
        "armed": lambda changes: lifecycle.arm(changes, generation["id"], module.params["deadline"]),
        "promoted": lambda changes: lifecycle.promote(changes, generation["id"]),
        "rejected": lambda changes: lifecycle.reject(changes, generation["id"], module.params["reason"]),
    }
    run_changing(module, steps[module.params["state"]])


if __name__ == "__main__":
    main()

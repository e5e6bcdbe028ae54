#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_firmware
short_description: Prepare a node for a BIOS change (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Fails while jobs or a scheduler run. Before a change that may alter the topology, it makes the untuned boot
    entry the default.
  - Records the change, so that the node is not rebooted again for a change that has failed.
  - Without a BMC, it also writes the attributes to C(/sys/class/firmware-attributes).
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  step:
    description: The C(plan.steps.bios) that M(hpc.node_tuning.node_plan) returned. Without it, the record is removed.
    type: dict
"""

EXAMPLES = r"""
- name: Prepare the node
  hpc.node_tuning.node_firmware:
    step: "{{ planned.plan.steps.bios }}"
"""

RETURN = ""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.operations import bios_change
from ..module_utils.operations.module_runner import run_changing
from ..module_utils.state import bios_attempt


def main() -> None:
    module = AnsibleModule(argument_spec={"step": {"type": "dict"}}, supports_check_mode=True)
    step = module.params["step"]
    run_changing(module, (lambda changes: bios_change.begin(changes, step)) if step else bios_attempt.forget)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_pins_info
short_description: Read the state of a node's pinned kernel, microcode and BIOS (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - M(hpc.node_tuning.node_plan) calls it for a node whose policy pins any of these.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  request:
    description: The node's resolved C(kernel), C(microcode) and C(bios) pins, each possibly null, and C(has_bmc).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Look at the pinned kernel
  hpc.node_tuning.node_pins_info:
    request:
      kernel: "{{ planned.policy.kernel }}"
      microcode: null
      bios: null
      has_bmc: false
"""

RETURN = r"""
pins:
  description: As C(facts.pins) in a node's report.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.tree import Host
from ..module_utils.operations.module_runner import run_reading
from ..module_utils.operations.pins import read_pins


def main() -> None:
    module = AnsibleModule(argument_spec={"request": {"type": "dict", "required": True}}, supports_check_mode=True)
    run_reading(module, lambda: {"pins": read_pins(Host(), module.params["request"])})


if __name__ == "__main__":
    main()

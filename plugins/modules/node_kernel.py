#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_kernel
short_description: Install a pinned kernel, and check that it could boot (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - First makes sure that an ordinary boot keeps starting the kernel that is known to work.
  - Then verifies and installs the packages with dnf, zypper or apt, and makes an initramfs if they left none.
  - Fails if the initramfs is damaged, a required module is missing, or Secure Boot would refuse the kernel.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  step:
    description: The C(plan.steps.kernel) that M(hpc.node_tuning.node_plan) returned.
    type: dict
    required: true
  directory:
    description: Where the step's C(sources) are on the node, each under its C(name).
    type: path
"""

EXAMPLES = r"""
- name: Install the kernel from the node's repositories
  hpc.node_tuning.node_kernel:
    step: "{{ planned.plan.steps.kernel }}"
"""

RETURN = ""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.operations.kernel_install import prepare
from ..module_utils.operations.module_runner import run_changing


def main() -> None:
    module = AnsibleModule(
        argument_spec={"step": {"type": "dict", "required": True}, "directory": {"type": "path"}},
        supports_check_mode=True,
    )
    step = module.params["step"]
    run_changing(module, lambda changes: prepare(changes, step["pin"], module.params["directory"], step["installs"]))


if __name__ == "__main__":
    main()

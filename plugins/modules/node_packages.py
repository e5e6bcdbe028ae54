#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_packages
short_description: Install the tools that the collection needs on a node (internal)
version_added: 0.2.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Runs dnf, dnf5, zypper or apt for the packages that are missing.
  - Unlike M(ansible.builtin.package), it needs no Python bindings, which EL8 has only for a Python that ansible-core
    2.17 cannot run on, and no other collection for zypper.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  names:
    description: The packages, from the node's own repositories.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Install numactl
  hpc.node_tuning.node_packages:
    names: [numactl]
"""

RETURN = ""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.drivers.packages.additions import install_tools
from ..module_utils.operations.module_runner import run_changing


def main() -> None:
    module = AnsibleModule(
        argument_spec={"names": {"type": "list", "elements": "str", "required": True}}, supports_check_mode=True
    )
    run_changing(module, lambda changes: install_tools(changes, module.params["names"]))


if __name__ == "__main__":
    main()

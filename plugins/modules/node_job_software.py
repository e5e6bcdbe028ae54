#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_job_software
short_description: Install the allocator and the out-of-tree modules of a plan (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Adds packages from the node's repositories with dnf, zypper or apt, and refuses to replace an installed one.
  - Has DKMS build the modules for the kernel that the generation will start, which need not be running.
  - Fails if a module is then missing, was built for another kernel, or would be refused by Secure Boot.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.generation
"""

EXAMPLES = r"""
- name: Install what the plan offers to jobs
  hpc.node_tuning.node_job_software:
    generation: "{{ planned.plan.generation }}"
"""

RETURN = ""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.operations.jobs.software import provide
from ..module_utils.operations.module_runner import run_changing


def main() -> None:
    module = AnsibleModule(argument_spec={"generation": {"type": "dict", "required": True}}, supports_check_mode=True)
    run_changing(module, lambda changes: provide(changes, module.params["generation"]))


if __name__ == "__main__":
    main()

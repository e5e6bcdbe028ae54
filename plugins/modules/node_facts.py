#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_facts
short_description: Read a node's topology, kernel, boot loader and tuning
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Reads CPUs, cores, caches, NUMA nodes, memory, huge pages, the kernel's configuration and command line, the cgroup
    version, the boot loader, the CPU signature, microcode and DMI.
  - Without root, the ACPI tables and some boot loaders' files are left out.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.scheduler
options:
  gres:
    description: Whether to run C(slurmd -G) for the cores of each GPU, which a plan with virtual NUMA needs.
    type: bool
    default: false
    version_added: 0.2.0
  root:
    description: A directory on the node that holds a captured C(sys) and C(proc), to read in place of the live ones.
    type: path
    default: /
"""

EXAMPLES = r"""
- name: Read the node
  hpc.node_tuning.node_facts:

- name: Show its NUMA nodes
  ansible.builtin.debug:
    var: ansible_facts['hpc_node']['topology']['nodes']
"""

RETURN = r"""
ansible_facts:
  description: The facts, under C(hpc_node). They have the form of C(facts) in a node's report.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.tree import Host
from ..module_utils.operations.facts import read_facts
from ..module_utils.operations.module_runner import run_reading


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "root": {"type": "path", "default": "/"},
            "scheduler": {"type": "dict"},
            "gres": {"type": "bool", "default": False},
            "settings": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    host, asked = Host(module.params["root"]), [module.params[name] for name in ("scheduler", "settings", "gres")]
    run_reading(module, lambda: {"ansible_facts": {"hpc_node": read_facts(host, *asked)}})


if __name__ == "__main__":
    main()

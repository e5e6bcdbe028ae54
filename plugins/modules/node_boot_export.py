#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_boot_export
short_description: Export kernel arguments and early initrds for a provisioner
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Writes under C(boot) in C(node_tuning_report_dir), on the controller, in the forms of Warewulf, xCAT and iPXE.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.planned
options:
  state:
    description:
      - V(recorded) stores this node's plan on the controller.
      - V(published) groups the recorded nodes that boot alike into classes, and writes the files of each. Run it once.
    type: str
    choices: [recorded, published]
    required: true
"""

EXAMPLES = r"""
- name: Record what the node is to boot with
  hpc.node_tuning.node_boot_export:
    planned: "{{ planned }}"
    state: recorded
"""

RETURN = r"""
classes:
  description: Each class's C(name), C(members) and C(arguments), and whether it C(has_initrd).
  returned: when O(state=published)
  type: list
summary:
  description: The same, as text to print.
  returned: when O(state=published)
  type: str
"""

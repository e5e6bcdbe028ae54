#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_program
short_description: Install the node-tuning program (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Builds a reproducible zipapp of the code that the modules run, and installs it as C(/usr/bin/node-tuning).
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  installed:
    description: The node's C(facts.installed), which names its Python and tells whether the program is current.
    type: dict
    required: true
  root:
    description: The directory of an image to install it in.
    type: str
    default: ""
"""

EXAMPLES = r"""
- name: Install node-tuning
  hpc.node_tuning.node_program:
    installed: "{{ planned.facts.installed }}"
"""

RETURN = ""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_scheduler_lines
short_description: Gather the lines for the scheduler's configuration (internal)
version_added: 0.2.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Reads the plan of every host of the play, and gives each line once for all the nodes that need it.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
"""

EXAMPLES = r"""
- name: Gather the lines
  hpc.node_tuning.node_scheduler_lines:
  run_once: true
"""

RETURN = r"""
text:
  description: The lines, with host ranges, under comments that say where they belong. Empty if there are none.
  returned: success
  type: str
"""

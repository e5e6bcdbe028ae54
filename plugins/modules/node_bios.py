#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_bios
short_description: Queue BIOS attributes through Redfish
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Runs on the controller, and reaches the BMC that the host's C(node_tuning_bmc_*) variables name.
  - The attributes take effect at the next boot, which it does not cause. It fails on someone else's pending change.
  - It does not prepare the node for a new topology, or ask consent for forced attributes. The C(bios) role does.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
options:
  attributes:
    description: Portable or raw names and their values, as in C(node_tuning_bios).
    type: dict
    required: true
  identity:
    description: The node's C(uuid) and C(serial). A BMC that knows neither as its own is refused.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Switch C-states off from the next boot
  hpc.node_tuning.node_bios:
    attributes:
      power_profile: custom
      c_states: false
"""

RETURN = r"""
sent:
  description: The raw attributes that were queued. Empty where they were current or pending already.
  returned: success
  type: dict
"""

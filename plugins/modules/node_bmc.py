#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_bmc
short_description: Reset a node that stays silent in its trial boot through its BMC (internal)
version_added: 0.2.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Runs on the controller, for a host with C(node_tuning_bmc_reset).
  - Without O(failed_reboot), it only checks that the BMC is the node's and could reset it.
  - With it, it resets a silent node once and waits for it. It then fails, with a message that says what happened.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.planned
options:
  failed_reboot:
    description: The result of M(ansible.builtin.reboot).
    type: dict
  identity:
    description: The RV(identity) that the check returned before the reboot.
    type: dict
    default: {}
  test_command:
    description: What succeeds on the node once it is back.
    type: str
    default: "true"
"""

EXAMPLES = r"""
- name: Check that the BMC could reset the node
  hpc.node_tuning.node_bmc:
    planned: "{{ planned }}"
  register: bmc
"""

RETURN = r"""
identity:
  description: The node's C(uuid) and C(serial), or null if it must not be reset in its next boot.
  returned: from the check
  type: dict
warning:
  description: Why the node would not be reset, or null.
  returned: from the check
  type: str
"""

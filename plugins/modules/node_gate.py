#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_gate
short_description: Store what a node was before a change, or roll that change back (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - With C(node_tuning_gate), a change that makes the node slower is rolled back. This module keeps the record for that.
  - The record holds the measurement from before the change, and the settings that ran then. It never reboots.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  state:
    description:
      - V(open) records O(before) with what runs now. Without O(before), it returns the measurement on record.
      - V(closed) removes the record.
      - V(taken_back) restores the recorded settings, or records a trial as rejected.
    type: str
    required: true
    choices: [open, closed, taken_back]
  before:
    description: What M(hpc.node_tuning.node_probe) measured.
    type: dict
  reason:
    description: Why the change was rejected, for O(state=taken_back).
    type: str
  may_reboot:
    description: Whether the caller would reboot the node, for O(state=taken_back).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Record the node as it is
  hpc.node_tuning.node_gate:
    state: open
    before: "{{ probed.measured }}"
"""

RETURN = r"""
before:
  description: The measurement on record.
  returned: when O(state=open)
  type: dict
needs_reboot:
  description: Whether another generation runs, and the node is free for the reboot that rolls the change back.
  returned: when O(state=taken_back)
  type: bool
stays:
  description: Why the change cannot be rolled back now, or null.
  returned: when O(state=taken_back)
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.operations import gate
from ..module_utils.operations.module_runner import run_changing


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "required": True, "choices": ["open", "closed", "taken_back"]},
            "before": {"type": "dict"},
            "reason": {"type": "str"},
            "may_reboot": {"type": "bool", "default": False},
        },
        required_if=[("state", "taken_back", ["reason"])],
        supports_check_mode=True,
    )
    steps = {
        "open": lambda changes: {"before": gate.open_record(changes, module.params["before"])},
        "closed": gate.close_record,
        "taken_back": lambda changes: gate.take_back(changes, module.params["reason"], module.params["may_reboot"]),
    }
    run_changing(module, steps[module.params["state"]])


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_rollout
short_description: Take one step of a rollout (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - The steps of C(survey.yml), C(rollout.yml) and C(rollback.yml), which share a record of the run on the controller.
  - In check mode every node is read, and none is drained or changed.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  step:
    description:
      - Once for the fleet, V(start) begins the record, V(arrange) plans the waves and V(summarize) ends the run.
      - V(survey) compares one node with its plan, and never fails.
      - A node that needs a change goes through V(drain), V(wait), the tuning, V(confirm) and V(resume).
      - After a failure it is V(restore), a reboot if that asks for one, V(conclude) and V(resume).
      - V(abandon) leaves the node drained.
    type: str
    required: true
    choices: [start, survey, arrange, summarize, drain, wait, confirm, resume, restore, conclude, abandon]
  turn:
    description: What the node's previous step returned in RV(turn).
    type: dict
    default: {}
  reason:
    description: What went wrong, for V(restore) and V(abandon).
    type: str
"""

EXAMPLES = r"""
- name: Drain the node, if the limits on closed and failed nodes allow
  hpc.node_tuning.node_rollout:
    step: drain
  register: stepped
"""

RETURN = r"""
goes_on:
  description: Whether the rollout has more to do on the node.
  returned: for the steps from V(drain) on
  type: bool
turn:
  description: What the next step needs.
  returned: for the steps from V(drain) on
  type: dict
state:
  description: How the node compares with its plan, such as V(complies).
  returned: when O(step=survey)
  type: str
faults:
  description: For each node that makes the run fail, why.
  returned: when O(step=summarize)
  type: dict
text:
  description: The summary, to print.
  returned: when O(step=summarize)
  type: str
report_dir:
  description: Where the reports are.
  returned: when O(step=summarize)
  type: str
"""

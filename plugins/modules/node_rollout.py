#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_rollout
short_description: Take one step of a rollout
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - The steps of C(survey.yml), C(rollout.yml) and C(rollback.yml), which share a ledger on the controller for one run.
  - In check mode the fleet is surveyed, and no node has a turn.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
options:
  step:
    description:
      - Once for the fleet, V(start) opens the ledger, V(arrange) plans the waves and V(summarize) ends the run.
      - V(survey) reads one node, and never fails.
      - A node's turn is V(drain), V(wait), the tuning, V(confirm) and V(resume).
      - After a failure it is V(restore), a reboot if that asks for one, V(conclude) and V(resume).
      - V(abandon) leaves the node closed.
    type: str
    required: true
    choices: [start, survey, arrange, summarize, drain, wait, confirm, resume, restore, conclude, abandon]
  turn:
    description: The RV(turn) of the step before.
    type: dict
    default: {}
  reason:
    description: What went wrong, for V(restore) and V(abandon).
    type: str
"""

EXAMPLES = r"""
- name: Drain the node, if the caps and the budget allow it
  hpc.node_tuning.node_rollout:
    step: drain
  register: stepped
"""

RETURN = r"""
goes_on:
  description: Whether the node's turn continues.
  returned: for the steps of a turn
  type: bool
turn:
  description: What the next step needs.
  returned: for the steps of a turn
  type: dict
state:
  description: What the survey found, such as V(complies).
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

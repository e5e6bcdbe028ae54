#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_rollout
short_description: Take one step of a rollout (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - The steps of C(survey.yml), C(rollout.yml) and C(rollback.yml), which share a ledger in the report directory.
  - In check mode every node is read, and none is drained or changed.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  step:
    description:
      - Once for the fleet, V(start) begins the run, V(arrange) makes the forecast and V(summarize) ends the run.
      - V(survey) compares one node with its plan, and never fails. V(hand_over) gathers the node's variables.
      - V(run) makes the passes. It starts a playbook for each of the steps that follow.
      - V(jobs) asks when jobs end, V(drain) closes a node, and V(wait) looks once whether it is empty.
      - V(borrow) closes a node for C(search.yml).
      - V(defer) and V(reopen) let a waiting node go, and V(miss) records that it gave no answer.
      - An empty node goes through V(begin), the tuning with V(may_reboot) and V(weigh), V(confirm) and V(resume).
      - After a failure it is V(restore), a reboot if that asks for one, V(conclude) and V(resume).
      - V(abandon) leaves the node drained.
      - In a play of your own, V(drain) keeps to the caps, and V(wait) lasts until it can do V(begin).
    type: str
    required: true
    choices:
      [start, survey, arrange, hand_over, run, summarize, jobs, drain, borrow, wait, defer, reopen, miss,
       begin, may_reboot, weigh, confirm, resume, restore, conclude, abandon]
  turn:
    description: What the node's previous step returned in RV(turn).
    type: dict
    default: {}
  reason:
    description: What went wrong, for V(miss), V(restore) and V(abandon).
    type: str
  comparison:
    description: What the gate found, for V(weigh).
    type: dict
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Compare the node with its plan
  hpc.node_tuning.node_rollout:
    step: survey
  register: surveyed
"""

RETURN = r"""
goes_on:
  description: Whether the rollout has more to do on the node.
  returned: for the steps from V(jobs) on
  type: bool
turn:
  description: What the next step needs.
  returned: for the steps from V(jobs) on
  type: dict
state:
  description: How the node compares with its plan, such as V(complies).
  returned: when O(step=survey)
  type: str
faults:
  description: For each node that makes the run fail, why.
  returned: when O(step=arrange) or O(step=summarize)
  type: dict
text:
  description: What to print.
  returned: when O(step=start), O(step=arrange) or O(step=summarize)
  type: str
steps_aside:
  description: Whether this is a single pass, and another run has the nodes.
  returned: when O(step=start)
  type: bool
variables:
  description: The node's variables, as JSON.
  returned: when O(step=hand_over)
  type: str
done:
  description: The nodes that this run has finished.
  returned: when O(step=summarize)
  type: list
  elements: str
report_dir:
  description: Where the reports are.
  returned: when O(step=summarize)
  type: str
"""

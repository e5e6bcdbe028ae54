#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_search
short_description: Take one step of a search for settings (internal)
version_added: 0.2.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - The steps of C(search.yml), which share a journal in the report directory.
  - In check mode every node is read, and none is drained or changed.
requirements:
  - numpy and scipy on the controller
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  step:
    description:
      - Once for all nodes, V(start) begins the run, and V(arrange) says what the search will try.
      - V(survey) reads one node, and never fails.
      - V(run) makes the search. It starts a playbook for each candidate, and for each node that it gives back.
      - A candidate goes through V(prepare), the tuning, V(start_benchmark), and V(record) or V(record_failure).
      - A node is given back through V(begin_return), V(put_back), a reboot if needed, V(conclude) and V(resume).
      - V(abandon) leaves the node drained.
    type: str
    required: true
    choices:
      [start, survey, arrange, run, prepare, start_benchmark, record, record_failure,
       begin_return, put_back, conclude, resume, abandon]
  turn:
    description: What the node's previous step returned in RV(turn).
    type: dict
    default: {}
  reason:
    description: What went wrong, for V(record_failure) and V(abandon).
    type: str
  checks:
    description: The checks of the node with its candidate, for V(start_benchmark).
    type: list
    elements: dict
  measured:
    description: The benchmark's result, for V(record).
    type: dict
"""

EXAMPLES = r"""
- name: Read what could be searched on the node
  hpc.node_tuning.node_search:
    step: survey
  register: surveyed
"""

RETURN = r"""
is_wanted:
  description: Whether the search may work on the node.
  returned: when O(step=survey)
  type: bool
text:
  description: What to print.
  returned: when O(step=arrange) or O(step=run)
  type: str
faults:
  description: For each node that makes the run fail, why.
  returned: when O(step=run)
  type: dict
goes_on:
  description: Whether the steps that follow are due.
  returned: for the steps from V(prepare) on
  type: bool
turn:
  description: What the next step needs.
  returned: for the steps from V(prepare) on
  type: dict
"""

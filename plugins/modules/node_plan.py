#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_plan
short_description: Plan a node's tuning from its variables and facts
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Reads the host's C(node_tuning_*) variables and its facts, and plans on the controller. It changes nothing.
  - The variables that were given to earlier tuning roles of the play count too.
  - Fails on a policy that cannot work. What only needs the site's consent or repair is in C(plan.blockers).
extends_documentation_fragment:
  - hpc.node_tuning.attributes
options:
  areas:
    description: Plan only these areas, and keep the rest as they run. The default is all of them.
    type: list
    elements: str
  allow_capture:
    description: Accept C(node_tuning_root), and read that capture on the controller in place of the node.
    type: bool
    default: false
  ignore_policy:
    description: Plan for profile C(none), and read only the variables that say how to look at a node.
    type: bool
    default: false
  survey:
    description: Also make a dry run on the node to find what would change, as M(hpc.node_tuning.node_survey_info) does.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Plan
  hpc.node_tuning.node_plan:
  register: planned
"""

RETURN = r"""
plan:
  description: The plan, as in a node's report, with the whole generation.
  returned: success
  type: dict
facts:
  description: What M(hpc.node_tuning.node_facts) read.
  returned: success
  type: dict
policy:
  description: Every variable's resolved value, without the prefix. The BMC's password is left out.
  returned: success
  type: dict
summary:
  description: The plan as text to print.
  returned: success
  type: str
areas:
  description: The value of O(areas).
  returned: success
  type: list
  elements: str
awaits_reboot:
  description: Whether the plan needs a reboot that it has not already had.
  returned: success
  type: bool
unrecorded_policy:
  description: The policy for M(hpc.node_tuning.node_history), or null if the node's history has it or a reboot is due.
  returned: success
  type: dict
scheduler_units:
  description: The systemd units of all known schedulers.
  returned: success
  type: list
  elements: str
work:
  description: See M(hpc.node_tuning.node_survey_info). Empty without O(survey), or with blockers.
  returned: success
  type: list
  elements: str
boot:
  description:
    - What the roles are to do. C(bios_goes_first), C(reboots), C(has_trial) and C(stays_staged) are true or false.
    - C(hooks) and C(unused_hooks) are the files for later kernels to install and to remove.
  returned: success
  type: dict
has_policy:
  description: The opposite of O(ignore_policy).
  returned: success
  type: bool
gate:
  description:
    - C(is_due) says that the node is to be measured before and after this run's change, as C(node_tuning_gate) asks.
    - C(is_under_way) says that the change is in effect already.
    - C(is_abandoned) says that C(node_tuning_gate) is off, and an earlier run has left its measurement on the node.
    - All are false without O(survey).
  returned: success
  type: dict
role_variables:
  description: The areas and variables of the tuning roles so far, for the next role. The BMC's password is left out.
  returned: success
  type: dict
awaits_promotion:
  description: See M(hpc.node_tuning.node_survey_info).
  returned: success
  type: bool
"""

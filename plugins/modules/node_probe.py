#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_probe
short_description: Measure a node where its jobs run
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Builds the timing program on the controller, copies it to the node for this task, and runs the policy's probes.
  - A probe without a result does not fail the task. Its status says why, and it is listed in RV(faults).
attributes:
  check_mode:
    description: Builds the program, and skips the probes.
    support: partial
    details: Probes load the node.
extends_documentation_fragment:
  - hpc.node_tuning.attributes.planned
options:
  purpose:
    description: Chooses the probes where C(node_tuning_probes) is unset, and the number of repeats.
    type: str
    choices: [benchmark, gate, audit, search]
    default: benchmark
  cpus:
    description: The CPUs to measure, in place of the plan's job CPUs.
    type: str
"""

EXAMPLES = r"""
- name: Measure the noise
  hpc.node_tuning.node_probe:
    planned: "{{ planned }}"
  register: probed
"""

RETURN = r"""
measured:
  description: The C(cpus) that were measured, the jobs' C(capacity), and C(probes) as in a node's report.
  returned: success
  type: dict
table:
  description: The same, as text to print.
  returned: success
  type: str
faults:
  description: One line for each cause that kept a needed probe from a result.
  returned: success
  type: list
  elements: str
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_probe_info
short_description: Run probes with a timing program that is on the node (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - M(hpc.node_tuning.node_probe) copies the program to the node, and calls this module.
  - A probe without a result does not fail the task. Its status says why.
attributes:
  check_mode:
    description: Skips the probes.
    support: partial
    details: Probes load the node.
extends_documentation_fragment:
  - hpc.node_tuning.internal
options:
  program:
    description: The timing program.
    type: path
    required: true
  probes:
    description: The probes to run.
    type: list
    elements: str
    required: true
    choices: [fragmentation, noise, numa, bandwidth, hugepages, syscalls, messaging, throughput, accounting, io, site]
  cpus:
    description: The CPUs to measure. Those that jobs cannot use now are left out.
    type: str
    required: true
  repeats:
    description: How often each probe runs.
    type: int
    required: true
  settings:
    description: The policy's C(probe_*), C(noise_*) and C(benchmark_*) values, and C(energy_meter).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Measure the noise with a program that the node has
  hpc.node_tuning.node_probe_info:
    program: /opt/site/probe
    probes: [noise]
    cpus: "{{ planned.plan.job_cpus }}"
    repeats: 3
    settings: "{{ planned.policy }}"
"""

RETURN = r"""
measured:
  description: See M(hpc.node_tuning.node_probe). It also has a C(timeline) with the start and the end of each run.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.tree import Host
from ..module_utils.operations.module_runner import run_reading
from ..module_utils.operations.probes.suite import PROBES, run_probes
from ..module_utils.values.probe_catalog import CHECK_MODE_RESULT


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "program": {"type": "path", "required": True},
            "probes": {"type": "list", "elements": "str", "required": True, "choices": list(PROBES)},
            "cpus": {"type": "str", "required": True},
            "repeats": {"type": "int", "required": True},
            "settings": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    if module.check_mode:
        module.exit_json(**CHECK_MODE_RESULT)
    request = [module.params[name] for name in ("program", "probes", "cpus", "repeats", "settings")]
    run_reading(module, lambda: {"measured": run_probes(Host(), *request)})


if __name__ == "__main__":
    main()

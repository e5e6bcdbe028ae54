#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_verify_info
short_description: Check a plan against the running kernel
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Reads each planned setting from the kernel, and runs C(numactl) for the NUMA checks.
  - A check that fails does not fail the task.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.generation
options:
  awaits_reboot:
    description: Report what does not hold as V(pending_reboot).
    type: bool
    default: false
  awaits_bios:
    description: The same, for the BIOS's checks alone.
    type: bool
    default: false
  is_on_trial:
    description: The generation is in its trial boot, so it need not be the default yet.
    type: bool
    default: false
  bmc_checks:
    description: The plan's C(bmc_checks), which the controller has made, to list with the others.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Check the running kernel
  hpc.node_tuning.node_verify_info:
    generation: "{{ planned.plan.generation }}"
"""

RETURN = r"""
checks:
  description: Each check's C(id), C(status), C(wanted), C(found) and C(hint).
  returned: success
  type: list
  elements: dict
table:
  description: The same, as text to print.
  returned: success
  type: str
faults:
  description: One line for each check whose status is V(fail) or V(unknown).
  returned: success
  type: list
  elements: str
blocking_faults:
  description: Those of RV(faults) whose checks are blocking, and not merely advisory.
  returned: success
  type: list
  elements: str
  version_added: 0.2.0
passed:
  description: Whether every check's status is V(pass).
  returned: success
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.tree import Host
from ..module_utils.operations.module_runner import run_reading
from ..module_utils.operations.verify import outcome, verify
from ..module_utils.state.generation import NO_GENERATION


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "generation": {"type": "dict", "required": True},
            "awaits_reboot": {"type": "bool", "default": False},
            "awaits_bios": {"type": "bool", "default": False},
            "is_on_trial": {"type": "bool", "default": False},
            "bmc_checks": {"type": "list", "elements": "dict", "default": []},
        },
        supports_check_mode=True,
    )
    given = {**module.params, "generation": module.params["generation"] or NO_GENERATION}
    run_reading(module, lambda: outcome(verify(Host(), reads_menu=True, **given)))


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_survey_info
short_description: Find which parts of a plan would change a node (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Makes a dry run of every area and of the boot loader in one call, so that the roles can skip a node that complies.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.generation
"""

EXAMPLES = r"""
- name: Find what is left to do
  hpc.node_tuning.node_survey_info:
    generation: "{{ planned.plan.generation }}"
"""

RETURN = r"""
work:
  description: The areas that M(hpc.node_tuning.node_area) would change, and V(boot) if staging would change anything.
  returned: success
  type: list
  elements: str
awaits_promotion:
  description: Whether the generation is running, and has yet to become the default.
  returned: success
  type: bool
gate:
  description: Whether M(hpc.node_tuning.node_gate) has a record (C(is_open)), and a change since (C(is_under_way)).
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.tree import Host
from ..module_utils.operations.dry_run import survey
from ..module_utils.operations.module_runner import run_reading


def main() -> None:
    module = AnsibleModule(argument_spec={"generation": {"type": "dict", "required": True}}, supports_check_mode=True)
    run_reading(module, lambda: survey(Host(), module.params["generation"]))


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_diagnosis
short_description: Find out what disturbs or slows a node (internal)
version_added: 0.2.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Does what C(node-tuning why) does, on a node that need not have that program. It needs root.
  - Writes C(diagnosis/HOST.json) in C(node_tuning_report_dir), on the controller. If the node gives no diagnosis, the
    file keeps the earlier one and gains the reason.
  - It changes nothing on the node, and the task never reports a change. In check mode it does not contact the node.
  - A task gives no options. The controller fills them in from the host's variables.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  seconds:
    description: The value of C(node_tuning_diagnose_seconds).
    type: int
  cpus:
    description: The value of C(node_tuning_diagnose_cpus).
    type: str
  only_watch:
    description: The value of C(node_tuning_diagnose_only_watch).
    type: bool
"""

EXAMPLES = r"""
- name: Trace the node for a minute
  hpc.node_tuning.node_diagnosis:
  vars:
    node_tuning_diagnose_seconds: 60
"""

RETURN = r"""
path:
  description: The file, on the controller.
  returned: success, except in check mode
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.common import Json
from ..module_utils.host.hardware import read_cpu, read_dmi
from ..module_utils.host.topology import read_topology
from ..module_utils.host.tree import Host
from ..module_utils.operations.diagnosis.why import diagnose
from ..module_utils.operations.module_runner import run_reading


def _diagnose(host: Host, asked: Json) -> Json:
    return {
        "diagnosis": diagnose(host, asked["seconds"], asked["cpus"], asked["only_watch"]),
        "hardware": {"cpu": read_cpu(host), "dmi": read_dmi(host), "topology": read_topology(host)},
    }


def main() -> None:
    options = {"seconds": {"type": "int"}, "cpus": {"type": "str"}, "only_watch": {"type": "bool"}}
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    run_reading(module, lambda: _diagnose(Host(), module.params))


if __name__ == "__main__":
    main()

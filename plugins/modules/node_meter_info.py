#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_meter_info
short_description: Find the energy meter that the probes would read on a node (internal)
version_added: 0.2.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - It is called before a node is drained for a measurement that needs energy, and before a BMC is asked for it.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  wanted:
    description: The value of C(node_tuning_energy_meter).
    type: str
    choices: [auto, rapl, hwmon, bmc, none]
    default: auto
"""

EXAMPLES = r"""
- name: Look for RAPL
  hpc.node_tuning.node_meter_info:
    wanted: rapl
"""

RETURN = r"""
meter:
  description: The meter's name, such as C(rapl:package+dram). It is null if the node has none that can be read.
  returned: success
  type: str
reason:
  description: Why there is no meter.
  returned: success
  type: str
identity:
  description: The node's C(uuid) and C(serial), by which a BMC knows it.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.meters import describe
from ..module_utils.host.tree import Host
from ..module_utils.operations.module_runner import run_reading
from ..module_utils.values.probe_catalog import ANY_METER, METERS


def main() -> None:
    module = AnsibleModule(
        argument_spec={"wanted": {"type": "str", "choices": list(METERS), "default": ANY_METER}},
        supports_check_mode=True,
    )
    run_reading(module, lambda: describe(Host(), module.params["wanted"]))


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_capture
short_description: Bring back an archive from which a node can be planned (internal)
version_added: 0.2.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Writes C(captures/HOST.tar.gz) in C(node_tuning_report_dir), on the controller. C(node_tuning_root) accepts it.
  - The archive is made in the node's memory, with its secrets masked. The task never reports a change.
  - A task gives no options. The controller fills them in from the host's variables.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
  - hpc.node_tuning.attributes.scheduler
options:
  folder:
    description: The name of the archive's top folder.
    type: str
    default: capture
"""

EXAMPLES = r"""
- name: Capture the node
  hpc.node_tuning.node_capture:
"""

RETURN = r"""
path:
  description: The archive, on the controller. Check mode does not write it.
  returned: success
  type: str
size:
  description: Its size in bytes.
  returned: success
  type: int
differences:
  description: The parts of the facts that come out otherwise from the archive than from the node.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.tree import Host
from ..module_utils.operations.capture import capture
from ..module_utils.operations.module_runner import run_reading


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "folder": {"type": "str", "default": "capture"},
            "scheduler": {"type": "dict"},
            "settings": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    folder, scheduler, settings = (module.params[name] for name in ("folder", "scheduler", "settings"))
    run_reading(module, lambda: capture(Host(), folder, scheduler, settings))


if __name__ == "__main__":
    main()

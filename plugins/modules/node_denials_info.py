#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_denials_info
short_description: List what SELinux has denied
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Reads the audit log and the journal, and tells the denials that involve the tuning from the others. It
    fails where there is no audit log.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
options:
  since:
    description: The earliest time, in seconds since 1970.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: List the denials since the facts were gathered
  hpc.node_tuning.node_denials_info:
    since: "{{ ansible_facts['date_time']['epoch'] }}"
"""

RETURN = r"""
denials:
  description: The log's line for each denial.
  returned: success
  type: list
  elements: str
ours:
  description: Those lines that involve the collection's program, units or files, or a program that it started.
  returned: success
  type: list
  elements: str
others:
  description: A sentence for each kind of the other denials, apart from C(noatsecure), C(siginh) and C(rlimitinh).
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.denials import read_denials
from ..module_utils.host.tree import Host
from ..module_utils.operations.module_runner import run_reading


def main() -> None:
    module = AnsibleModule(argument_spec={"since": {"type": "int", "required": True}}, supports_check_mode=True)
    run_reading(module, lambda: dict(read_denials(Host(), module.params["since"])))


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_image_info
short_description: Work out what goes into a diskless image (internal)
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Checks that an image can be tuned, and returns what the role C(image) writes into it.
  - It reads the image and the C(node_tuning_*) variables, and nothing of the machine that holds the image.
extends_documentation_fragment:
  - hpc.node_tuning.internal
  - hpc.node_tuning.attributes
options:
  root:
    description: The image's directory, in place of C(node_tuning_image_root).
    type: str
"""

EXAMPLES = r"""
- name: Look at an image
  hpc.node_tuning.node_image_info:
    root: /var/lib/warewulf/chroots/rocky-9/rootfs
  register: image
"""

RETURN = r"""
root:
  description: The prefix for every path in the image.
  returned: success
  type: str
installed:
  description: The image's Python, and the digests of the collection's files in it.
  returned: success
  type: dict
directories:
  description: The directories that the image needs.
  returned: success
  type: list
links:
  description: The symbolic links that enable the boot units, each with its target.
  returned: success
  type: dict
scheduler_units:
  description: The units that wait for the tuning.
  returned: success
  type: list
record:
  description: The C(policy), and the exported C(generations).
  returned: success
  type: dict
record_path:
  description: Where the image keeps the record.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.operations.image import read_image
from ..module_utils.operations.module_runner import run_reading


def main() -> None:
    module = AnsibleModule(argument_spec={"root": {"type": "str"}}, supports_check_mode=True)
    run_reading(module, lambda: {"image": read_image(module.params["root"])})


if __name__ == "__main__":
    main()

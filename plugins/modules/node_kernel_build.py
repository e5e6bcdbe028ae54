#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_kernel_build
short_description: Build a patched kernel as a package, with a repository
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Fails on a patch that does not apply exactly, and on an option that did not take.
  - Unchanged inputs are not built again.
  - All paths are on the host that builds. Nothing is installed there.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
options:
  build:
    description: What to build.
    type: dict
    required: true
    suboptions:
      source:
        description: A tar archive of the kernel's source.
        type: path
        required: true
      sha256:
        description: The archive's checksum.
        type: str
      patches:
        description: Applied in this order, as by C(patch -p1), with no fuzz.
        type: list
        elements: path
        default: []
      config:
        description: The base configuration, as a file or as a target of make such as V(tinyconfig).
        type: str
        default: defconfig
      fragments:
        description: Files of options that override the base. A later one wins.
        type: list
        elements: path
        default: []
      suffix:
        description: What the release ends in, such as V(site1). Nodes tell builds apart only by it.
        type: str
        required: true
      format:
        description: The kind of package.
        type: str
        choices: [rpm, deb]
        default: rpm
      output:
        description: The directory for the log and the repository, which is C(rpm) or C(deb) in it.
        type: path
        required: true
      signing_key:
        description: The GnuPG key that signs an RPM and its repository.
        type: str
"""

EXAMPLES = r"""
- name: Build the site's kernel
  hpc.node_tuning.node_kernel_build:
    build:
      source: /usr/src/linux-source-6.12.tar.xz
      patches: [/srv/kernel/erratum.patch]
      suffix: site1
      output: /srv/kernel/out
"""

RETURN = r"""
pin:
  description: The value of C(node_tuning_kernel) that installs the result. Null in check mode, if it is not built yet.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.common import TuningError
from ..module_utils.drivers.kernels.build import Build

_OPTIONS = {
    "source": {"type": "path", "required": True},
    "sha256": {"type": "str"},
    "patches": {"type": "list", "elements": "path", "default": []},
    "config": {"type": "str", "default": "defconfig"},
    "fragments": {"type": "list", "elements": "path", "default": []},
    "suffix": {"type": "str", "required": True},
    "format": {"type": "str", "choices": ["rpm", "deb"], "default": "rpm"},
    "output": {"type": "path", "required": True},
    "signing_key": {"type": "str", "no_log": False},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec={"build": {"type": "dict", "required": True, "options": _OPTIONS}}, supports_check_mode=True
    )
    try:
        build = Build(module.params["build"])
        earlier = build.earlier_result()
        pin = earlier or (None if module.check_mode else build.run())
    except (TuningError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=not earlier, pin=pin)


if __name__ == "__main__":
    main()

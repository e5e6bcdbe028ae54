#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_fleet_report
short_description: Report on a whole fleet, on the controller
version_added: 0.1.0
author: The hpc.node_tuning maintainers (!UNKNOWN)
description:
  - Reads each C(HOST.json) in a directory, and writes a self-contained C(index.html) beside them.
  - Finds the nodes that are slower than their peers, and those whose settings differ.
  - A damaged file is named and skipped. No node is contacted, and the task never reports a change.
  - A node that the last run could not read is marked as out of date, with the age of its file.
extends_documentation_fragment:
  - hpc.node_tuning.attributes
options:
  directory:
    description: The directory with the files. Its subdirectories are not read. The default is C(reports).
    type: path
  hosts:
    description:
      - Inventory names. The summary then covers only these, and names those that have no file.
      - The page, and the peers that a node is compared with, are always the whole directory's.
    type: list
    elements: str
  page:
    description:
      - With C(diagnosis), it reads the folder C(diagnosis) that C(diagnose.yml) fills, and writes C(index.html) there.
      - O(hosts) are then those that this play has tried to diagnose. Results of other plays are shown with their age.
    type: str
    choices: [fleet, diagnosis]
    default: fleet
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Report on the workers
  hpc.node_tuning.node_fleet_report:
    directory: reports
    hosts: "{{ groups.workers }}"
  run_once: true
"""

RETURN = r"""
summary:
  description: The findings, in a screenful of text.
  returned: success
  type: str
path:
  description: The page's file.
  returned: success
  type: str
"""

---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: The tasks of the search for settings (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

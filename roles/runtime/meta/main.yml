---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: The node-tuning program and the units that run it at boot (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: A pinned microcode revision
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

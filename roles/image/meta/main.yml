---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: Put the policy and the program into a diskless image
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

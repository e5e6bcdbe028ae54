---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: How to reach the scheduler, so that a boot that fails its checks closes the node
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

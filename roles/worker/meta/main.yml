---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: Every tuning role in its order, then the gate and verify
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: Any sysctl, and any file under /sys
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

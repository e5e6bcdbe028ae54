---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: Huge-page malloc, entry to the job partition, and single-copy messaging
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

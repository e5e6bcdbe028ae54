---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: The survey, the turn of each node and the summary of a rollout
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

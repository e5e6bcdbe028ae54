---
galaxy_info:
  author: The hpc.node_tuning maintainers
  description: A patched kernel as a package and a repository
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"

---
# An old kernel and an old systemd, starting on cgroup v1. The tests run the playbook.
scenario:
  name: debian11
ansible:
  env:
    LAB_FLAVOUR: debian11

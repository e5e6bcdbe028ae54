---
# "make demo" writes this group's guest to hosts.yml.
lab:
  hosts: {}

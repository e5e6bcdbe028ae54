---
# Placement, and a drain without eviction, under a real HTCondor. The tests run the playbooks.
scenario:
  name: htcondor
ansible:
  env:
    LAB_CLUSTER: htcondor
    LAB_NODES: "1"

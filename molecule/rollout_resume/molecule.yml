---
# A killed controller and a power cut at each stage, and then rollbacks. The tests run the playbooks.
scenario:
  name: rollout_resume
ansible:
  env:
    LAB_CLUSTER: slurm
    LAB_NODES: "2"

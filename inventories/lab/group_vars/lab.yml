---
# The policy of the demo guest. "make demo" writes hosts.yml beside this folder.
node_tuning_profile: partitioned
node_tuning_housekeeping_cores: 1
node_tuning_scheduler: none
node_tuning_reboot: true

---
# Exclusive nodes, divided as on Fugaku: the system has its own cores and NUMA nodes, and the job has the rest.
#
#   ansible-playbook playbooks/plan.yml -i inventories/fugaku-like
#   ansible-playbook playbooks/rollout.yml -i inventories/fugaku-like
compute:
  vars:
    node_tuning_profile: partitioned
    # plan.yml prints the CpuSpecList and MemSpecLimit that slurm.conf needs first.
    node_tuning_scheduler: slurm
    # A rollout waits out the longest job, and has four nodes closed at most. One of them may have large memory.
    node_tuning_drain_timeout: 48h
    node_tuning_max_out: 4
    node_tuning_max_out_by_group: {large_memory: 1}
    # In place of one core on each socket and 10% of the memory.
    node_tuning_housekeeping_cores: 4
    node_tuning_system_memory: 8G
    # A daemon of the site's that works for the jobs, and so may use their CPUs.
    node_tuning_exempt_services: [burst-buffer.service]
    # A trial boot becomes the default only if this succeeds.
    node_tuning_health_command: mountpoint -q /scratch
  children:
    standard:
      hosts:
        cn[001:016].example.org:
    large_memory:
      hosts:
        lm[01:02].example.org:
      vars:
        # This list replaces the profile's, so it repeats the 2 MiB pages on demand.
        node_tuning_hugepages:
          - {size: 1G, count: 64}
          - {size: 2M, overcommit: 50%}
        node_tuning_hugetlbfs_mounts:
          - {path: /dev/hugepages-1G, size: 1G, group: 2000, mode: "1770"}

---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Reclaim, swap, NUMA balancing and compaction
    description:
      - Sets reclaim, swap, NUMA balancing, watermarks and compaction, and keeps a job's OOM
        kill from stopping the scheduler.
      - Used alone, it applies them at once and at each boot.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
      node_tuning_job_swap:
        type: bool
        description:
          - Whether jobs may use swap.
          - With C(low_noise) or C(partitioned) it is C(false). Otherwise it is C(true).
      node_tuning_protect_scheduler:
        type: bool
        description:
          - Whether the scheduler's daemon is set to outlive the OOM kill of a job.
          - With C(throughput), C(low_noise) or C(partitioned) it is C(true). Otherwise it is
            C(false).
      node_tuning_zone_reclaim:
        type: raw
        description:
          - Whether a NUMA node's own file cache is dropped before another's free memory is
            used. It sets C(vm.zone_reclaim_mode).
          - It takes C(true), C(false) or C(keep).
          - With C(throughput) or C(partitioned) it is C(false). With C(low_noise) it is C(true).
            Otherwise it is C(keep).
      node_tuning_swappiness:
        type: raw
        description:
          - How readily memory goes to swap. It sets C(vm.swappiness).
          - It takes a number from 0 to 100 or C(keep).
          - With C(throughput) or C(low_noise) it is C(1). With C(partitioned) it is C(0). Otherwise
            it is C(keep).
      node_tuning_numa_balancing:
        type: raw
        description:
          - Whether the kernel moves pages to where they are used. It sets C(kernel.numa_balancing).
          - It takes C(true), C(false) or C(keep).
          - With C(low_noise) or C(partitioned) it is C(false). Otherwise it is C(keep).
      node_tuning_watermark_scale_factor:
        type: raw
        description:
          - How much memory background reclaim keeps free, in parts of 10,000. It sets C(vm.watermark_scale_factor).
          - It takes a number from 1 to 1000 or C(keep).
          - With C(throughput), C(low_noise) or C(partitioned) it is C(50). Otherwise it is
            C(keep).
      node_tuning_watermark_boost_factor:
        type: raw
        description:
          - How much more the kernel reclaims when memory fragments, in parts of 10,000 of the
            high watermark. It sets C(vm.watermark_boost_factor).
          - It takes a number from 0 to 100000 or C(keep).
          - With C(throughput), C(low_noise) or C(partitioned) it is C(0). Otherwise it is C(keep).
      node_tuning_compaction_proactiveness:
        type: raw
        description:
          - How hard the kernel compacts memory in the background. It sets C(vm.compaction_proactiveness).
          - It takes a number from 0 to 100 or C(keep).
          - With C(low_noise) or C(partitioned) it is C(0). Otherwise it is C(keep).
      node_tuning_profile:
        type: str
        choices:
          - none
          - throughput
          - low_noise
          - partitioned
        default: throughput
        description:
          - The set of values to start from. C(none) sets nothing, and each of the others builds
            on the one before it.
      node_tuning_hardware:
        type: list
        elements: dict
        default: []
        description:
          - A list of at most 256 rules, each with a C(name), what to C(match) and the variables
            to C(set). The first that matches overrides the profile and the variables. See C(docs/reference/profiles.md).
      node_tuning_tuned:
        type: str
        choices:
          - auto
          - replace
          - coexist
        default: auto
        description:
          - What to do about TuneD. With C(auto), a conflict with its profile blocks the run.
            C(replace) keeps TuneD from running. C(coexist) leaves it the THP, governor and
            idle settings that only our profile asks for.
      node_tuning_report_dir:
        type: path
        default: reports
        description:
          - The directory on the controller that gets one C(HOST.json) for each node.

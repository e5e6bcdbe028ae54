--- # noqa: schema[role-arg-spec]
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# ansible-lint's schema lacks aliases, so test_argument_specs.py holds the rest of the file to it.
argument_specs:
  main:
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
        type: raw
        description:
          - Whether jobs may use swap.
          - It takes C(true) or C(false). With C(low_noise) or C(partitioned) it is C(false).
            Otherwise it is C(true).
      node_tuning_protect_scheduler:
        type: raw
        description:
          - Whether the scheduler's daemon is set to outlive the OOM kill of a job.
          - It takes C(true) or C(false). With C(throughput), C(low_noise) or C(partitioned)
            it is C(true). Otherwise it is C(false).
      node_tuning_zone_reclaim:
        type: raw
        description:
          - Whether a NUMA node's own file cache is dropped before another's free memory is
            used. It sets C(vm.zone_reclaim_mode).
          - It takes C(true), C(false) or C(keep). With C(throughput) or C(partitioned) it is
            C(false). With C(low_noise) it is C(true). Otherwise it is C(keep).
      node_tuning_swappiness:
        type: raw
        description:
          - How readily memory goes to swap. It sets C(vm.swappiness).
          - It takes a number from 0 to 100 or C(keep). With C(throughput) or C(low_noise) it
            is C(1). With C(partitioned) it is C(0). Otherwise it is C(keep).
      node_tuning_numa_balancing:
        type: raw
        description:
          - Whether the kernel moves pages to where they are used. It sets C(kernel.numa_balancing).
          - It takes C(true), C(false) or C(keep). With C(low_noise) or C(partitioned) it is
            C(false). Otherwise it is C(keep).
      node_tuning_watermark_scale_factor:
        type: raw
        description:
          - How much memory background reclaim keeps free, in parts of 10,000. It sets C(vm.watermark_scale_factor).
          - It takes a number from 1 to 1000 or C(keep). With C(throughput), C(low_noise) or
            C(partitioned) it is C(50). Otherwise it is C(keep).
      node_tuning_watermark_boost_factor:
        type: raw
        description:
          - How much more the kernel reclaims when memory fragments, in parts of 10,000 of the
            high watermark. It sets C(vm.watermark_boost_factor).
          - It takes a number from 0 to 100000 or C(keep). With C(throughput), C(low_noise)
            or C(partitioned) it is C(0). Otherwise it is C(keep).
      node_tuning_compaction_proactiveness:
        type: raw
        description:
          - How hard the kernel compacts memory in the background. It sets C(vm.compaction_proactiveness).
          - It takes a number from 0 to 100 or C(keep). With C(low_noise) or C(partitioned)
            it is C(0). Otherwise it is C(keep).
      node_tuning_profile:
        type: str
        description:
          - The set of values to start from. C(none) sets nothing, and each of the others builds
            on the one before it.
          - It takes C(none), C(throughput), C(low_noise) or C(partitioned). By default it is
            C(throughput).
      node_tuning_hardware:
        type: raw
        default: []
        description:
          - A list of at most 256 rules, each with a C(name), what to C(match) and the variables
            to C(set). The first that matches overrides the profile and the variables. See C(docs/reference/profiles.md).
      node_tuning_tuned:
        type: str
        description:
          - What to do about TuneD. With C(auto), a conflict with its profile blocks the run.
            C(replace) keeps TuneD from running. C(coexist) leaves it the THP, governor and
            idle settings that only our profile asks for.
          - It takes C(auto), C(replace) or C(coexist). By default it is C(auto).
      node_tuning_report_dir:
        type: path
        description:
          - The directory on the controller that gets one C(HOST.json) for each node.
          - By default it is C(reports).
      node_tuning_*:
        type: raw
        description: Any other of the collection's variables may be a role parameter too.
        aliases:
          [node_tuning_thp, node_tuning_thp_defrag, node_tuning_governor, node_tuning_sysctl, node_tuning_sysfs,
           node_tuning_housekeeping_cores, node_tuning_housekeeping_cpus, node_tuning_system_memory,
           node_tuning_hugepages, node_tuning_hugetlbfs_mounts, node_tuning_virtual_numa, node_tuning_slices,
           node_tuning_switch_to_cgroup_v2, node_tuning_cpu_isolation, node_tuning_nohz_full,
           node_tuning_isolcpus_domain, node_tuning_exempt_services, node_tuning_exempt_kernel_threads,
           node_tuning_exempt_interrupts, node_tuning_idle_latency_us, node_tuning_smt, node_tuning_hugetlb_limits,
           node_tuning_huge_malloc, node_tuning_huge_malloc_method, node_tuning_huge_malloc_package,
           node_tuning_run_group, node_tuning_single_copy, node_tuning_kernel_modules, node_tuning_kernel_args,
           node_tuning_kernel, node_tuning_microcode, node_tuning_bios, node_tuning_bmc_url, node_tuning_bmc_username,
           node_tuning_bmc_password, node_tuning_bmc_ca_file, node_tuning_bmc_validate_certs, node_tuning_bmc_timeout,
           node_tuning_bmc_system, node_tuning_scheduler, node_tuning_scheduler_node, node_tuning_state_command,
           node_tuning_drain_command, node_tuning_resume_command, node_tuning_drain_timeout,
           node_tuning_reopen_deferred, node_tuning_take_over, node_tuning_rollback_to, node_tuning_max_out,
           node_tuning_max_out_by_group, node_tuning_failure_budget, node_tuning_wave_growth, node_tuning_reboot,
           node_tuning_reboot_timeout, node_tuning_reboot_without_fallback, node_tuning_retry_failed_trial,
           node_tuning_health_command, node_tuning_health_timeout, node_tuning_gate, node_tuning_gate_metrics,
           node_tuning_gate_tolerance, node_tuning_gate_repeats, node_tuning_accept_cost, node_tuning_probes,
           node_tuning_probe_repeats, node_tuning_probe_timeout, node_tuning_probe_memory, node_tuning_probe_path,
           node_tuning_probe_compiler, node_tuning_probe_program, node_tuning_noise_seconds, node_tuning_noise_sync_us,
           node_tuning_noise_nodes, node_tuning_benchmark_command, node_tuning_benchmark_score,
           node_tuning_benchmark_better, node_tuning_benchmark_timeout, node_tuning_save_baseline,
           node_tuning_baseline_dir, node_tuning_audit_speed, node_tuning_root, node_tuning_image_root,
           node_tuning_kernel_build, node_tuning_build_host, node_tuning_hosts, node_tuning_serial]

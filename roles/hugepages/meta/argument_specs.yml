--- # noqa: schema[role-arg-spec]
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# ansible-lint's schema lacks aliases, so test_argument_specs.py holds the rest of the file to it.
argument_specs:
  main:
    short_description: Huge page pools, hugetlbfs mounts and transparent huge pages
    description:
      - Sets huge page pools, overcommit, hugetlbfs mounts and transparent huge pages.
      - Used alone, it applies them at once and at each boot, with the profile's THP settings
        unless you override them. A policy with gigantic pages, such as 1 GiB, needs C(hpc.node_tuning.boot)
        after it.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
      node_tuning_system_memory:
        type: str
        description:
          - The memory that the system keeps, as a size such as C(8G), or a share such as C(10%)
            of the memory of the CPUs' own NUMA nodes. It must come to at least 512M and at
            most half. The default is 2%, or 10% with virtual NUMA, brought within those limits.
      node_tuning_hugepages:
        type: raw
        description:
          - 'A list of pools, one for each page size, such as C({size: 2M, count: 512}). A pool
            has a C(size), and an amount, an C(overcommit) or both. The amount is one of C(count)
            (pages for the machine), C(share) (a size, or a percentage of the jobs'' memory)
            and C(per_node) (a mapping of physical node numbers to counts). C(overcommit) limits
            the pages taken on demand, as a count, a size or a percentage of the jobs'' memory.
            The profile C(partitioned) sets C({size: 2M, overcommit: 100%}); a list given here
            replaces it.'
      node_tuning_hugetlbfs_mounts:
        type: raw
        default: []
        description:
          - 'A list of mounts, such as C({path: /dev/hugepages-1G, size: 1G}), where C(size)
            is the page size. C(owner) and C(group) are names or numbers, and default to root.
            C(mode) must be quoted, and defaults to 1770.'
      node_tuning_hugetlb_limits:
        type: raw
        description:
          - Whether huge pages on demand are held to each job's memory limit. By default they
            are, if the node has the hugetlb controller on cgroup v2. True without it is refused.
          - It takes C(true) or C(false).
      node_tuning_thp:
        type: str
        description:
          - Which memory gets transparent huge pages. It sets C(/sys/kernel/mm/transparent_hugepage/enabled).
          - It takes C(always), C(madvise), C(never) or C(keep). With C(throughput), C(low_noise)
            or C(partitioned) it is C(always). Otherwise it is C(keep).
      node_tuning_thp_defrag:
        type: str
        description:
          - How the kernel compacts memory for transparent huge pages. It sets C(/sys/kernel/mm/transparent_hugepage/defrag).
          - It takes C(always), C(defer), C(defer+madvise), C(madvise), C(never) or C(keep).
            With C(throughput), C(low_noise) or C(partitioned) it is C(defer+madvise). Otherwise
            it is C(keep).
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
          [node_tuning_governor, node_tuning_zone_reclaim, node_tuning_swappiness, node_tuning_numa_balancing,
           node_tuning_watermark_scale_factor, node_tuning_watermark_boost_factor, node_tuning_compaction_proactiveness,
           node_tuning_sysctl, node_tuning_sysfs, node_tuning_housekeeping_cores, node_tuning_housekeeping_cpus,
           node_tuning_virtual_numa, node_tuning_slices, node_tuning_switch_to_cgroup_v2, node_tuning_cpu_isolation,
           node_tuning_nohz_full, node_tuning_isolcpus_domain, node_tuning_exempt_services,
           node_tuning_exempt_kernel_threads, node_tuning_exempt_interrupts, node_tuning_idle_latency_us,
           node_tuning_smt, node_tuning_job_swap, node_tuning_protect_scheduler, node_tuning_huge_malloc,
           node_tuning_huge_malloc_method, node_tuning_huge_malloc_package, node_tuning_run_group,
           node_tuning_single_copy, node_tuning_kernel_modules, node_tuning_kernel_args, node_tuning_kernel,
           node_tuning_microcode, node_tuning_bios, node_tuning_bmc_url, node_tuning_bmc_username,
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

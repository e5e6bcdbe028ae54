--- # noqa: schema[role-arg-spec]
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# ansible-lint's schema lacks aliases, so test_argument_specs.py holds the rest of the file to it.
argument_specs:
  main:
    short_description: The system on its own CPUs and memory, and jobs.slice on the rest
    description:
      - Protects the system's memory, and confines the system to its CPUs and NUMA nodes, with
        C(jobs.slice) on the rest. It uses systemd on cgroup v2.
      - Used alone, it applies memory protection at once. Confinement and the switch to cgroup
        v2 need C(hpc.node_tuning.boot) after it.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
      node_tuning_housekeeping_cores:
        type: raw
        description:
          - How many whole cores of the machine the system keeps, or C(auto). They are taken
            from the sockets in turn, starting with the boot CPU's core. C(auto) is one core
            on each socket, and more if the interrupts need them. It skips a further socket
            that has only one core.
          - With C(low_noise) or C(partitioned) it is C(auto). Otherwise it is C(0).
      node_tuning_housekeeping_cpus:
        type: raw
        description:
          - The system's CPUs, as a kernel CPU list such as C(0-1,64-65) or as a YAML list.
            It takes precedence over C(node_tuning_housekeeping_cores). It must name whole cores
            that are online, and with CPU isolation it must include the boot CPU.
      node_tuning_system_memory:
        type: str
        description:
          - The memory that the system keeps, as a size such as C(8G), or a share such as C(10%)
            of the memory of the CPUs' own NUMA nodes. It must come to at least 512M and at
            most half. The default is 2%, or 10% with virtual NUMA, brought within those limits.
      node_tuning_slices:
        type: raw
        description:
          - Whether systemd slices protect the system's memory and confine the system to its
            CPUs and NUMA nodes. By default they do if there are housekeeping CPUs or virtual
            NUMA nodes, or C(node_tuning_system_memory) is set.
          - It takes C(true) or C(false). With C(throughput), C(low_noise) or C(partitioned)
            it is C(true).
      node_tuning_switch_to_cgroup_v2:
        type: raw
        default: false
        description:
          - Consent to boot a cgroup v1 node with C(systemd.unified_cgroup_hierarchy=1).
          - It takes C(true) or C(false).
      node_tuning_exempt_services:
        type: list
        elements: str
        description:
          - A list of further services or mount units that work for the jobs, and so are not
            confined. A name without C(.service) or C(.mount) is a service. They add to the
            built-in list.
      node_tuning_scheduler:
        type: str
        description:
          - The node's batch system. C(auto) takes the one that runs or has a unit that is not
            masked. A node that has none is confined, or rebooted by a rollout, only with C(none).
          - It takes C(auto), C(none), C(slurm), C(htcondor), C(lsf) or C(pbs). By default it
            is C(auto).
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
          [node_tuning_thp, node_tuning_thp_defrag, node_tuning_governor, node_tuning_zone_reclaim,
           node_tuning_swappiness, node_tuning_numa_balancing, node_tuning_watermark_scale_factor,
           node_tuning_watermark_boost_factor, node_tuning_compaction_proactiveness, node_tuning_sysctl,
           node_tuning_sysfs, node_tuning_hugepages, node_tuning_hugetlbfs_mounts, node_tuning_virtual_numa,
           node_tuning_cpu_isolation, node_tuning_nohz_full, node_tuning_isolcpus_domain,
           node_tuning_exempt_kernel_threads, node_tuning_exempt_interrupts, node_tuning_idle_latency_us,
           node_tuning_smt, node_tuning_job_swap, node_tuning_protect_scheduler, node_tuning_hugetlb_limits,
           node_tuning_huge_malloc, node_tuning_huge_malloc_method, node_tuning_huge_malloc_package,
           node_tuning_run_group, node_tuning_single_copy, node_tuning_kernel_modules, node_tuning_kernel_args,
           node_tuning_kernel, node_tuning_microcode, node_tuning_bios, node_tuning_bmc_url, node_tuning_bmc_username,
           node_tuning_bmc_password, node_tuning_bmc_ca_file, node_tuning_bmc_validate_certs, node_tuning_bmc_timeout,
           node_tuning_bmc_system, node_tuning_scheduler_node, node_tuning_state_command, node_tuning_drain_command,
           node_tuning_resume_command, node_tuning_drain_timeout, node_tuning_reopen_deferred, node_tuning_take_over,
           node_tuning_rollback_to, node_tuning_max_out, node_tuning_max_out_by_group, node_tuning_failure_budget,
           node_tuning_wave_growth, node_tuning_reboot, node_tuning_reboot_timeout, node_tuning_reboot_without_fallback,
           node_tuning_retry_failed_trial, node_tuning_health_command, node_tuning_health_timeout, node_tuning_gate,
           node_tuning_gate_metrics, node_tuning_gate_tolerance, node_tuning_gate_repeats, node_tuning_accept_cost,
           node_tuning_probes, node_tuning_probe_repeats, node_tuning_probe_timeout, node_tuning_probe_memory,
           node_tuning_probe_path, node_tuning_probe_compiler, node_tuning_probe_program, node_tuning_noise_seconds,
           node_tuning_noise_sync_us, node_tuning_noise_nodes, node_tuning_benchmark_command,
           node_tuning_benchmark_score, node_tuning_benchmark_better, node_tuning_benchmark_timeout,
           node_tuning_save_baseline, node_tuning_baseline_dir, node_tuning_audit_speed, node_tuning_root,
           node_tuning_image_root, node_tuning_kernel_build, node_tuning_build_host, node_tuning_hosts,
           node_tuning_serial]

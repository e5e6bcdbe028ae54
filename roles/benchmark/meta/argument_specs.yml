--- # noqa: schema[role-arg-spec]
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# ansible-lint's schema lacks aliases, so test_argument_specs.py holds the rest of the file to it.
argument_specs:
  main:
    short_description: Measure a node, and gate a change on the result
    description:
      - Runs the probes on the planned job CPUs, writes the results to C(HOST.json), and compares
        them with the node's saved baseline. It changes nothing on the node. C(tune-worker.yml)
        uses its other task files as the gate.
    options:
      node_tuning_gate_metrics:
        type: list
        elements: str
        description:
          - The metrics that decide, in the gate and against a baseline, such as C(site.score)
            or C(syscalls.null_ns). The default is C(site.score) where there is a benchmark
            command, and otherwise C(bandwidth.triad_mb_s) and C(throughput.compute).
      node_tuning_gate_tolerance:
        type: raw
        default: 5%
        description:
          - The change that still counts as the same, as a share with its sign.
      node_tuning_probes:
        type: list
        elements: str
        description:
          - The probes to run, from C(fragmentation), C(noise), C(numa), C(bandwidth), C(hugepages),
            C(syscalls), C(messaging), C(throughput), C(accounting), C(io) and C(site). By default
            C(benchmark.yml) runs the first nine, and an audit C(bandwidth), C(syscalls) and
            C(throughput). Both add C(io) and C(site) where those are set up. The gate runs
            these and the probes of its metrics.
      node_tuning_probe_repeats:
        type: raw
        default: 3
        description:
          - How often C(benchmark.yml) and an audit run each probe.
          - It takes a number from 1 to 100.
      node_tuning_probe_timeout:
        type: raw
        default: 120
        description:
          - How many seconds one run of one built-in probe may take.
      node_tuning_probe_memory:
        type: raw
        default: 50%
        description:
          - The most memory that a probe may take, as a size or as a share of what jobs could
            have now.
      node_tuning_probe_path:
        type: path
        description:
          - A directory on the node for the C(io) probe, such as one on the shared file system.
      node_tuning_probe_compiler:
        type: str
        description:
          - The command on the controller that builds the timing program for this node. The
            default is C(cc), or the GNU cross compiler for another architecture.
      node_tuning_probe_program:
        type: path
        description:
          - A timing program on the controller that is already built. No compiler is then needed.
      node_tuning_noise_seconds:
        type: raw
        default: 2
        description:
          - How many seconds one run of the noise probe takes.
          - It takes a number from 1 to 3600.
      node_tuning_noise_sync_us:
        type: raw
        default: 1000
        description:
          - The microseconds between synchronisations of the job whose slowdown is projected.
          - It takes a number from 1 to 1000000000.
      node_tuning_noise_nodes:
        type: raw
        default: 1000
        description:
          - How many nodes the job has whose slowdown is projected.
          - It takes a number from 1 to 1000000000.
      node_tuning_benchmark_command:
        type: str
        description:
          - The site's own benchmark, as a shell command. It runs on the job CPUs, as the user
            that Ansible becomes.
      node_tuning_benchmark_score:
        type: str
        description:
          - A regular expression with one group, which finds the score in the command's output.
            The last match counts. The default is a line with a number alone.
      node_tuning_benchmark_better:
        type: str
        description:
          - Which score of the site's benchmark is the better one.
          - It takes C(higher) or C(lower). By default it is C(higher).
      node_tuning_benchmark_timeout:
        type: raw
        default: 3600
        description:
          - How many seconds one run of the site's benchmark may take.
          - It takes a number from 1 to 1000000.
      node_tuning_save_baseline:
        type: raw
        default: false
        description:
          - Whether C(benchmark.yml) replaces the node's baseline with this run. A first run
            is always saved.
          - It takes C(true) or C(false).
      node_tuning_baseline_dir:
        type: path
        description:
          - The directory on the controller that holds the baselines. The default is C(baselines)
            in the report directory.
      node_tuning_report_dir:
        type: path
        description:
          - The directory on the controller that gets one C(HOST.json) for each node.
          - By default it is C(reports).
      node_tuning_*:
        type: raw
        description: Any other of the collection's variables may be a role parameter too.
        aliases:
          [node_tuning_profile, node_tuning_thp, node_tuning_thp_defrag, node_tuning_governor, node_tuning_zone_reclaim,
           node_tuning_swappiness, node_tuning_numa_balancing, node_tuning_watermark_scale_factor,
           node_tuning_watermark_boost_factor, node_tuning_compaction_proactiveness, node_tuning_sysctl,
           node_tuning_sysfs, node_tuning_housekeeping_cores, node_tuning_housekeeping_cpus, node_tuning_system_memory,
           node_tuning_hugepages, node_tuning_hugetlbfs_mounts, node_tuning_virtual_numa, node_tuning_slices,
           node_tuning_switch_to_cgroup_v2, node_tuning_cpu_isolation, node_tuning_nohz_full,
           node_tuning_isolcpus_domain, node_tuning_exempt_services, node_tuning_exempt_kernel_threads,
           node_tuning_exempt_interrupts, node_tuning_idle_latency_us, node_tuning_smt, node_tuning_job_swap,
           node_tuning_protect_scheduler, node_tuning_hugetlb_limits, node_tuning_huge_malloc,
           node_tuning_huge_malloc_method, node_tuning_huge_malloc_package, node_tuning_run_group,
           node_tuning_single_copy, node_tuning_kernel_modules, node_tuning_kernel_args, node_tuning_kernel,
           node_tuning_microcode, node_tuning_bios, node_tuning_tuned, node_tuning_bmc_url, node_tuning_bmc_username,
           node_tuning_bmc_password, node_tuning_bmc_ca_file, node_tuning_bmc_validate_certs, node_tuning_bmc_timeout,
           node_tuning_bmc_system, node_tuning_hardware, node_tuning_scheduler, node_tuning_scheduler_node,
           node_tuning_state_command, node_tuning_drain_command, node_tuning_resume_command, node_tuning_drain_timeout,
           node_tuning_reopen_deferred, node_tuning_take_over, node_tuning_rollback_to, node_tuning_max_out,
           node_tuning_max_out_by_group, node_tuning_failure_budget, node_tuning_wave_growth, node_tuning_reboot,
           node_tuning_reboot_timeout, node_tuning_reboot_without_fallback, node_tuning_retry_failed_trial,
           node_tuning_health_command, node_tuning_health_timeout, node_tuning_gate, node_tuning_gate_repeats,
           node_tuning_accept_cost, node_tuning_audit_speed, node_tuning_root, node_tuning_image_root,
           node_tuning_kernel_build, node_tuning_build_host, node_tuning_hosts, node_tuning_serial]

---
# Every option is raw, with no choices or default: the planner parses and refuses, so errors come from one place.
argument_specs:
  main:
    short_description: Plan a node's tuning and show it, changing nothing
    description:
      - The variables of every role and playbook in the collection.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - C(keep) leaves a setting as the node has it, even where the profile sets it.
    options:
      node_tuning_profile:
        type: raw
        description:
          - C(none), C(throughput), C(low_noise) or C(partitioned). The default is C(throughput).
          - C(none) sets nothing. Each of the others builds on the one before it.

      node_tuning_housekeeping_cores:
        type: raw
        description:
          - How many whole cores of the machine the system keeps, or C(auto). They are taken from the sockets in turn,
            starting with the boot CPU's core.
          - C(auto) is one core on each socket, and more if the interrupts need them. It skips a further socket that
            has only one core.
          - The default is 0. C(low_noise) and C(partitioned) set C(auto).
      node_tuning_housekeeping_cpus:
        type: raw
        description:
          - The system's CPUs, as a kernel CPU list such as C(0-1,64-65) or as a YAML list. It takes precedence over
            C(node_tuning_housekeeping_cores).
          - It must name whole cores that are online, and with CPU isolation it must include the boot CPU.
          - Unset by default.
      node_tuning_system_memory:
        type: raw
        description:
          - The memory that the system keeps, as a size such as C(8G), or a share such as C(10%) of the memory of the
            CPUs' own NUMA nodes. It must come to at least 512M and at most half.
          - The default is 2%, or 10% with virtual NUMA, brought within those limits.

      node_tuning_hugepages:
        type: raw
        description:
          - "A list of pools, one for each page size, such as C({size: 2M, count: 512})."
          - A pool has a C(size), and an amount, an C(overcommit) or both.
          - The amount is one of C(count) (pages for the machine), C(share) (a size, or a percentage of the jobs'
            memory) and C(per_node) (a mapping of physical node numbers to counts).
          - C(overcommit) limits the pages taken on demand, as a count, a size or a percentage of the jobs' memory.
          - "The default is no pools. C(partitioned) sets C({size: 2M, overcommit: 100%}); a list given here replaces it."
      node_tuning_hugetlbfs_mounts:
        type: raw
        description:
          - "A list of mounts, such as C({path: /dev/hugepages-1G, size: 1G}), where C(size) is the page size."
          - C(owner) and C(group) are names or numbers, and default to root. C(mode) must be quoted, and defaults to 1770.
          - The default is no mounts.
      node_tuning_thp:
        type: raw
        description:
          - Transparent huge pages, as C(always), C(madvise), C(never) or C(keep).
          - The default is C(keep). Every profile but C(none) sets C(always).
      node_tuning_thp_defrag:
        type: raw
        description:
          - How the kernel compacts memory for them, as C(always), C(defer), C(defer+madvise), C(madvise), C(never) or
            C(keep).
          - The default is C(keep). Every profile but C(none) sets C(defer+madvise).

      node_tuning_virtual_numa:
        type: raw
        description:
          - How the system gets NUMA nodes of its own, as C(none), C(fake) (the C(numa=fake) kernel argument) or
            C(acpi) (a rewritten SRAT and SLIT).
          - The default is C(none). C(partitioned) sets C(acpi).

      node_tuning_slices:
        type: raw
        description:
          - Whether systemd slices protect the system's memory and confine the system to its CPUs and NUMA nodes, as
            true or false.
          - By default they do if there are housekeeping CPUs or virtual NUMA nodes, or C(node_tuning_system_memory) is
            set. Every profile but C(none) sets true.
      node_tuning_switch_to_cgroup_v2:
        type: raw
        description:
          - Consent to boot a cgroup v1 node with C(systemd.unified_cgroup_hierarchy=1), as true or false.
          - The default is false.
      node_tuning_scheduler:
        type: raw
        description:
          - The node's batch system, as C(auto), C(none), C(slurm), C(htcondor), C(lsf) or C(pbs).
          - C(auto) takes the one that runs or has a unit that is not masked. A node that has none is confined, or
            rebooted by a rollout, only with C(none).
          - The default is C(auto).
      node_tuning_exempt_services:
        type: raw
        description:
          - A list of further services or mount units that work for the jobs, and so are not confined. A name without
            C(.service) or C(.mount) is a service.
          - The default is none beyond the built-in list.

      node_tuning_zone_reclaim:
        type: raw
        description:
          - Whether a node's own file cache is dropped before another node's free memory is used, as true, false or
            C(keep).
          - The default is C(keep). C(low_noise) sets true, and C(throughput) and C(partitioned) false.
      node_tuning_swappiness:
        type: raw
        description:
          - C(vm.swappiness), from 0 to 100, or C(keep).
          - The default is C(keep). C(throughput) and C(low_noise) set 1, and C(partitioned) 0.
      node_tuning_numa_balancing:
        type: raw
        description:
          - Whether the kernel moves pages to where they are used, as true, false or C(keep).
          - The default is C(keep). C(low_noise) and C(partitioned) set false.
      node_tuning_watermark_scale_factor:
        type: raw
        description:
          - C(vm.watermark_scale_factor), from 1 to 1000, or C(keep).
          - The default is C(keep). Every profile but C(none) sets 50.
      node_tuning_watermark_boost_factor:
        type: raw
        description:
          - C(vm.watermark_boost_factor), from 0 to 100000, or C(keep).
          - The default is C(keep). Every profile but C(none) sets 0.
      node_tuning_compaction_proactiveness:
        type: raw
        description:
          - C(vm.compaction_proactiveness), from 0 to 100, or C(keep).
          - The default is C(keep). C(low_noise) and C(partitioned) set 0.
      node_tuning_sysctl:
        type: raw
        description: A mapping of any sysctl to its value.
      node_tuning_sysfs:
        type: raw
        description: A mapping of paths under C(/sys) to values.
      node_tuning_job_swap:
        type: raw
        description:
          - Whether jobs may use swap, as true or false.
          - The default is true. C(low_noise) and C(partitioned) set false.
      node_tuning_protect_scheduler:
        type: raw
        description:
          - Whether the scheduler's daemon is set to outlive the OOM kill of a job, as true or false.
          - The default is false. Every profile but C(none) sets true.

      node_tuning_hugetlb_limits:
        type: raw
        description:
          - Whether huge pages on demand are held to each job's memory limit, as true or false.
          - By default they are, if the node has the hugetlb controller on cgroup v2. True without it is refused.
      node_tuning_huge_malloc:
        type: raw
        description:
          - Which jobs get hugetlb pages for their heap, as C(none), C(opt_in) (those that ask) or C(all).
          - The default is C(none). C(partitioned) sets C(opt_in), where that needs no further package.
      node_tuning_huge_malloc_method:
        type: raw
        description:
          - How they get them, as C(auto), C(glibc), C(libhugetlbfs) or C(mimalloc).
          - The default is C(auto), which goes by the version of the node's glibc.
      node_tuning_huge_malloc_package:
        type: raw
        description:
          - The package of libhugetlbfs or mimalloc, in the node's repositories.
          - The default is the distribution's usual name.
      node_tuning_run_group:
        type: raw
        description:
          - The group, by name or number, whose C(node-tuning run) may enter the jobs' slice from outside a scheduler.
          - By default only root's may.
      node_tuning_single_copy:
        type: raw
        description:
          - Whether verify proves that an unprivileged user can use cross-memory attach, as true or false.
          - The default is false. C(low_noise) and C(partitioned) set true.
      node_tuning_kernel_modules:
        type: raw
        description:
          - A list of out-of-tree modules to load at boot. Each has a C(name), and may have C(packages) from the node's
            repositories, a C(group) that alone may use its device, and that C(device) if it is not C(/dev/NAME).
          - The default is none.

      node_tuning_cpu_isolation:
        type: raw
        description:
          - Whether ticks, interrupts and kernel threads are kept off the job CPUs, as true or false.
          - By default they are if there are housekeeping CPUs. True without any is refused.
      node_tuning_nohz_full:
        type: raw
        description:
          - Whether CPU isolation adds C(nohz_full) and C(rcu_nocbs) for the job CPUs, as true or false.
          - The default is true.
      node_tuning_isolcpus_domain:
        type: raw
        description:
          - Whether CPU isolation also ends load balancing on the job CPUs, as true or false. Jobs must then pin every
            thread.
          - The default is false.
      node_tuning_exempt_kernel_threads:
        type: raw
        description:
          - A list of further kernel threads that CPU isolation does not move, by name, with C(*) and C(?) as wildcards.
          - The default is none beyond the built-in list.
      node_tuning_exempt_interrupts:
        type: raw
        description:
          - A list of further interrupts that CPU isolation does not move, by their handlers' names, with C(*) and C(?)
            as wildcards.
          - The default is none beyond the built-in list.

      node_tuning_governor:
        type: raw
        description:
          - A cpufreq governor that the node offers, or C(keep).
          - The default is C(keep). Every profile but C(none) sets C(performance).
      node_tuning_idle_latency_us:
        type: raw
        description:
          - The longest exit latency that an idle state may have, in whole microseconds, or C(keep).
          - The default is C(keep). C(low_noise) and C(partitioned) set 10.
      node_tuning_smt:
        type: raw
        description:
          - False boots with C(nosmt). True checks that SMT is on, but cannot switch it on.
          - The default is C(keep).
      node_tuning_tuned:
        type: raw
        description:
          - What to do about TuneD. With C(auto), a conflict with its profile blocks the run. C(replace) keeps TuneD
            from running. C(coexist) leaves it the THP, governor and idle settings that only our profile asks for.
          - The default is C(auto).

      node_tuning_kernel_args:
        type: raw
        description:
          - A list of further kernel arguments for the tuned boot entry. Shell and GRUB syntax is refused.
          - The default is none.
      node_tuning_reboot:
        type: raw
        description:
          - Whether a plan that needs a reboot gets one, as true or false. With false it is only staged.
          - The default is false, and true in C(rollout.yml) and C(rollback.yml).
      node_tuning_reboot_timeout:
        type: raw
        description:
          - How many seconds to wait for the node to come back, 1 or more.
          - The default is 1800.
      node_tuning_reboot_without_fallback:
        type: raw
        description:
          - Consent to a trial boot where GRUB cannot limit it to one boot, as true or false. Have a console at hand.
          - The default is false.
      node_tuning_retry_failed_trial:
        type: raw
        description:
          - Whether to boot a generation whose last trial failed, or repeat a BIOS change that did not take,
            as true or false.
          - The default is false.
      node_tuning_health_command:
        type: raw
        description:
          - A shell command that runs on the node after a trial boot has passed its checks. The generation becomes the
            default only if it exits with 0. A rollout runs it again before it opens the node.
          - Unset by default.
      node_tuning_health_timeout:
        type: raw
        description:
          - How many seconds the health command may take, 1 or more.
          - The default is 300.

      node_tuning_kernel:
        type: raw
        description:
          - The kernel to boot, as its release, as C(newest) for the newest installed, or as C(none).
          - Or a mapping of C(release), C(packages), C(repository), C(key) and C(required_modules). See C(docs/how-to/pin-a-kernel.md).
          - Unset by default, which follows the site's default entry.
      node_tuning_microcode:
        type: raw
        description:
          - A list of pins, each with a CPU's C(signature), such as C(06-3f-02), and a C(revision), such as C(0x3a).
          - A pin may have a C(minimum) in place of the C(revision), and the vendor's C(files) on the controller.
          - The default is none.
      node_tuning_bios:
        type: raw
        description:
          - A mapping of C(attributes), the C(version) in quotes, and the site's C(command) that installs that version.
          - Unset by default.
      node_tuning_bmc_url:
        type: raw
        description:
          - The node's BMC, as a host name or as C(https://HOST:PORT).
          - Unset by default. BIOS attributes then go through C(/sys/class/firmware-attributes).
      node_tuning_bmc_username:
        type: raw
        description: The account at the BMC.
      node_tuning_bmc_ca_file:
        type: raw
        description:
          - A PEM file on the controller with the issuer of the BMC's certificate.
          - The default is the controller's own trusted issuers.
      node_tuning_bmc_validate_certs:
        type: raw
        description:
          - Whether the BMC's certificate is verified, as true or false.
          - The default is true.
      node_tuning_bmc_timeout:
        type: raw
        description:
          - How many seconds to wait for each answer of the BMC, and for Dell's job to be scheduled.
          - The default is 60.
      node_tuning_bmc_system:
        type: raw
        description: The id of the node among the BMC's systems. It is needed only where there are several.
      node_tuning_hardware:
        type: raw
        description:
          - A list of at most 256 rules, each with a C(name), what to C(match) and the variables to C(set). The first
            that matches overrides the profile and the variables. See C(docs/reference/profiles.md).
          - The default is none.
      node_tuning_kernel_build:
        type: raw
        description: What C(build_kernel.yml) builds, as the C(build) option of M(hpc.node_tuning.node_kernel_build).
      node_tuning_build_host:
        type: raw
        description:
          - The host on which C(build_kernel.yml) builds. It fills a play keyword, so it works only with C(-e).
          - The default is C(localhost).

      node_tuning_gate:
        type: raw
        description:
          - Whether C(tune-worker.yml) measures before and after a change, and takes back one that is worse, as true or false.
          - The default is false, and true in C(rollout.yml). C(rollback.yml) has no gate.
      node_tuning_gate_metrics:
        type: raw
        description:
          - The metrics that decide, in the gate and against a baseline, such as C(site.score) or C(syscalls.null_ns).
          - The default is C(site.score) where there is a benchmark command, and otherwise C(bandwidth.triad_mb_s) and
            C(throughput.compute).
      node_tuning_gate_tolerance:
        type: raw
        description:
          - The change that still counts as the same, as a share with its sign.
          - The default is C(5%).
      node_tuning_gate_repeats:
        type: raw
        description:
          - How often the gate runs each probe, before and again after, from 2 to 100.
          - The default is 5.
      node_tuning_accept_cost:
        type: raw
        description:
          - The reason for keeping a change that is worse, such as a security fix. It goes on the record in C(HOST.json).
          - It also allows another boot of a trial that the gate rejected. Give it with C(-e), for one run.
          - Unset by default.

      node_tuning_probes:
        type: raw
        description:
          - The probes to run, from C(fragmentation), C(noise), C(numa), C(bandwidth), C(hugepages), C(syscalls),
            C(messaging), C(throughput), C(accounting), C(io) and C(site).
          - By default C(benchmark.yml) runs the first nine, and an audit C(bandwidth), C(syscalls) and C(throughput). Both
            add C(io) and C(site) where those are set up. The gate runs these and the probes of its metrics.
      node_tuning_probe_repeats:
        type: raw
        description:
          - How often C(benchmark.yml) and an audit run each probe, from 1 to 100.
          - The default is 3.
      node_tuning_probe_timeout:
        type: raw
        description:
          - How many seconds one run of one built-in probe may take.
          - The default is 120.
      node_tuning_probe_memory:
        type: raw
        description:
          - The most memory that a probe may take, as a size or as a share of what jobs could have now.
          - The default is C(50%).
      node_tuning_probe_path:
        type: raw
        description:
          - A directory on the node for the C(io) probe, such as one on the shared file system.
          - Unset by default.
      node_tuning_probe_compiler:
        type: raw
        description:
          - The command on the controller that builds the timing program for this node.
          - The default is C(cc), or the GNU cross compiler for another architecture.
      node_tuning_probe_program:
        type: raw
        description:
          - A timing program on the controller that is already built. No compiler is then needed.
          - Unset by default.
      node_tuning_noise_seconds:
        type: raw
        description:
          - The length of one run of the noise probe, from 1 to 3600.
          - The default is 2.
      node_tuning_noise_sync_us:
        type: raw
        description:
          - The microseconds between synchronisations of the job whose slowdown is projected.
          - The default is 1000.
      node_tuning_noise_nodes:
        type: raw
        description:
          - How many nodes that job has.
          - The default is 1000.
      node_tuning_benchmark_command:
        type: raw
        description:
          - The site's own benchmark, as a shell command. It runs on the job CPUs, as the user that Ansible becomes.
          - Unset by default.
      node_tuning_benchmark_score:
        type: raw
        description:
          - A regular expression with one group, which finds the score in the command's output. The last match counts.
          - The default is a line with a number alone.
      node_tuning_benchmark_better:
        type: raw
        description:
          - Whether a C(higher) or a C(lower) score is better.
          - The default is C(higher).
      node_tuning_benchmark_timeout:
        type: raw
        description:
          - How many seconds one run of the command may take.
          - The default is 3600.
      node_tuning_save_baseline:
        type: raw
        description:
          - Whether C(benchmark.yml) replaces the node's baseline with this run, as true or false. A first run is always saved.
          - The default is false.
      node_tuning_baseline_dir:
        type: raw
        description:
          - The directory on the controller that holds the baselines.
          - The default is C(baselines) in the report directory.
      node_tuning_audit_speed:
        type: raw
        description:
          - Whether C(audit.yml) also runs probes, as true or false.
          - The default is false.

      node_tuning_scheduler_node:
        type: raw
        description:
          - The node's name in the scheduler.
          - The default is its short host name.
      node_tuning_state_command:
        type: raw
        description:
          - A shell command, run on the node as root, that prints C(open), C(draining), C(drained) or C(down), and then
            the drain's reason if it has one. It replaces the scheduler's own query.
          - Unset by default.
      node_tuning_drain_command:
        type: raw
        description:
          - A shell command that stops new jobs on the node C($NODE_TUNING_NODE), with the reason C($NODE_TUNING_REASON),
            and leaves the running ones alone. It may be run again on a drained node.
          - Unset by default.
      node_tuning_resume_command:
        type: raw
        description:
          - A shell command that undoes C(node_tuning_drain_command).
          - Unset by default.
      node_tuning_drain_timeout:
        type: raw
        description:
          - How long a rollout waits for a node's jobs before it defers the node, in seconds or as C(30m), C(48h) or C(2d).
          - The default is one hour.
      node_tuning_reopen_deferred:
        type: raw
        description:
          - Whether a deferred node is opened again, as true or false. Otherwise it goes on draining for the next run.
          - The default is false.
      node_tuning_max_out:
        type: raw
        description:
          - The most nodes that rollouts may have out of service, as a count or a share of the play's hosts.
          - The default is 10%, and at least one.
      node_tuning_max_out_by_group:
        type: raw
        description:
          - "The same for inventory groups, as a mapping such as C({rack*: 2, gpu: 25%}). Each matching group gets the cap."
          - The default is no such caps.
      node_tuning_failure_budget:
        type: raw
        description:
          - How many nodes may fail, be lost or be rolled back before the rollout stops, as a count or a share.
          - The default is 0. A canary's failure stops it whatever the budget.
      node_tuning_wave_growth:
        type: raw
        description:
          - The factor by which each wave is larger than the last, from 1 to 100.
          - The default is 2.
      node_tuning_take_over:
        type: raw
        description:
          - Whether to take a node from a rollout on another controller, as true or false. Set it only if that one has ended.
          - The default is false.
      node_tuning_rollback_to:
        type: raw
        description:
          - Where C(rollback.yml) goes, as C(previous) or C(untuned).
          - The default is C(previous).

      node_tuning_root:
        type: raw
        description:
          - A directory on the controller that holds a node's captured C(sys) and C(proc), to plan for in place of the
            live node. Only C(plan.yml), C(audit.yml) and this role accept it.
          - Unset by default.
      node_tuning_image_root:
        type: raw
        description:
          - The directory that holds the image for C(build_image.yml), on the host that the play runs on.
          - Unset by default, for a host that is itself the container or the chroot.
      node_tuning_report_dir:
        type: raw
        description:
          - The directory on the controller that gets one C(HOST.json) for each node.
          - The default is C(reports).
      node_tuning_hosts:
        type: raw
        description:
          - The host pattern that the playbooks run on. It fills a play keyword, so it works only with C(-e).
          - The default is C(all).
      node_tuning_serial:
        type: raw
        description:
          - How many hosts C(tune-worker.yml) takes at a time, in any form of Ansible's C(serial). It fills a play
            keyword, so it works only with C(-e).
          - The default is 1.

  # Ansible checks only main, and its check would print a password that is not a valid template.
  secrets:
    short_description: The variables that are never shown
    options:
      node_tuning_bmc_password:
        type: raw
        no_log: true
        description: The password of C(node_tuning_bmc_username). Keep it in Ansible Vault.

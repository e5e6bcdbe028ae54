---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Check the plan against the running kernel
    description:
      - Checks the plan against the running kernel, prints the checks and writes them to C(HOST.json)
        on the controller. It changes no setting.
      - Alone, it plans every area; after other tuning roles, only theirs. It fails on a check
        that is C(fail) or C(unknown). C(playbooks/verify.yml) runs it more strictly, and accepts
        only C(pass).
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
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
      node_tuning_housekeeping_cores:
        type: raw
        description:
          - How many whole cores of the machine the system keeps, or C(auto). They are taken
            from the sockets in turn, starting with the boot CPU's core. C(auto) takes the cores
            that the firmware or the site's kernel arguments have set aside. Otherwise it is
            one core on each socket that has four or more and a NUMA node of its own, and more
            if the interrupts need them. Where there is a choice, they are not on the NUMA node
            of a GPU.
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
            With a profile or virtual NUMA, the default stops at about 32G.
      node_tuning_slices:
        type: bool
        description:
          - Whether systemd slices protect the system's memory and confine the system to its
            CPUs and NUMA nodes. By default they do if there are housekeeping CPUs or virtual
            NUMA nodes, or C(node_tuning_system_memory) is set.
          - With C(throughput), C(low_noise) or C(partitioned) it is C(true).
      node_tuning_confine_scheduler:
        type: bool
        default: false
        description:
          - Whether HTCondor's daemons run on the system's CPUs, and not beside their jobs.
            Slurm's always do, and LSF's and PBS's cannot.
      node_tuning_switch_to_cgroup_v2:
        type: bool
        default: false
        description:
          - Consent to boot a cgroup v1 node with C(systemd.unified_cgroup_hierarchy=1).
      node_tuning_exempt_services:
        type: list
        elements: str
        default: []
        description:
          - A list of further services or mount units that work for the jobs, and so are not
            confined. A name without C(.service) or C(.mount) is a service. They add to the
            built-in list.
      node_tuning_virtual_numa:
        type: str
        choices:
          - none
          - fake
          - acpi
        description:
          - How the system gets NUMA nodes of its own. C(fake) uses the C(numa=fake) kernel
            argument, and C(acpi) a rewritten SRAT and SLIT. Left unset, C(partitioned) takes
            the best method that the node allows.
          - With C(partitioned) it is C(acpi). Otherwise it is C(none).
      node_tuning_cpu_isolation:
        type: bool
        description:
          - Whether ticks, interrupts and kernel threads are kept off the job CPUs. By default
            they are if there are housekeeping CPUs. True without any is refused.
      node_tuning_nohz_full:
        type: bool
        default: true
        description:
          - Whether CPU isolation adds C(nohz_full) and C(rcu_nocbs) for the job CPUs.
      node_tuning_isolcpus_domain:
        type: bool
        default: false
        description:
          - Whether CPU isolation also ends load balancing on the job CPUs. Jobs must then pin
            every thread.
      node_tuning_rcu_patience_ms:
        type: raw
        default: keep
        description:
          - How many milliseconds, up to 5000, the kernel's RCU waits for a tickless job CPU
            before it disturbs it, or C(keep). It needs Linux 6.11 and a reboot.
      node_tuning_exempt_kernel_threads:
        type: list
        elements: str
        default: []
        description:
          - A list of further kernel threads that CPU isolation does not move, by name, with
            C(*) and C(?) as wildcards. They add to the built-in list.
      node_tuning_exempt_interrupts:
        type: list
        elements: str
        default: []
        description:
          - A list of further interrupts that CPU isolation does not move, by their handlers'
            names, with C(*) and C(?) as wildcards. They add to the built-in list.
      node_tuning_hugepages:
        type: list
        elements: dict
        description:
          - 'A list of pools, one for each page size, such as C({size: 2M, count: 512}). A pool
            has a C(size), and an amount, an C(overcommit) or both. The amount is one of C(count)
            (pages for the machine), C(share) (a size, or a percentage of the jobs'' memory)
            and C(per_node) (a mapping of physical node numbers to counts). C(overcommit) limits
            the pages taken on demand, as a count, a size or a percentage of what the pools
            leave. The profile C(partitioned) sets C({size: 2M, overcommit: 100%}); a list given
            here replaces it.'
      node_tuning_hugetlbfs_mounts:
        type: list
        elements: dict
        default: []
        description:
          - 'A list of mounts, such as C({path: /dev/hugepages-1G, size: 1G}), where C(size)
            is the page size. C(owner) and C(group) are names or numbers, and default to root.
            C(mode) must be quoted, and defaults to 1770.'
      node_tuning_hugetlb_limits:
        type: bool
        description:
          - Whether huge pages on demand are held to each job's memory limit. By default they
            are, if the node has the hugetlb controller on cgroup v2. True without it is refused.
      node_tuning_thp:
        type: str
        choices:
          - always
          - madvise
          - never
          - keep
        description:
          - Which memory gets transparent huge pages. It sets C(/sys/kernel/mm/transparent_hugepage/enabled).
          - With C(throughput), C(low_noise) or C(partitioned) it is C(always). Otherwise it
            is C(keep).
      node_tuning_thp_defrag:
        type: str
        choices:
          - always
          - defer
          - defer+madvise
          - madvise
          - never
          - keep
        description:
          - How the kernel compacts memory for transparent huge pages. It sets C(/sys/kernel/mm/transparent_hugepage/defrag).
          - With C(throughput), C(low_noise) or C(partitioned) it is C(defer+madvise). Otherwise
            it is C(keep).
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
      node_tuning_idle_latency_us:
        type: raw
        description:
          - The longest exit latency that an idle state may have, in whole microseconds, or
            C(keep).
          - With C(low_noise) or C(partitioned) it is C(10). Otherwise it is C(keep).
      node_tuning_smt:
        type: raw
        default: keep
        description:
          - False boots with C(nosmt). True checks that SMT is on, but cannot switch it on.
            C(keep) does neither.
      node_tuning_governor:
        type: str
        description:
          - The frequency governor of every CPU. It sets C(/sys/devices/system/cpu/cpu*/cpufreq/scaling_governor).
          - It takes a word that the node offers, such as C(performance), or C(keep).
          - With C(throughput), C(low_noise) or C(partitioned) it is C(performance). Otherwise
            it is C(keep).
      node_tuning_energy_perf_bias:
        type: raw
        default: keep
        description:
          - How an Intel CPU weighs speed (0) against energy (15). It sets C(/sys/devices/system/cpu/cpu*/power/energy_perf_bias).
          - It takes a number from 0 to 15, C(performance), C(balance_performance), C(normal),
            C(balance_power), C(power), C(powersave) or C(keep).
      node_tuning_energy_perf_preference:
        type: str
        choices:
          - performance
          - balance_performance
          - balance_power
          - power
          - keep
        default: keep
        description:
          - What a CPU that picks its own frequency aims at. The governor performance allows
            only performance. It sets C(/sys/devices/system/cpu/cpu*/cpufreq/energy_performance_preference).
      node_tuning_boost:
        type: raw
        default: keep
        description:
          - Whether the CPUs may run above their base frequency, which Intel calls turbo. It
            sets C(/sys/devices/system/cpu/cpufreq/boost), C(/sys/devices/system/cpu/intel_pstate/no_turbo)
            or C(/sys/devices/system/cpu/cpu*/cpufreq/boost), whichever the node has.
          - It takes C(true), C(false) or C(keep).
      node_tuning_min_perf_pct:
        type: raw
        default: keep
        description:
          - The lowest performance that intel_pstate may pick, as a percentage of the highest.
            It sets C(/sys/devices/system/cpu/intel_pstate/min_perf_pct).
          - It takes a number from 0 to 100 or C(keep).
      node_tuning_max_perf_pct:
        type: raw
        default: keep
        description:
          - The highest performance that intel_pstate may pick, as a percentage. It sets C(/sys/devices/system/cpu/intel_pstate/max_perf_pct).
          - It takes a number from 1 to 100 or C(keep).
      node_tuning_min_frequency_khz:
        type: raw
        default: keep
        description:
          - The lowest frequency of every CPU, in kHz. It sets C(/sys/devices/system/cpu/cpu*/cpufreq/scaling_min_freq).
          - It takes a number from 100000 to 20000000 or C(keep).
      node_tuning_max_frequency_khz:
        type: raw
        default: keep
        description:
          - The highest frequency of every CPU, in kHz. It sets C(/sys/devices/system/cpu/cpu*/cpufreq/scaling_max_freq).
          - It takes a number from 100000 to 20000000 or C(keep).
      node_tuning_uncore_min_khz:
        type: raw
        default: keep
        description:
          - The lowest frequency of an Intel CPU's shared caches and memory controllers, in
            kHz. It sets C(/sys/devices/system/cpu/intel_uncore_frequency/*/min_freq_khz).
          - It takes a number from 100000 to 20000000 or C(keep).
      node_tuning_uncore_max_khz:
        type: raw
        default: keep
        description:
          - The highest frequency of an Intel CPU's shared caches and memory controllers, in
            kHz. It sets C(/sys/devices/system/cpu/intel_uncore_frequency/*/max_freq_khz).
          - It takes a number from 100000 to 20000000 or C(keep).
      node_tuning_resume_latency_us:
        type: raw
        default: keep
        description:
          - The most microseconds that a CPU may take to wake. 0 is no limit, and with n/a a
            CPU never sleeps. It sets C(/sys/devices/system/cpu/cpu*/power/pm_qos_resume_latency_us).
          - It takes a number from 0 to 1000000000, C(n/a) or C(keep).
      node_tuning_platform_profile:
        type: str
        choices:
          - low-power
          - cool
          - quiet
          - balanced
          - balanced-performance
          - performance
          - keep
        default: keep
        description:
          - How the firmware weighs speed against power, heat and noise. It sets C(/sys/firmware/acpi/platform_profile).
      node_tuning_sysctl:
        type: dict
        default: {}
        description:
          - 'A mapping of any sysctl to its value, such as C({vm.dirty_ratio: 10, net.ipv4.tcp_rmem:
            4096 87380 16777216}). Names are dotted or slashed, and may have wildcards. A value
            of C(">N") is a floor and C("<N") a ceiling, which leave the original value where
            it meets them. A profile yields to this mapping. An entry that is taken out gets
            its original value back.'
      node_tuning_sysfs:
        type: dict
        default: {}
        description:
          - 'A mapping of paths under C(/sys) to values, such as C({/sys/block/*/queue/read_ahead_kb:
            4096}). It works as C(node_tuning_sysctl) does. Where two paths name one file, the
            more exact one wins. Quote words that YAML reads as true or false, such as C("on").'
      node_tuning_dirty_ratio:
        type: raw
        default: keep
        description:
          - The percentage of available memory that may be unwritten before writers wait. It
            sets C(vm.dirty_ratio).
          - It takes a number from 0 to 100 or C(keep).
      node_tuning_dirty_bytes:
        type: raw
        default: keep
        description:
          - The bytes that may be unwritten before writers wait. It sets C(vm.dirty_bytes).
          - It takes a number from 8192 to 999999999999 or C(keep).
      node_tuning_dirty_background_ratio:
        type: raw
        default: keep
        description:
          - The percentage of available memory that may be unwritten before the kernel starts
            to write it. It sets C(vm.dirty_background_ratio).
          - It takes a number from 0 to 100 or C(keep).
      node_tuning_dirty_background_bytes:
        type: raw
        default: keep
        description:
          - The bytes that may be unwritten before the kernel starts to write them. It sets
            C(vm.dirty_background_bytes).
          - It takes a number from 1 to 999999999999 or C(keep).
      node_tuning_ksm:
        type: raw
        default: keep
        description:
          - Whether the kernel looks for identical pages and merges them. It sets C(/sys/kernel/mm/ksm/run).
          - It takes C(true), C(false) or C(keep).
      node_tuning_machine_check_interval:
        type: raw
        default: keep
        description:
          - The seconds between each x86 CPU's polls for corrected hardware errors. With 0,
            it never polls. It sets C(/sys/devices/system/machinecheck/machinecheck0/check_interval).
          - It takes a number from 0 to 86400 or C(keep).
      node_tuning_nmi_watchdog:
        type: raw
        default: keep
        description:
          - Whether the kernel interrupts each CPU to see that it has not locked up. Without
            it, a trial boot that does lock up needs a hardware watchdog or a BMC. It sets C(kernel.nmi_watchdog).
          - It takes C(true), C(false) or C(keep).
      node_tuning_sched_base_slice_ns:
        type: raw
        default: keep
        description:
          - How many nanoseconds a task runs before another may take its CPU. It sets C(/sys/kernel/debug/sched/base_slice_ns),
            C(/sys/kernel/debug/sched/min_granularity_ns) or C(kernel.sched_min_granularity_ns),
            whichever the node has.
          - It takes a number from 100000 to 1000000000 or C(keep).
      node_tuning_sched_latency_ns:
        type: raw
        default: keep
        description:
          - The nanoseconds within which each task on a CPU gets a turn. Linux 6.6 and later
            lack it. It sets C(/sys/kernel/debug/sched/latency_ns) or C(kernel.sched_latency_ns),
            whichever the node has.
          - It takes a number from 100000 to 1000000000 or C(keep).
      node_tuning_sched_wakeup_granularity_ns:
        type: raw
        default: keep
        description:
          - The lead, in nanoseconds, that a waking task needs to take a CPU. Linux 6.6 and
            later lack it. It sets C(/sys/kernel/debug/sched/wakeup_granularity_ns) or C(kernel.sched_wakeup_granularity_ns),
            whichever the node has.
          - It takes a number from 0 to 1000000000 or C(keep).
      node_tuning_sched_migration_cost_ns:
        type: raw
        default: keep
        description:
          - For how many nanoseconds after it ran a task is kept on the CPU that has its cache.
            It sets C(/sys/kernel/debug/sched/migration_cost_ns) or C(kernel.sched_migration_cost_ns),
            whichever the node has.
          - It takes a number from 0 to 1000000000 or C(keep).
      node_tuning_sched_nr_migrate:
        type: raw
        default: keep
        description:
          - How many tasks the load balancer moves in one go. It sets C(/sys/kernel/debug/sched/nr_migrate)
            or C(kernel.sched_nr_migrate), whichever the node has.
          - It takes a number from 0 to 65535 or C(keep).
      node_tuning_sched_tunable_scaling:
        type: raw
        default: keep
        description:
          - 'How the scheduler''s times grow with the number of CPUs: 0 not at all, 1 by its
            logarithm, 2 in proportion. It sets C(/sys/kernel/debug/sched/tunable_scaling) or
            C(kernel.sched_tunable_scaling), whichever the node has.'
          - It takes a number from 0 to 2 or C(keep).
      node_tuning_numa_balancing_scan_delay_ms:
        type: raw
        default: keep
        description:
          - How many milliseconds a new task runs before NUMA balancing first scans it. It sets
            C(/sys/kernel/debug/sched/numa_balancing/scan_delay_ms) or C(kernel.numa_balancing_scan_delay_ms),
            whichever the node has.
          - It takes a number from 0 to 10000000 or C(keep).
      node_tuning_numa_balancing_scan_period_min_ms:
        type: raw
        default: keep
        description:
          - The fewest milliseconds between NUMA balancing's scans of a task. It sets C(/sys/kernel/debug/sched/numa_balancing/scan_period_min_ms)
            or C(kernel.numa_balancing_scan_period_min_ms), whichever the node has.
          - It takes a number from 0 to 10000000 or C(keep).
      node_tuning_numa_balancing_scan_period_max_ms:
        type: raw
        default: keep
        description:
          - The most milliseconds between NUMA balancing's scans of a task. It sets C(/sys/kernel/debug/sched/numa_balancing/scan_period_max_ms)
            or C(kernel.numa_balancing_scan_period_max_ms), whichever the node has.
          - It takes a number from 0 to 10000000 or C(keep).
      node_tuning_numa_balancing_scan_size_mb:
        type: raw
        default: keep
        description:
          - How many megabytes of a task's memory NUMA balancing scans at a time. It sets C(/sys/kernel/debug/sched/numa_balancing/scan_size_mb)
            or C(kernel.numa_balancing_scan_size_mb), whichever the node has.
          - It takes a number from 1 to 1000000 or C(keep).
      node_tuning_module_options:
        type: dict
        default: {}
        description:
          - 'A mapping of kernel modules to their options, such as C({mlx5_core: {prof_sel:
            2}}). They become kernel arguments, so a change needs a reboot.'
      node_tuning_disk_scheduler:
        type: raw
        default: {}
        description:
          - The I/O scheduler of each disk. It sets C(/sys/block/*/queue/scheduler).
          - It takes C(none), C(mq-deadline), C(kyber) or C(bfq); or a mapping of patterns for
            the devices' names to that.
      node_tuning_disk_read_ahead_kb:
        type: raw
        default: {}
        description:
          - How many KiB the kernel reads ahead on each disk. It sets C(/sys/block/*/queue/read_ahead_kb).
          - It takes a number, or a floor such as C(">4096"); or a mapping of patterns for the
            devices' names to that.
      node_tuning_nic_channels:
        type: raw
        default: {}
        description:
          - How many queues each network card has. C(ethtool --show-channels NAME) shows it.
          - It takes a mapping of C(rx), C(tx), C(other) or C(combined) to a number or C(max);
            or a mapping of patterns for the devices' names to that.
      node_tuning_nic_rings:
        type: raw
        default: {}
        description:
          - How many packets each queue of a network card holds. C(ethtool --show-ring NAME)
            shows it.
          - It takes a mapping of C(rx), C(rx-mini), C(rx-jumbo) or C(tx) to a number or C(max);
            or a mapping of patterns for the devices' names to that.
      node_tuning_nic_coalescing:
        type: raw
        default: {}
        description:
          - How long each network card gathers packets before it interrupts a CPU. C(ethtool
            --show-coalesce NAME) shows it.
          - It takes a mapping of C(rx-usecs), C(rx-usecs-irq), C(rx-usecs-low), C(rx-usecs-high),
            C(rx-frames), C(rx-frames-irq), C(rx-frames-low), C(rx-frames-high), C(tx-usecs),
            C(tx-usecs-irq), C(tx-usecs-low), C(tx-usecs-high), C(tx-frames), C(tx-frames-irq),
            C(tx-frames-low), C(tx-frames-high), C(stats-block-usecs), C(pkt-rate-low), C(pkt-rate-high)
            or C(sample-interval) to a number, and of C(adaptive-rx), C(adaptive-tx), C(cqe-mode-rx)
            or C(cqe-mode-tx) to on or off; or a mapping of patterns for the devices' names
            to that.
      node_tuning_nic_offloads:
        type: raw
        default: {}
        description:
          - Which work on packets each network card takes over from the CPUs. C(ethtool --show-features
            NAME) shows it.
          - It takes a mapping of any offload to on or off; or a mapping of patterns for the
            devices' names to that.
      node_tuning_nic_pause:
        type: raw
        default: {}
        description:
          - Whether each network card sends and obeys pause frames. C(ethtool --show-pause NAME)
            shows it.
          - It takes a mapping of C(autoneg), C(rx) or C(tx) to on or off; or a mapping of patterns
            for the devices' names to that.
      node_tuning_huge_malloc:
        type: str
        choices:
          - none
          - opt_in
          - all
        description:
          - Which jobs get hugetlb pages for their heap. C(opt_in) means those that ask. A profile's
            value applies only where it needs no further package.
          - With C(partitioned) it is C(opt_in). Otherwise it is C(none).
      node_tuning_huge_malloc_method:
        type: str
        choices:
          - auto
          - glibc
          - libhugetlbfs
          - mimalloc
        default: auto
        description:
          - How jobs get hugetlb pages for their heap. C(auto) goes by the version of the node's
            glibc.
      node_tuning_huge_malloc_package:
        type: str
        description:
          - The package of libhugetlbfs or mimalloc, in the node's repositories. The default
            is the distribution's usual name.
      node_tuning_run_group:
        type: str
        description:
          - The group, by name or number, whose C(node-tuning run) may enter the jobs' slice
            from outside a scheduler. By default only root's may.
      node_tuning_presets:
        type: dict
        default: {}
        description:
          - 'A mapping of names to settings that need no boot, such as C({no_thp: {thp: never}}).
            A Slurm job that has the whole node gets one with C(--constraint=NAME). See C(docs/how-to/offer-presets.md).'
      node_tuning_single_copy:
        type: bool
        description:
          - Whether verify proves that an unprivileged user can use cross-memory attach.
          - With C(low_noise) or C(partitioned) it is C(true). Otherwise it is C(false).
      node_tuning_kernel_modules:
        type: list
        elements: dict
        default: []
        description:
          - A list of out-of-tree modules to load at boot. Each has a C(name), and may have
            C(packages) from the node's repositories, a C(group) that alone may use its device,
            and that C(device) if it is not C(/dev/NAME).
      node_tuning_gpu_and_fabric:
        type: bool
        default: false
        description:
          - Whether to add what the node's GPUs and fabric cards need, to any profile. That
            is unlimited locked memory for jobs, ARP and neighbour settings, the peer-memory
            module, persistence mode, interrupts on each card's own NUMA node, and a check of
            the PCIe links. See C(docs/how-to/tune-gpu-and-fabric-nodes.md).
      node_tuning_exempt_links:
        type: list
        elements: str
        default: []
        description:
          - A list of PCI addresses, such as C(0000:3b:00.0), whose link may be narrower or
            slower than both of its ends allow.
      node_tuning_iommu_passthrough:
        type: bool
        default: false
        description:
          - Whether to boot with the IOMMU in pass-through mode. Any device can then read and
            write all memory.
      node_tuning_disable_acs:
        type: bool
        default: false
        description:
          - Whether to boot with ACS redirection off on every PCIe port. Devices can then reach
            each other past the IOMMU.
      node_tuning_kernel_args:
        type: list
        elements: str
        default: []
        description:
          - A list of further kernel arguments for the tuned boot entry. Quote one that has
            a comma, such as C("console=ttyS0,115200"). Shell and GRUB syntax is refused.
      node_tuning_reboot:
        type: bool
        default: false
        description:
          - Whether a plan that needs a reboot gets one. With false, its boot entry is written
            but not used. In C(rollout.yml) and C(rollback.yml) it is true unless you set it.
      node_tuning_reboot_timeout:
        type: int
        default: 1800
        description:
          - How many seconds to wait for the node to come back, 1 or more. A trial boot that
            has not ended this long after its kernel started reboots by itself.
      node_tuning_reboot_without_fallback:
        type: bool
        default: false
        description:
          - Consent to a trial boot where the boot loader cannot limit it to one boot. Have
            a console at hand.
      node_tuning_retry_failed_trial:
        type: bool
        default: false
        description:
          - Whether to boot a generation whose last trial failed, or repeat a BIOS change that
            did not take.
      node_tuning_health_command:
        type: str
        description:
          - A shell command that runs on the node after a trial boot has passed its checks.
            The generation becomes the default only if it exits with 0. A rollout runs it again
            before it opens the node.
      node_tuning_health_timeout:
        type: int
        default: 300
        description:
          - How many seconds the health command may take, 1 or more.
      node_tuning_kernel:
        type: raw
        description:
          - The kernel to boot, as its release, as C(newest) for the newest installed, or as
            C(none). Or a mapping of C(release), C(packages), C(repository), C(key) and C(required_modules).
            See C(docs/how-to/pin-a-kernel.md). Unset by default, which follows the site's default
            entry.
      node_tuning_microcode:
        type: list
        elements: dict
        default: []
        description:
          - A list of pins, each with a CPU's C(signature), such as C(06-3f-02), and a C(revision),
            such as C(0x3a). A pin may have a C(minimum) in place of the C(revision), and the
            vendor's C(files) on the controller.
      node_tuning_bios:
        type: dict
        description:
          - A mapping of C(attributes), the C(version) in quotes, the site's C(command) that
            installs that version, and C(accept_forced), which is true or lists the attributes
            that the BIOS may change along with yours.
      node_tuning_bmc_url:
        type: str
        description:
          - The node's BMC, as a host name or as C(https://HOST:PORT). Without it, BIOS attributes
            go through C(/sys/class/firmware-attributes). The probes read energy from it if
            the node has no meter of its own.
      node_tuning_bmc_username:
        type: str
        description:
          - The account at the BMC.
      node_tuning_bmc_password:
        type: str
        no_log: true
        description:
          - The password of C(node_tuning_bmc_username). Keep it in Ansible Vault.
      node_tuning_bmc_ca_file:
        type: path
        description:
          - A PEM file on the controller with the issuer of the BMC's certificate. The default
            is the controller's own trusted issuers.
      node_tuning_bmc_validate_certs:
        type: bool
        default: true
        description:
          - Whether the BMC's certificate is verified.
      node_tuning_bmc_timeout:
        type: int
        default: 60
        description:
          - How many seconds to wait for each answer of the BMC, and for Dell's job to be scheduled.
      node_tuning_bmc_system:
        type: str
        description:
          - The id of the node among the BMC's systems. It is needed only where there are several.
      node_tuning_bmc_reset:
        type: bool
        default: false
        description:
          - Whether a node that is still silent C(node_tuning_reboot_timeout) seconds into a
            trial boot may be reset through its BMC, once.
      node_tuning_scheduler:
        type: str
        choices:
          - auto
          - none
          - slurm
          - htcondor
          - lsf
          - pbs
        default: auto
        description:
          - The node's batch system. C(auto) takes the one that runs or has a unit that is not
            masked. A node that has none is confined, or rebooted by a rollout, only with C(none).
      node_tuning_scheduler_node:
        type: str
        description:
          - The node's name in the scheduler. The default is its short host name.
      node_tuning_state_command:
        type: str
        description:
          - A shell command, run on the node as root, that prints C(open), C(draining), C(drained)
            or C(down), and then the drain's reason if it has one. It replaces the scheduler's
            own query.
      node_tuning_drain_command:
        type: str
        description:
          - A shell command that stops new jobs on the node C($NODE_TUNING_NODE), with the reason
            C($NODE_TUNING_REASON), and leaves the running ones alone. It may be run again on
            a drained node.
      node_tuning_resume_command:
        type: str
        description:
          - A shell command that undoes C(node_tuning_drain_command).
      node_tuning_report_dir:
        type: path
        default: reports
        description:
          - The directory on the controller that gets one C(HOST.json) for each node.

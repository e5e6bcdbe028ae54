---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Any sysctl or file under /sys, and the options of disks, network cards
      and modules
    description:
      - Sets any sysctl, any file under C(/sys), and the options of disks, network cards and
        kernel modules. A setting that leaves the policy gets its original value back.
      - Used alone, it applies them at once and at each boot. If a profile sets the same file
        through another role, list that role first.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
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

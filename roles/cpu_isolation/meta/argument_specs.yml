---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Ticks, interrupts and kernel threads off the job CPUs
    description:
      - Keeps timer ticks, RCU callbacks, interrupts, workqueues, kernel threads and watchdogs
        off the job CPUs, and has irqbalance agree.
      - Used alone, it can change the exemptions of an isolated node and mend its live settings.
        Anything else needs C(hpc.node_tuning.boot) after it. It moves no daemon; C(hpc.node_tuning.slices)
        does.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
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

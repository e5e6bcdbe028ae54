---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Huge-page malloc, entry to the job partition, single-copy messaging,
      GPUs and fabric cards
    description:
      - Gives unmodified jobs huge-page C(malloc), a way into the job partition with C(node-tuning
        run), and single-copy messaging. It also sets up GPUs and fabric cards.
      - Used alone, it needs C(hpc.node_tuning.hugepages) before it for the pages, C(hpc.node_tuning.slices)
        before it for a group, and C(hpc.node_tuning.boot) after it for a module, the IOMMU
        or ACS.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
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

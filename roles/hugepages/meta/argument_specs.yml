---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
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
            With a profile or virtual NUMA, the default stops at about 32G.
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

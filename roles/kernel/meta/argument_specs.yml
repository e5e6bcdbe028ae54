---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: A pinned kernel, installed beside the others
    description:
      - Installs the pinned kernel beside the others, and checks that it could boot.
      - Used alone, it leaves the next boot as it is. List it before the roles that tune, and
        C(hpc.node_tuning.boot) after them, which locks the kernel and tries it.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
      node_tuning_kernel:
        type: raw
        description:
          - The kernel to boot, as its release, as C(newest) for the newest installed, or as
            C(none). Or a mapping of C(release), C(packages), C(repository), C(key) and C(required_modules).
            See C(docs/how-to/pin-a-kernel.md). Unset by default, which follows the site's default
            entry.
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

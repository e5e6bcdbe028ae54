---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Any sysctl, and any file under /sys
    description:
      - Sets any sysctl, and any file under C(/sys). A setting that leaves the policy gets its
        original value back.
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

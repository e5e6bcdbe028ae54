---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: The frequency governor, the idle-state limit and SMT
    description:
      - Sets the frequency governor, the idle-state limit and SMT, where the machine has them.
      - Used alone, it applies the governor and the idle limit at once and at each boot. Switching
        SMT off, or back on, needs C(hpc.node_tuning.boot) after it.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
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

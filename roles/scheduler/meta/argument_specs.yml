---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: How to reach the scheduler, so that a boot that fails its checks closes
      the node
    description:
      - Stores on the node how to reach its scheduler, so that a boot that fails a blocking
        check closes it to jobs.
      - Used alone, list it after the roles that tune.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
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

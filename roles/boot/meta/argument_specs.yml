---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Boot entries, and the trial boot that makes one the default
    description:
      - The only role that writes kernel arguments, early initrds and boot entries. It writes
        a boot entry for the plan and, if allowed, boots it once, verifies it and makes it the
        default.
      - List it after the other tuning roles, so that one reboot covers them all. Used alone,
        it changes only the site's further kernel arguments.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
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

---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Pinned BIOS attributes and version
    description:
      - Pins BIOS attributes and the BIOS's version.
      - Used alone, it reboots the node itself. List it first. On a tuned node, a change that
        may alter the topology needs the whole playbook.
      - A hardware rule overrides a variable, a variable the profile, and the profile the default.
      - Null or an empty string means unset.
      - Where a variable takes C(keep), that leaves the setting as the node has it, even if
        the profile sets it.
    options:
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
      node_tuning_retry_failed_trial:
        type: bool
        default: false
        description:
          - Whether to boot a generation whose last trial failed, or repeat a BIOS change that
            did not take.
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

---
# What 'make docs' needs to describe the variables and the roles. The plain settings describe themselves, in
# plugins/module_utils/settings/table.py, and join the topic of their area. Choices, ranges, defaults and the profiles'
# values come from policy/variables.py.
#
# A variable has its topic's roles unless it names its own. Its type is bool, int or str where its parser tells, and
# otherwise raw unless it names one, such as dict or "list of str". Leave it raw if it takes several forms, such as a
# number or keep. The types only describe: the planner checks the values, and also takes them as text from -e.
topics:
  Profile and hardware rules:
    roles: []
    variables:
      profile:
        description: >-
          The set of values to start from. C(none) sets nothing, and each of the others builds on the one before it.
        roles: [each_tuning_role]
      hardware:
        description: >-
          A list of at most 256 rules, each with a C(name), what to C(match) and the variables to C(set). The first that
          matches overrides the profile and the variables. See C(docs/reference/profiles.md).
        roles: [each_tuning_role]
        type: list of dict
      tuned:
        description: >-
          What to do about TuneD. With C(auto), a conflict with its profile blocks the run. C(replace) keeps TuneD from
          running. C(coexist) leaves it the THP, governor and idle settings that only our profile asks for.
        roles: [each_tuning_role]

  CPUs and memory for the system:
    roles: [slices]
    variables:
      housekeeping_cores:
        description: >-
          How many whole cores of the machine the system keeps, or C(auto). They are taken from the sockets in turn,
          starting with the boot CPU's core. C(auto) takes the cores that the firmware or the site's kernel arguments
          have set aside. Otherwise it is one core on each socket that has four or more and a NUMA node of its own, and
          more if the interrupts need them. Where there is a choice, they are not on the NUMA node of a GPU.
        roles: [slices, cpu_isolation, virtual_numa]
      housekeeping_cpus:
        description: >-
          The system's CPUs, as a kernel CPU list such as C(0-1,64-65) or as a YAML list. It takes precedence over
          C(node_tuning_housekeeping_cores). It must name whole cores that are online, and with CPU isolation it must
          include the boot CPU.
        roles: [slices, cpu_isolation, virtual_numa]
      system_memory:
        description: >-
          The memory that the system keeps, as a size such as C(8G), or a share such as C(10%) of the memory of the
          CPUs' own NUMA nodes. It must come to at least 512M and at most half. The default is 2%, or 10% with virtual
          NUMA, brought within those limits. With a profile or virtual NUMA, the default stops at about 32G.
        roles: [slices, hugepages, virtual_numa]
        type: str
      slices:
        description: >-
          Whether systemd slices protect the system's memory and confine the system to its CPUs and NUMA nodes. By
          default they do if there are housekeeping CPUs or virtual NUMA nodes, or C(node_tuning_system_memory) is set.
      confine_scheduler:
        description: >-
          Whether HTCondor's daemons run on the system's CPUs, and not beside their jobs. Slurm's always do, and LSF's
          and PBS's cannot.
      switch_to_cgroup_v2:
        description: Consent to boot a cgroup v1 node with C(systemd.unified_cgroup_hierarchy=1).
      exempt_services:
        description: >-
          A list of further services or mount units that work for the jobs, and so are not confined. A name without
          C(.service) or C(.mount) is a service. They add to the built-in list.
        type: list of str
      virtual_numa:
        description: >-
          How the system gets NUMA nodes of its own. C(fake) uses the C(numa=fake) kernel argument, and C(acpi) a
          rewritten SRAT and SLIT. Left unset, C(partitioned) takes the best method that the node allows.
        roles: [virtual_numa]

  Quiet job CPUs:
    roles: [cpu_isolation]
    area: cpu_isolation
    variables:
      cpu_isolation:
        description: >-
          Whether ticks, interrupts and kernel threads are kept off the job CPUs. By default they are if there are
          housekeeping CPUs. True without any is refused.
      nohz_full:
        description: Whether CPU isolation adds C(nohz_full) and C(rcu_nocbs) for the job CPUs.
      isolcpus_domain:
        description: Whether CPU isolation also ends load balancing on the job CPUs. Jobs must then pin every thread.
      rcu_patience_ms:
        description: >-
          How many milliseconds, up to 5000, the kernel's RCU waits for a tickless job CPU before it disturbs it, or
          C(keep). It needs Linux 6.11 and a reboot.
      exempt_kernel_threads:
        description: >-
          A list of further kernel threads that CPU isolation does not move, by name, with C(*) and C(?) as wildcards.
          They add to the built-in list.
        type: list of str
      exempt_interrupts:
        description: >-
          A list of further interrupts that CPU isolation does not move, by their handlers' names, with C(*) and C(?) as
          wildcards. They add to the built-in list.
        type: list of str

  Huge pages:
    roles: [hugepages]
    area: thp
    variables:
      hugepages:
        description: >-
          A list of pools, one for each page size, such as C({size: 2M, count: 512}). A pool has a C(size), and an
          amount, an C(overcommit) or both. The amount is one of C(count) (pages for the machine), C(share) (a size, or
          a percentage of the jobs' memory) and C(per_node) (a mapping of physical node numbers to counts).
          C(overcommit) limits the pages taken on demand, as a count, a size or a percentage of what the pools leave.
          The profile C(partitioned) sets C({size: 2M, overcommit: 100%}); a list given here replaces it.
        type: list of dict
      hugetlbfs_mounts:
        description: >-
          A list of mounts, such as C({path: /dev/hugepages-1G, size: 1G}), where C(size) is the page size. C(owner) and
          C(group) are names or numbers, and default to root. C(mode) must be quoted, and defaults to 1770.
        type: list of dict
      hugetlb_limits:
        description: >-
          Whether huge pages on demand are held to each job's memory limit. By default they are, if the node has the
          hugetlb controller on cgroup v2. True without it is refused.

  Memory:
    roles: [memory]
    area: memory
    variables:
      job_swap:
        description: Whether jobs may use swap.
      protect_scheduler:
        description: Whether the scheduler's daemon is set to outlive the OOM kill of a job.

  Power and SMT:
    roles: [power]
    area: power
    variables:
      idle_latency_us:
        description: The longest exit latency that an idle state may have, in whole microseconds, or C(keep).
      smt:
        description: >-
          False boots with C(nosmt). True checks that SMT is on, but cannot switch it on. C(keep) does neither.

  Other kernel settings:
    roles: [settings]
    area: settings
    variables:
      sysctl:
        description: >-
          A mapping of any sysctl to its value, such as C({vm.dirty_ratio: 10, net.ipv4.tcp_rmem: 4096 87380 16777216}).
          Names are dotted or slashed, and may have wildcards. A value of C(">N") is a floor and C("<N") a ceiling,
          which leave the original value where it meets them. A profile yields to this mapping. An entry that is taken
          out gets its original value back.
        type: dict
      sysfs:
        description: >-
          A mapping of paths under C(/sys) to values, such as C({/sys/block/*/queue/read_ahead_kb: 4096}). It works as
          C(node_tuning_sysctl) does. Where two paths name one file, the more exact one wins. Quote words that YAML
          reads as true or false, such as C("on").
        type: dict

  Disks, network cards and modules:
    roles: [settings]
    area: devices
    variables:
      module_options:
        description: >-
          A mapping of kernel modules to their options, such as C({mlx5_core: {prof_sel: 2}}). They become kernel
          arguments, so a change needs a reboot.
        type: dict

  What jobs use:
    roles: [job_runtime]
    variables:
      huge_malloc:
        description: >-
          Which jobs get hugetlb pages for their heap. C(opt_in) means those that ask. A profile's value applies only
          where it needs no further package.
      huge_malloc_method:
        description: How jobs get hugetlb pages for their heap. C(auto) goes by the version of the node's glibc.
      huge_malloc_package:
        description: >-
          The package of libhugetlbfs or mimalloc, in the node's repositories. The default is the distribution's usual
          name.
        type: str
      run_group:
        description: >-
          The group, by name or number, whose C(node-tuning run) may enter the jobs' slice from outside a scheduler. By
          default only root's may.
        type: str
      presets:
        description: >-
          A mapping of names to settings that need no boot, such as C({no_thp: {thp: never}}). A Slurm job that has the
          whole node gets one with C(--constraint=NAME). See C(docs/how-to/offer-presets.md).
        type: dict
      single_copy:
        description: Whether verify proves that an unprivileged user can use cross-memory attach.
      kernel_modules:
        description: >-
          A list of out-of-tree modules to load at boot. Each has a C(name), and may have C(packages) from the node's
          repositories, a C(group) that alone may use its device, and that C(device) if it is not C(/dev/NAME).
        type: list of dict

  GPUs and fabric cards:
    roles: [job_runtime]
    variables:
      gpu_and_fabric:
        description: >-
          Whether to add what the node's GPUs and fabric cards need, to any profile. That is unlimited locked memory for
          jobs, ARP and neighbour settings, the peer-memory module, persistence mode, interrupts on each card's own NUMA
          node, and a check of the PCIe links. See C(docs/how-to/tune-gpu-and-fabric-nodes.md).
      exempt_links:
        description: >-
          A list of PCI addresses, such as C(0000:3b:00.0), whose link may be narrower or slower than both of its ends
          allow.
        type: list of str
      iommu_passthrough:
        description: >-
          Whether to boot with the IOMMU in pass-through mode. Any device can then read and write all memory.
      disable_acs:
        description: >-
          Whether to boot with ACS redirection off on every PCIe port. Devices can then reach each other past the IOMMU.

  Kernel arguments and reboots:
    roles: [boot]
    variables:
      kernel_args:
        description: >-
          A list of further kernel arguments for the tuned boot entry. Quote one that has a comma, such as
          C("console=ttyS0,115200"). Shell and GRUB syntax is refused.
        type: list of str
      reboot:
        description: >-
          Whether a plan that needs a reboot gets one. With false, its boot entry is written but not used. In
          C(rollout.yml) and C(rollback.yml) it is true unless you set it.
        roles: [boot, bios]
      reboot_timeout:
        description: >-
          How many seconds to wait for the node to come back, 1 or more. A trial boot that has not ended this long after
          its kernel started reboots by itself.
        roles: [boot, bios]
      reboot_without_fallback:
        description: Consent to a trial boot where the boot loader cannot limit it to one boot. Have a console at hand.
      retry_failed_trial:
        description: Whether to boot a generation whose last trial failed, or repeat a BIOS change that did not take.
        roles: [boot, bios]
      health_command:
        description: >-
          A shell command that runs on the node after a trial boot has passed its checks. The generation becomes the
          default only if it exits with 0. A rollout runs it again before it opens the node.
      health_timeout:
        description: How many seconds the health command may take, 1 or more.

  Kernel and microcode:
    roles: [kernel]
    variables:
      kernel:
        description: >-
          The kernel to boot, as its release, as C(newest) for the newest installed, or as C(none). Or a mapping of
          C(release), C(packages), C(repository), C(key) and C(required_modules). See C(docs/how-to/pin-a-kernel.md).
          Unset by default, which follows the site's default entry.
      microcode:
        description: >-
          A list of pins, each with a CPU's C(signature), such as C(06-3f-02), and a C(revision), such as C(0x3a). A pin
          may have a C(minimum) in place of the C(revision), and the vendor's C(files) on the controller.
        roles: [microcode]
        type: list of dict
      kernel_build:
        description: What C(build_kernel.yml) builds, as the C(build) option of M(hpc.node_tuning.node_kernel_build).
        roles: [build_kernel]
        type: dict
      build_host:
        description: >-
          The host on which C(build_kernel.yml) builds. It fills a play keyword, so it works only with C(-e). The
          default is C(localhost).
        roles: []

  BIOS:
    roles: [bios]
    variables:
      bios:
        description: >-
          A mapping of C(attributes), the C(version) in quotes, the site's C(command) that installs that version, and
          C(accept_forced), which is true or lists the attributes that the BIOS may change along with yours.
        type: dict
      bmc_url:
        description: >-
          The node's BMC, as a host name or as C(https://HOST:PORT). Without it, BIOS attributes go through
          C(/sys/class/firmware-attributes). The probes read energy from it if the node has no meter of its own.
        type: str
      bmc_username:
        description: The account at the BMC.
      bmc_password:
        description: The password of C(node_tuning_bmc_username). Keep it in Ansible Vault.
        type: str
      bmc_ca_file:
        description: >-
          A PEM file on the controller with the issuer of the BMC's certificate. The default is the controller's own
          trusted issuers.
        type: path
      bmc_validate_certs:
        description: Whether the BMC's certificate is verified.
      bmc_timeout:
        description: How many seconds to wait for each answer of the BMC, and for Dell's job to be scheduled.
      bmc_system:
        description: The id of the node among the BMC's systems. It is needed only where there are several.
      bmc_reset:
        description: >-
          Whether a node that is still silent C(node_tuning_reboot_timeout) seconds into a trial boot may be reset through
          its BMC, once.

  Scheduler:
    roles: [scheduler]
    variables:
      scheduler:
        description: >-
          The node's batch system. C(auto) takes the one that runs or has a unit that is not masked. A node that has
          none is confined, or rebooted by a rollout, only with C(none).
        roles: [scheduler, slices]
      scheduler_node:
        description: The node's name in the scheduler. The default is its short host name.
        type: str
      state_command:
        description: >-
          A shell command, run on the node as root, that prints C(open), C(draining), C(drained) or C(down), and then
          the drain's reason if it has one. It replaces the scheduler's own query.
      drain_command:
        description: >-
          A shell command that stops new jobs on the node C($NODE_TUNING_NODE), with the reason C($NODE_TUNING_REASON),
          and leaves the running ones alone. It may be run again on a drained node.
      resume_command:
        description: A shell command that undoes C(node_tuning_drain_command).

  Rollouts:
    roles: []
    variables:
      drain_timeout:
        description: >-
          How long a rollout waits for a node's jobs before it defers the node, in seconds or as C(30m), C(48h) or
          C(2d). It applies only if you set it or C(node_tuning_reopen_deferred). Otherwise a rollout waits until the
          jobs have ended.
      drain_method:
        description: >-
          How a busy node is emptied under Slurm. A C(reservation) begins when the node's last job must end, so that
          short jobs can run until then.
      always_drain:
        description: Whether to drain every node, even for a change that cannot harm a running job.
      safe_under_jobs:
        description: >-
          Further sysctls, or paths under /sys, that you know to be harmless to running jobs, with C(*) as a wildcard.
      reboot_windows:
        description: >-
          When a rollout may start a reboot, as a list such as C(["Mon-Fri 08:00-17:00", "2027-01-16 22:00-06:00 UTC"]).
          Without one, it may at any time.
      one_pass:
        description: Whether a run makes a single pass and ends, for cron or AWX. Otherwise it runs until it is done.
      slurm_feature:
        description: A Slurm feature that a rollout gives to each node that has the policy, and a rollback takes away.
        type: str
      reason:
        description: Why you pause or stop a rollout, for your colleagues to read.
      reopen_deferred:
        description: Whether a deferred node is opened again. Otherwise it goes on draining for the next run.
      max_out:
        description: >-
          The most nodes that rollouts may have out of service, as a count or a share of the play's hosts. A share comes
          to at least one.
      max_out_by_group:
        description: >-
          The most nodes of an inventory group that may be out of service, as a mapping such as C({rack*: 2, gpu: 25%}).
          Each matching group gets the cap. C(partition:NAME) and C(feature:NAME) stand for Slurm's partitions and
          features.
        type: dict
      failure_budget:
        description: >-
          How many nodes may fail, be lost or be rolled back before the rollout stops, as a count or a share. A canary's
          failure stops it whatever the budget.
      wave_growth:
        description: >-
          How fast the number of nodes that are changed at once grows. Each node that passes adds this many, less one.
      take_over:
        description: Whether to take a node from a rollout on another controller. Set it only if that one has ended.
      rollback_to:
        description: Where C(rollback.yml) goes.

  Performance gate:
    roles: [worker]
    variables:
      gate:
        description: >-
          Whether C(tune-worker.yml) measures before and after a change, and rolls back one that is worse. In
          C(rollout.yml) it is true unless you set it. C(rollback.yml) has no gate.
      gate_metrics:
        description: >-
          The metrics that decide, in the gate and against a baseline, such as C(site.score) or C(syscalls.null_ns). The
          default is C(site.score) where there is a benchmark command, and otherwise C(bandwidth.triad_mb_s) and
          C(throughput.compute). To judge by energy, name C(site.work_per_joule).
        roles: [worker, benchmark]
        type: list of str
      gate_tolerance:
        description: The change that still counts as the same, as a share with its sign.
        roles: [worker, benchmark]
        default: 5%
        type: str
      gate_drift:
        description: >-
          How much a node's speed varies by itself from one boot to the next, as a standard deviation. It is a share with
          its sign.
        roles: [worker, benchmark]
        default: 3%
        type: str
      gate_repeats:
        description: How often the gate runs each probe, before and again after.
      accept_cost:
        description: >-
          The reason for keeping a change that is worse, such as a security fix. It goes on the record in C(HOST.json).
          It also allows another boot of a trial that the gate rejected. Give it with C(-e), for one run.
        type: str

  Probes and benchmarks:
    roles: [benchmark]
    variables:
      probes:
        description: >-
          The probes to run, from C(fragmentation), C(noise), C(numa), C(bandwidth), C(hugepages), C(syscalls),
          C(messaging), C(throughput), C(accounting), C(io) and C(site). By default C(benchmark.yml) runs the first
          nine, and an audit C(bandwidth), C(syscalls) and C(throughput). Both add C(io) and C(site) where those are set
          up. The gate runs these and the probes of its metrics.
        type: list of str
      probe_repeats:
        description: How often C(benchmark.yml) and an audit run each probe.
      probe_timeout:
        description: How many seconds one run of one built-in probe may take.
      probe_memory:
        description: The most memory that a probe may take, as a size or as a share of what jobs could have now.
        type: str
      probe_path:
        description: A directory on the node for the C(io) probe, such as one on the shared file system.
        type: path
      probe_compiler:
        description: >-
          The command on the controller that builds the timing program for this node. The default is C(cc), or the GNU
          cross compiler for another architecture.
      probe_program:
        description: A timing program on the controller that is already built. No compiler is then needed.
        type: path
      noise_seconds:
        description: How many seconds one run of the noise probe takes.
      noise_sync_us:
        description: The microseconds between synchronisations of the job whose slowdown is projected.
      noise_nodes:
        description: How many nodes the job has whose slowdown is projected.
      benchmark_command:
        description: >-
          The site's own benchmark, as a shell command. It runs on the job CPUs, as the user that Ansible becomes.
      benchmark_score:
        description: >-
          A regular expression with one group, which finds the score in the command's output. The last match counts. The
          default is a line with a number alone.
        type: str
      benchmark_better:
        description: Which score of the site's benchmark is the better one.
      benchmark_timeout:
        description: How many seconds one run of the site's benchmark may take.
      energy_meter:
        description: >-
          Where the probes read energy. C(auto) takes the first that works of C(rapl), C(hwmon) and C(bmc), and asks a
          BMC only if C(node_tuning_bmc_url) is set. C(none) reads no meter.
      save_baseline:
        description: Whether C(benchmark.yml) replaces the node's baseline with this run. A first run is always saved.
      baseline_dir:
        description: >-
          The directory on the controller that holds the baselines. The default is C(baselines) in the report directory.
        type: path
      audit_speed:
        description: Whether C(audit.yml) also runs probes.
        roles: []

  Diagnosing:
    roles: []
    variables:
      diagnose_seconds:
        description: For how many seconds C(diagnose.yml) traces each node.
      diagnose_cpus:
        description: The CPUs that C(diagnose.yml) traces, as a list such as C(2-7). Unset, it traces the job CPUs.
        type: str
      diagnose_only_watch:
        description: >-
          Whether C(diagnose.yml) only watches an idle node too. Otherwise it runs the noise probe there. Beside jobs it
          always only watches.

  Searching for settings:
    roles: []
    lists_search_ranges: true
    variables:
      search:
        description: >-
          What C(search.yml) tries, as a mapping of variables, without their prefix, to lists of values, such as
          C({thp: [always, never], smt: [false]}). Today's value is always tried too. Values of C(kernel_args),
          C(sysctl), C(sysfs), C(module_options) and C(bios) are added to what the policy has there. If this is empty,
          the search takes the default ranges that the node has.
        type: dict
      search_runs:
        description: >-
          The most runs of the site's benchmark in one search, with those that fail and those that confirm the winner.
      search_hours:
        description: >-
          The most hours that a search may take, such as C(8) or C(0.5). If this is set and C(node_tuning_search_runs)
          is not, the hours alone decide.
      search_goal:
        description: >-
          What a search aims at. C(speed) is the benchmark's score, C(work_per_joule) is speed divided by power, and
          C(least_energy) is the least energy for the same work within C(node_tuning_search_speed_loss). The last two
          need an energy meter.
      search_speed_loss:
        description: With the goal C(least_energy), the share of today's speed that may be lost.
        type: str
        default: 5%

  Hosts, reports and images:
    roles: []
    variables:
      hosts:
        description: >-
          The host pattern that the playbooks run on. It fills a play keyword, so it works only with C(-e). The default
          is C(all).
        type: str
      serial:
        description: >-
          How many hosts C(tune-worker.yml) takes at a time, in any form of Ansible's C(serial). It fills a play
          keyword, so it works only with C(-e). The default is 1.
      report_dir:
        description: The directory on the controller that gets one C(HOST.json) for each node.
        roles: [each_tuning_role, report, benchmark]
        type: path
      plan_detail:
        description: >-
          Whether each node's own plan is printed. Unset, it is, except when C(plan.yml) runs on more than one host.
        roles: [plan]
        type: bool
      root:
        description: >-
          A capture on the controller, to plan for in place of the live node. It is an archive from C(capture.yml), a
          sosreport, or a directory that holds a node's C(sys) and C(proc).
          Only C(plan.yml), C(audit.yml), C(import_tuned.yml), C(export_boot.yml) and the role C(plan) accept it.
        roles: [plan]
        type: path
      tuned_profile:
        description: >-
          The TuneD profile that C(import_tuned.yml) imports, in place of the node's active one. Several, separated by
          blanks, are merged as TuneD merges them.
        roles: []
        type: list of str
      tuned_dirs:
        description: >-
          Folders on the controller that hold TuneD profiles as C(NAME/tuned.conf), for C(import_tuned.yml). They win
          over the node's own, and a later folder over an earlier one.
        roles: []
        type: list of path
      image_root:
        description: >-
          The directory that holds the image for C(build_image.yml), on the host that the play runs on. Unset by
          default, for a host that is itself the container or the chroot.
        roles: [image]
        type: path

# kind is "tuning" for a role that sets a part of the policy, "whole" for one that takes all of it, or "internal".
roles:
  benchmark:
    summary: Measure a node, and gate a change on the result
    text: >-
      Runs the [probes](docs/reference/probes.md) on the planned job CPUs, writes the results to `HOST.json`, and
      compares them with the node's saved baseline. It changes nothing on the node. `tune-worker.yml` uses its other
      task files as the [gate](docs/concepts/gate.md).
  bios:
    kind: tuning
    summary: Pinned BIOS attributes and version
    text: >-
      Pins BIOS attributes and the BIOS's version. See [BIOS](docs/how-to/pin-bios-settings.md).

      [Used alone](docs/how-to/use-single-roles.md), it reboots the node itself. List it first. On a tuned node, a
      change that may alter the topology needs the whole playbook.
  boot:
    kind: tuning
    summary: Boot entries, and the trial boot that makes one the default
    text: >-
      The only role that writes kernel arguments, early initrds and boot entries. It writes a boot entry for the plan
      and, if allowed, boots it once, verifies it and makes it the default. See [Boot](docs/concepts/boot.md).

      List it after the other tuning roles, so that one reboot covers them all. [Used
      alone](docs/how-to/use-single-roles.md), it changes only the site's further kernel arguments.
  build_kernel:
    summary: A patched kernel as a package and a repository
    text: >-
      Builds a patched kernel as an RPM or a .deb, with a repository. See [Kernels](docs/how-to/build-a-kernel.md).

      `ansible-doc hpc.node_tuning.node_kernel_build` describes the fields of its variable.
  cpu_isolation:
    kind: tuning
    summary: Ticks, interrupts and kernel threads off the job CPUs
    text: >-
      Keeps timer ticks, RCU callbacks, interrupts, workqueues, kernel threads and watchdogs off the job CPUs, and has
      irqbalance agree. See [Isolation](docs/concepts/isolation.md#cpu-isolation).

      [Used alone](docs/how-to/use-single-roles.md), it can change the exemptions of an isolated node and mend its live
      settings. Anything else needs `hpc.node_tuning.boot` after it. It moves no daemon; `hpc.node_tuning.slices` does.
  hugepages:
    kind: tuning
    summary: Huge page pools, hugetlbfs mounts and transparent huge pages
    text: >-
      Sets huge page pools, overcommit, hugetlbfs mounts and transparent huge pages. See [Huge
      pages](docs/concepts/huge-pages.md).

      [Used alone](docs/how-to/use-single-roles.md), it applies them at once and at each boot, with the profile's THP
      settings unless you override them. A policy with gigantic pages, such as 1 GiB, needs `hpc.node_tuning.boot` after
      it.
  image:
    kind: whole
    summary: Put the policy and the program into a diskless image
    text: >-
      Writes the policy, `node-tuning` and its boot units into a chroot or a container image. It changes no setting, and
      reads no topology. See [Diskless nodes](docs/how-to/tune-diskless-nodes.md).
  job_runtime:
    kind: tuning
    summary: Huge-page malloc, entry to the job partition, single-copy messaging, GPUs and fabric cards
    text: >-
      Gives unmodified jobs [huge-page `malloc`](docs/how-to/use-huge-page-malloc.md), a way into the job partition with
      [`node-tuning run`](docs/how-to/bind-a-job.md), and [single-copy messaging](docs/how-to/enable-single-copy.md).
      It also sets up [GPUs and fabric cards](docs/how-to/tune-gpu-and-fabric-nodes.md).

      [Used alone](docs/how-to/use-single-roles.md), it needs `hpc.node_tuning.hugepages` before it for the pages,
      `hpc.node_tuning.slices` before it for a group, and `hpc.node_tuning.boot` after it for a module, the IOMMU or ACS.
  kernel:
    kind: tuning
    summary: A pinned kernel, installed beside the others
    text: >-
      Installs the pinned kernel beside the others, and checks that it could boot. See
      [Kernels](docs/how-to/pin-a-kernel.md).

      [Used alone](docs/how-to/use-single-roles.md), it leaves the next boot as it is. List it before the roles that
      tune, and `hpc.node_tuning.boot` after them, which locks the kernel and tries it.
  memory:
    kind: tuning
    summary: Reclaim, swap, NUMA balancing and compaction
    text: >-
      Sets reclaim, swap, NUMA balancing, watermarks and compaction, and keeps a job's OOM kill from stopping the
      scheduler. See [Memory](docs/concepts/memory.md).

      [Used alone](docs/how-to/use-single-roles.md), it applies them at once and at each boot.
  microcode:
    kind: tuning
    summary: A pinned microcode revision
    text: >-
      Pins each CPU's microcode revision. See [Microcode](docs/how-to/pin-microcode.md).

      [Used alone](docs/how-to/use-single-roles.md), it needs `hpc.node_tuning.boot` after it, which writes the early
      initrd and holds the packages.
  plan:
    kind: whole
    # Also those that only a playbook reads, so that ansible-doc has one page with them all.
    lists_every_variable: true
    summary: Plan a node's tuning and show it, changing nothing
    text: >-
      Reads a node, prints what the policy would cost and gain there, and writes `HOST.json` on the controller. It
      changes nothing on the node, and fails if the policy cannot work there or something on a live node stands in its
      way. See [Profiles](docs/reference/profiles.md).

      Only this role accepts `node_tuning_root`, to plan for a captured tree.

      `playbooks/plan.yml` runs it, and then [sums up the change](docs/how-to/prepare-a-change.md). The tuning roles
      plan for themselves, and do not need it.
  power:
    kind: tuning
    summary: The frequency governor, the idle-state limit and SMT
    text: >-
      Sets the frequency governor, the idle-state limit and SMT, where the machine has them. See
      [Isolation](docs/concepts/isolation.md#power).

      [Used alone](docs/how-to/use-single-roles.md), it applies the governor and the idle limit at once and at each
      boot. Switching SMT off, or back on, needs `hpc.node_tuning.boot` after it.
  report:
    summary: Turn the nodes' reports into one page and a summary
    text: >-
      Turns the `HOST.json` files on the controller into `index.html` beside them, and prints a summary. It contacts no
      node, so run it on `localhost`. See [The fleet report](docs/reference/fleet-report.md).
  rollout:
    kind: internal
    summary: The tasks of the rollout playbooks
    text: >-
      The tasks of `survey.yml`, `rollout.yml` and `rollback.yml`. Use those playbooks, which start the plays that
      the tasks belong in. See [Rollouts](docs/concepts/rollouts.md).
  search:
    kind: internal
    summary: The tasks of the search for settings
    text: >-
      The tasks of `search.yml`. Use that playbook, which starts the plays that the tasks belong in. See
      [Search for better settings](docs/how-to/search-for-settings.md).
  runtime:
    kind: internal
    summary: The node-tuning program and the units that run it at boot
    text: >-
      Prepares a node for the other roles. It makes and shows the plan, installs `/usr/bin/node-tuning` and the two
      units that run it at boot, and settles who owns the settings that [TuneD](docs/how-to/move-from-tuned.md) also
      makes. It installs `numactl` where the checks or `node-tuning run` need it, and nothing at all for an empty plan.

      Each tuning role [used alone](docs/how-to/use-single-roles.md) runs these tasks itself, so a play need not list
      this one.
  scheduler:
    kind: tuning
    summary: How to reach the scheduler, so that a boot that fails its checks closes the node
    text: >-
      Stores on the node how to reach its scheduler, so that a boot that fails a blocking check closes it to jobs. See
      [Schedulers](docs/concepts/schedulers.md#the-check-at-boot).

      [Used alone](docs/how-to/use-single-roles.md), list it after the roles that tune.
  settings:
    kind: tuning
    summary: Any sysctl or file under /sys, and the options of disks, network cards and modules
    text: >-
      Sets any sysctl, any file under `/sys`, and the options of disks, network cards and kernel modules. A
      setting that leaves the policy gets its original value back. See
      [Variables](docs/reference/variables.md#other-kernel-settings).

      [Used alone](docs/how-to/use-single-roles.md), it applies them at once and at each boot. If a profile sets the
      same file through another role, list that role first.
  slices:
    kind: tuning
    summary: The system on its own CPUs and memory, and jobs.slice on the rest
    text: >-
      Protects the system's memory, and confines the system to its CPUs and NUMA nodes, with `jobs.slice` on the rest.
      It uses systemd on cgroup v2. See [Isolation](docs/concepts/isolation.md#slices).

      [Used alone](docs/how-to/use-single-roles.md), it applies memory protection at once. Confinement and the switch to
      cgroup v2 need `hpc.node_tuning.boot` after it.
  verify:
    kind: whole
    summary: Check the plan against the running kernel
    text: >-
      Checks the plan against the running kernel, prints the checks and writes them to `HOST.json` on the controller. It
      changes no setting. See [Verify](docs/reference/checks.md).

      Alone, it plans every area; after other tuning roles, only theirs. It fails on a check that is `fail` or
      `unknown`. `playbooks/verify.yml` runs it more strictly, and accepts only `pass`.
  virtual_numa:
    kind: tuning
    summary: Separate NUMA nodes for the system and the jobs
    text: >-
      Splits each physical NUMA node into a system part and a job part. See [Virtual
      NUMA](docs/concepts/virtual-numa.md).

      [Used alone](docs/how-to/use-single-roles.md), it only plans the split: every change needs `hpc.node_tuning.boot`
      after it. Put `hpc.node_tuning.slices` between the two, or nothing keeps daemons off the job nodes.
  worker:
    kind: whole
    summary: Every tuning role in its order, then the gate and verify
    text: >-
      Tunes one node whole, from one plan: every tuning role in its order, the trial boot, the gate and verify. It is
      what `tune-worker.yml` runs, and what a [rollout](docs/concepts/rollouts.md) runs on a drained node.

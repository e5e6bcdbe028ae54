---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: >-
        The first release. It plans, applies and verifies huge pages, systemd slices, virtual NUMA, CPU isolation and
        power settings on worker nodes, and tries each change that needs a reboot in a single GRUB 2 boot.
        Kernels, microcode and BIOS settings can be pinned, by hardware rule, and a patched kernel built.
        Probes measure the result, a gate takes back what is worse, and an audit and a report compare a fleet.
        Rollouts drain nodes in waves under Slurm, HTCondor, LSF or PBS, within a failure budget, and can be rolled back.
        Jobs get huge-page malloc, a launcher that binds them, out-of-tree modules such as XPMEM, and cache before swap.
        Diskless images plan for the machine that they boot on, with exports for Warewulf, xCAT and iPXE.
  0.2.0:
    release_date: "2026-12-27"
    changes:
      release_summary: >-
        You can set any sysctl or file under /sys, checks are printed as sentences, and a run that is killed can be run
        again. UEFI, Secure Boot, SELinux, systemd-boot and dnf5 work, and a trial boot that hangs comes back. A node that
        0.1.0 tuned still complies, apart from a few wrong plans that docs/how-to/upgrade.md lists.
      major_changes:
        - >-
          ``node_tuning_sysctl`` and ``node_tuning_sysfs``, and the role ``settings``, set any sysctl or file under
          /sys, with wildcards, floors and ceilings. Each is checked, and gets its original value back when you take it
          out.
        - >-
          New variables set what TuneD sets on a server: energy bias and preference, boost, frequency and uncore limits,
          the platform profile, dirty limits, KSM, the kernel's scheduler, module options, and disks and network cards
          by pattern, also when they appear later.
        - >-
          ``import_tuned.yml`` turns a TuneD profile into variables, and names what it cannot carry over. With
          ``node_tuning_tuned: replace``, the plan lists each setting that would be lost.
        - >-
          ``node_tuning_gpu_and_fabric`` adds what GPUs and fabric cards need, and checks their PCIe links. IOMMU
          pass-through and ACS change only when named. On a newly tuned node the system avoids a GPU's NUMA node, and a
          card's interrupts stay near it.
        - >-
          The audit compares every setting, TuneD's profile, DIMMs and power limits, names memory errors and throttling,
          and says what it could not read. The fleet page shows blockers, reboot reasons and when each node was read,
          narrows to an inventory group, and exports CSV.
        - >-
          ``plan.yml`` ends with one change document for the fleet, on the terminal and in ``change/`` of the report
          directory. It prints each node's own plan only for a single host, or with ``node_tuning_plan_detail``.
        - >-
          ``node-tuning verify`` groups its checks by area, and says in a sentence what holds or what is wrong. The
          check ids, the exit codes and ``--json`` are the same, so use those in scripts.
        - >-
          A trial boot runs the hardware watchdog, panics on lockups, and reboots if it has not ended after
          ``node_tuning_reboot_timeout``. With ``node_tuning_bmc_reset``, a node that stays silent is reset once through
          Redfish.
        - >-
          Nodes that boot with systemd-boot 252 or later get tuned entries, a trial boot and kernel pins. Kernels are
          also pinned and locked with dnf5.
        - >-
          ``capture.yml`` brings back an archive of each node, with its secrets masked, from which ``plan.yml`` gives
          the node's own plan. ``node_tuning_root`` takes that archive or a sosreport as it is.
        - >-
          A rollout is a loop of short passes, in which a waiting node holds no fork. It takes idle nodes first, waits
          for jobs until they end unless ``node_tuning_drain_timeout`` is set, and makes harmless changes without a
          drain. It can run from cron, keep reboots to windows, and use Slurm reservations.
        - >-
          ``rollout_status.yml``, ``rollout_pause.yml``, ``rollout_resume.yml`` and ``rollout_stop.yml`` operate a
          rollout. The survey forecasts its duration and cost, and the fleet report charts it.
        - >-
          The gate leaves out outliers, allows for drift between boots, measures again before it rejects, and takes all
          the nodes of a kind together.
        - >-
          ``search.yml`` finds the settings under which your benchmark is fastest or uses least energy, on drained nodes
          and with trial boots. It confirms the gain in fresh runs, and writes the winner as variables for a rollout.
        - >-
          Probes and your own benchmark record joules and watts from RAPL, hwmon or the BMC, as
          ``node_tuning_energy_meter`` chooses. The gate judges by them if you name one, such as
          ``site.work_per_joule``. No real meter has been read.
        - >-
          ``node_tuning_presets`` names settings that a Slurm job with the whole node gets by ``--constraint=NAME``, until
          it ends. The plan prints the lines that Slurm needs for them and for huge-page ``malloc``.
        - >-
          ``node-tuning why`` ranks what takes time from the job CPUs and names what slows a node, each with a remedy.
          ``diagnose.yml`` does that for a fleet, and shows what a slow node has that its fast peers lack.
      minor_changes:
        - >-
          ``node_tuning_machine_check_interval``, ``node_tuning_nmi_watchdog`` and ``node_tuning_rcu_patience_ms`` end
          interruptions that CPU isolation leaves. No profile sets them.
        - Under virtual NUMA, ``node-tuning epilog`` also empties the CPUs' lists of free pages.
        - With CPU isolation, each boot moves the network cards' watchdog timers off the job CPUs.
        - Caps can follow Slurm's partitions and features, and tuned nodes can be given a feature.
        - The scheduler's lines are printed once for like nodes, with host ranges.
        - "``node_tuning_confine_scheduler`` keeps HTCondor's daemons off the job CPUs."
        - The cores of a site's own ``CpuSpecList`` or ``CoreSpecCount`` become the system's.
        - >-
          ``partitioned`` takes the best method of virtual NUMA that the node allows, as under Secure Boot, and the plan
          says what is lost.
        - >-
          Profiles follow the hardware. HBM and CXL nodes hold pools, cores that are set aside are used, and the
          system's default memory stops at about 32 GiB.
        - >-
          The plan names the site's kernel arguments that defeat it, and the BIOS attributes that a pin forces. The
          latter need ``accept_forced``.
        - >-
          The check ``boot_entry`` reports a tuned entry that has fallen behind your own.
        - >-
          A trial that the boot loader ignored is told apart from one that failed.
        - >-
          ``accept.yml`` fails only for denials that involve the tuning, and ``node_denials_info`` also returns ``ours``
          and ``others``.
        - >-
          Packages are installed without Python bindings, so EL8 works with a later Python under ansible-core 2.17 or
          later. Without one, the first task says to use 2.16.
        - >-
          The plan lists each sysctl and file that it sets, with its present value and where the new one comes from.
          ``HOST.json`` has the list as ``plan.settings``.
        - "``ansible-doc -t role`` shows the variables of each public role."
        - The modules and roles that are only steps of the others are marked as internal. They keep working.
        - >-
          The manual has a tutorial for a first Slurm site, a page for each task, a page on upgrading and a glossary.
          The variables are grouped by topic.
      bugfixes:
        - Closed nodes count against the caps even if they have become blocked, or ``--limit`` leaves them out.
        - An advisory check no longer rejects a trial.
        - Slurm no longer drains a confined node for too few CPUs after ``scontrol reconfigure``.
        - On a busy node, ``node-tuning run`` no longer fails because it has chosen one of the system's CPUs.
        - >-
          Under Slurm, a GPU's cores, power saving, failed registrations, ``scontrol reboot``, configless nodes, node
          names that differ from the host's, and ``SlurmdSpecOverride`` are handled or named in the plan.
        - >-
          So are PBS hosts whose vnodes differ, its cgroup hook, LSF's refusal of root, and HTCondor's slot types. A
          site's own commands work on a node that lacks the scheduler's.
        - A boot class cancels the earlier one under Warewulf, and comes with the ``nodeset`` that xCAT needs.
        - A run that is killed no longer loses a setting's original value, or records a trial boot that never happened.
        - A rerun after a kill finishes making a generation the default, and no longer reports it as taken back.
        - A rerun clears the lock and the drain record that a killed rollout left on a node that complies.
        - >-
          A rollout no longer reports that a node complies while a killed run has left another policy selected for its
          next boot. It cancels that boot's trial, without a reboot.
        - A rollback after ``node-tuning disable`` goes to the previous policy, and not to the one that was disabled.
        - The role ``worker`` records the policy in your own play too, so that ``rollback.yml`` can undo it.
        - >-
          A variable that you give to one role holds for the roles after it, which used to undo it. Two roles that
          contradict each other are refused.
        - The untuned boot entry stays untuned while a policy that needs no kernel arguments is only staged.
        - A damaged state file stops only what needs it. An audit and a plan go on, and name it.
        - >-
          A node that fails a blocking check at boot takes no jobs even if /var is full or a state file is damaged.
          Neither does a node whose checks cannot run.
        - Two playbooks that write one ``HOST.json`` keep both updates.
        - A half-written line in a rollout's record of its nodes no longer stops the rollout.
        - A probe that gives no result, as on a busy node, no longer replaces an earlier result or a baseline.
        - The report of a node that could not be reached, read or planned is marked as out of date, with its age.
        - >-
          A kernel argument that YAML has cut at a comma, a microcode revision that it has read as octal or decimal, and
          ``huge_malloc=None`` in an INI file are refused with the cause. Each used to give another value silently.
        - A governor's name may have capitals.
        - "``survey.yml`` exits with 2 if a node is blocked, or if no node could be reached."
        - >-
          Another machine's BMC is no longer taken for the node's because its UUID has the same digits, or because both
          have a placeholder for a serial number.
        - >-
          BIOS pins work with AMI's firmware, with BMCs that answer with a task or split a list into pages, and after a
          passing 429, 500, 502 or 504.
        - >-
          The live ``grub.cfg`` is found from the firmware's boot entry and GRUB's stubs, so a leftover vendor folder is
          no longer edited. A path that cannot be told, or a ``grubenv`` that GRUB cannot read or that lacks room,
          blocks the plan.
        - >-
          EL8 on UEFI without BLS entries, and SLES on btrfs before its first one-time boot, are no longer blocked.
        - >-
          Tuned entries keep the quoted and escaped words of ``kernelopts``, and survive TuneD's bootloader plugin.
        - >-
          An ostree or bootc node is refused before any change.
        - >-
          Under SELinux, the check of a new job no longer ends as unknown, and ``systemd-sysctl`` and GRUB's hook can
          read the collection's files.
        - >-
          Confinement under a scheduler works on EL 8.7 and 8.8, and is blocked in the plan where systemd is too old.
        - >-
          A GPU's memory is no longer offered to jobs as RAM. The upgrade page lists this and the other corrected plans.
        - Releasing a pin leaves an equal version lock that the site wrote.
        - >-
          Kernel releases that end in +64k, +rt or +debug install the right package.
        - >-
          Microcode pins see every folder that dracut uses, and a revision that a hypervisor makes up is unknown.
        - >-
          A rollout checks that a node may be rebooted for a BIOS change that alters its topology, as for any other
          reboot.
        - >-
          Reading a node takes time in proportion to its CPUs.

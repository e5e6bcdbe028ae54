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
        again. A node that 0.1.0 tuned still complies, so upgrading drains and reboots nothing. See
        docs/how-to/upgrade.md.
      major_changes:
        - >-
          ``node_tuning_sysctl`` and ``node_tuning_sysfs``, and the role ``settings``, set any sysctl or file under
          /sys, with wildcards, floors and ceilings. Each is checked, and gets its original value back when you take it
          out.
        - >-
          ``node-tuning verify`` groups its checks by area, and says in a sentence what holds or what is wrong. The
          check ids, the exit codes and ``--json`` are the same, so use those in scripts.
      minor_changes:
        - >-
          The plan lists each sysctl and file that it sets, with its present value and where the new one comes from.
          ``HOST.json`` has the list as ``plan.settings``.
        - "``ansible-doc -t role`` shows the variables of each public role."
        - The modules and roles that are only steps of the others are marked as internal. They keep working.
        - >-
          The manual has a tutorial for a first Slurm site, a page for each task, a page on upgrading and a glossary.
          The variables are grouped by topic.
      bugfixes:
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

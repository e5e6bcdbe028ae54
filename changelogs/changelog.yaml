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

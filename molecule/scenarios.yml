---
# Every scenario, for "make test-all" and CI. See docs/development/testing.md.
# Times are for two cores without KVM: "measured_minutes" on an otherwise idle machine, or else "estimated_minutes".

# "make test" runs these, and "rollout" with one node. It builds the debian image.
in_make_test: [container, default, packages]
# It takes longer than this today, which CI reads as a slow machine. See the figures in testing.md.
make_test: {estimated_minutes: 26}

# What building each of the other images adds.
images:
  bls: {estimated_minutes: 3}
  secure: {estimated_minutes: 4}
  sdboot: {estimated_minutes: 2}
  debian11: {estimated_minutes: 2}
  slurm26: {estimated_minutes: 3}
  jobs: {estimated_minutes: 3}
  engines: {estimated_minutes: 1}
  diskless_amd64: {estimated_minutes: 2}
  diskless_arm64: {estimated_minutes: 2}
  pythons: {estimated_minutes: 3}

# Each with a command that succeeds where it is present.
needs:
  a Docker engine: docker info
  micromamba: command -v micromamba || command -v mamba || command -v conda
  commit 268fabb in the clone: git cat-file -e '268fabb^{commit}'

# Each also watches its own directory. In "watches", * matches across directories.
scenarios:
  engines:
    measured_minutes: 4
    images: [engines]
    needs: [a Docker engine]
    watches: [execution-environment.yml, galaxy.yml, plugins/*probe_program*]
  upgrade:
    measured_minutes: 10
    needs: [commit 268fabb in the clone]
    watches: [plugins/*state*, plugins/*/planning/*, plugins/*/policy/*, plugins/*/report.py, plugins/*zipapp*]
  diagnosis:
    estimated_minutes: 10
    watches: [plugins/*diagnosis*, plugins/*/tracing/*, plugins/*isolation*, plugins/*page_lists*, playbooks/diagnose.yml]
  tuned:
    measured_minutes: 11
    watches: [plugins/*tuned*, plugins/*settings*, roles/runtime/*]
  devices:
    estimated_minutes: 11
    watches: [plugins/*device*, plugins/*interrupt*, plugins/*fabric*, plugins/*pcie*, plugins/*locality*, lab/pcie.py]
  tuned_shipped:
    measured_minutes: 15
    watches: [plugins/*tuned*, plugins/*/settings/table.py]
  tuned_vendors:
    estimated_minutes: 27
    watches: [plugins/*tuned*, plugins/*module_options*]
  diskless:
    measured_minutes: 7
    images: [diskless_amd64]
    needs: [a Docker engine]
    watches: ["*diskless*", roles/image/*, playbooks/build_image.yml, playbooks/export_boot.yml]
  aarch64:
    measured_minutes: 4
    images: [diskless_arm64]
    watches: [lab/*diskless*, plugins/*srat*, plugins/*/host/topology*, roles/benchmark/files/*]
  htcondor:
    estimated_minutes: 15
    watches: [plugins/*htcondor*, plugins/*job_placement*, lab/*cluster*]
  recovery:
    measured_minutes: 14
    watches: [plugins/*/boot/*, plugins/*trial*, plugins/*virtual_numa*, roles/boot/*]
  secure_boot:
    estimated_minutes: 29
    images: [secure]
    watches: [plugins/*selinux*, plugins/*denials*, plugins/*/boot/*, playbooks/accept.yml, lab/*secure*]
  watchdog:
    estimated_minutes: 27
    watches: [plugins/*trial*, plugins/*watchdog*, plugins/*/redfish/*, roles/boot/*]
  systemd_boot:
    estimated_minutes: 13
    images: [sdboot]
    watches: [plugins/*sdboot*, plugins/*/boot/menu.py, lab/*sdboot*]
  debian11:
    estimated_minutes: 6
    images: [debian11]
    watches: [plugins/*/systemd/*, plugins/*cgroup*, plugins/*slices*, lab/*debian11*]
  slurm26:
    measured_minutes: 8
    images: [slurm26]
    watches: [plugins/*slurm*, plugins/*job_placement*, plugins/*slice*, plugins/*boot_check*]
  presets24:
    estimated_minutes: 10
    watches: ["*preset*", plugins/*job_layer*, plugins/*slurm_prolog*, plugins/*slurm_hooks*, plugins/*claims*]
  presets26:
    estimated_minutes: 10
    images: [slurm26]
    watches: [plugins/*slurm_prolog*, plugins/*slurm_hooks*]
  gate:
    measured_minutes: 17
    watches: [plugins/*gate*, plugins/*/probes/*, plugins/*comparison*, plugins/*baselines*, roles/benchmark/*]
  kernel_build:
    measured_minutes: 12
    images: [bls]
    watches: [plugins/*kernel*build*, roles/build_kernel/*, playbooks/build_kernel.yml]
  profiles:
    estimated_minutes: 28
    watches: [plugins/*/areas/*, plugins/*settings*, plugins/*/policy/*]
  kernel:
    estimated_minutes: 21
    images: [bls]
    watches: [plugins/*kernel*, plugins/*microcode*, plugins/*bios*, plugins/*/bls.py, plugins/*/dnf*.py, lab/bls/*]
  installed:
    measured_minutes: 13
    images: [pythons]
    needs: [micromamba]
    watches: [galaxy.yml, meta/*, plugins/*zipapp*, lab/pythons.py]
  jobs:
    estimated_minutes: 27
    images: [jobs]
    watches: [plugins/*/jobs/*, plugins/*huge*, plugins/*swapping*, roles/job_runtime/*, lab/jobs/*]
  rollout_stops:
    measured_minutes: 25
    watches: [plugins/*rollout*, plugins/*drain*, roles/rollout/*]
  rollout:
    measured_minutes: 27
    watches: [plugins/*rollout*, plugins/*slurm*, roles/rollout/*, playbooks/rollout.yml]
  rollout_resume:
    measured_minutes: 33
    watches: [plugins/*rollout*, plugins/*state*, roles/rollout/*, playbooks/rollback.yml]
  rollout_busy:
    estimated_minutes: 32
    watches: [plugins/*rollout*, plugins/*slurm*, plugins/*windows*, roles/rollout/*, playbooks/*rollout*]
  search:
    estimated_minutes: 32
    watches: [plugins/*search*, roles/search/*, playbooks/search.yml, plugins/*/restore.py]
  slurm_sites:
    estimated_minutes: 28
    watches: [plugins/*slurm*, plugins/*drain*, plugins/*housekeeping*, plugins/*boot_check*]

---
# Shared nodes under HTCondor. Every core runs jobs, and nothing here needs a reboot.
#
#   ansible-playbook playbooks/plan.yml -i inventories/grid
#   ansible-playbook tune-worker.yml -i inventories/grid -e node_tuning_serial=10
workers:
  vars:
    node_tuning_profile: throughput
    node_tuning_scheduler: htcondor
    # Where TuneD's profile disagrees with ours about THP or the governor, TuneD keeps the setting.
    node_tuning_tuned: coexist
  children:
    general:
      hosts:
        wn[001:040].example.org:
    analysis:
      hosts:
        wn[101:108].example.org:
      vars:
        # Huge pages only for programs that ask. TuneD cannot keep a setting that the site names, so it goes.
        node_tuning_thp: madvise
        node_tuning_tuned: replace

---
- name: Measure after the change
  hpc.node_tuning.node_probe:
    planned: "{{ _node_tuning }}"
    purpose: gate
    cpus: "{{ _node_tuning_gate.before.cpus }}"
  register: _node_tuning_probed

- name: Compare the speed before and after
  hpc.node_tuning.node_compare:
    planned: "{{ _node_tuning }}"
    measured: "{{ _node_tuning_probed.measured }}"
    before: "{{ _node_tuning_gate.before }}"
    first: "{{ _node_tuning_rejected_runs if _node_tuning_measures_again | default(false) else omit }}"
    nodes: "{{ _node_tuning_step.turn.judged_alike | default(1) }}"
  register: _node_tuning_compared

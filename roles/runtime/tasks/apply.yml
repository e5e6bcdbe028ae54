---
- name: Apply {{ _node_tuning_areas | join(', ') }}
  hpc.node_tuning.node_area:
    generation: "{{ _node_tuning.plan.generation }}"
    areas: "{{ _node_tuning_areas }}"
  when: _node_tuning.work | intersect(_node_tuning_areas) | length > 0

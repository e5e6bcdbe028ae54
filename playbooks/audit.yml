---
- name: Find the nodes that differ from their peers
  hosts: "{{ node_tuning_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Read the node
      hpc.node_tuning.node_plan:
        allow_capture: true
        ignore_policy: true
      register: _node_tuning

    - name: Write the report
      hpc.node_tuning.node_report:
        planned: "{{ _node_tuning }}"

    # A busy node is the usual case here, and the report names it.
    - name: Measure the node's speed
      when: _node_tuning.policy.audit_speed and not ansible_check_mode
      block:
        - name: Run the probes
          hpc.node_tuning.node_probe:
            planned: "{{ _node_tuning }}"
            purpose: audit
          register: _node_tuning_probed

        - name: Add the results to the report
          hpc.node_tuning.node_report:
            planned: "{{ _node_tuning }}"
            probes: "{{ _node_tuning_probed.measured.probes }}"

    - name: Compare the nodes  # noqa: run-once[task]
      hpc.node_tuning.node_fleet_report:
        directory: "{{ _node_tuning.policy.report_dir }}"
        hosts: "{{ ansible_play_hosts_all }}"
      run_once: true
      register: _node_tuning_fleet

    - name: Show the differences  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ _node_tuning_fleet.summary }}"
      run_once: true

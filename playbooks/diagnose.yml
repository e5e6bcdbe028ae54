---
- name: Find out what disturbs or slows each node
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Diagnose, and then sum up even if every node refuses
      block:
        - name: Trace the node
          hpc.node_tuning.node_diagnosis:
          register: _node_tuning_diagnosed
          # Ansible ends a play that has no host left, so one stays for the summary.
          ignore_unreachable: "{{ inventory_hostname == ansible_play_hosts_all[0] }}"

      always:
        - name: Write the page  # noqa: run-once[task]
          hpc.node_tuning.node_fleet_report:
            page: diagnosis
            directory: "{{ node_tuning_report_dir | default(omit, true) }}"
            hosts: "{{ ansible_play_hosts_all }}"
          run_once: true
          register: _node_tuning_fleet

        # In its default format, JSON, Ansible would print the whole text as one line.
        - name: Show the summary  # noqa: run-once[task]
          ansible.builtin.debug:
            msg: "{{ _node_tuning_fleet.summary if _node_tuning_format == 'yaml' else _node_tuning_fleet.summary.splitlines() }}"
          vars:
            _node_tuning_format: "{{ lookup('ansible.builtin.config', 'result_format', plugin_type='callback', plugin_name='default') }}"
          run_once: true

        # Without ignore_errors, run_once would fail all the other hosts with it.
        - name: Count the host that stayed as unreachable, if it was  # noqa: run-once[task] ignore-errors
          hpc.node_tuning.node_unreachable:
            msg: "{{ _node_tuning_diagnosed.msg }}"
          run_once: true
          ignore_errors: true
          when: _node_tuning_diagnosed is unreachable

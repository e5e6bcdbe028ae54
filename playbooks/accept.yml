---
- name: Begin the acceptance run
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Read the node's clock and SELinux mode
      ansible.builtin.setup:
        gather_subset: ["!all", "!min", date_time, selinux]
      register: _node_tuning_began

    - name: Require one node, with SELinux on
      ansible.builtin.assert:
        that:
          - ansible_play_hosts_all | length == 1
          - ansible_facts['selinux']['status'] == 'enabled'
          - node_tuning_reboot | default(false) | bool
        fail_msg: This reboots one node, which must have SELinux on. Use --limit NODE -e node_tuning_reboot=true.

- name: Tune the node
  ansible.builtin.import_playbook: tune_worker.yml

- name: Reboot the node as any later boot would
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Read the node
      hpc.node_tuning.node_plan:
      register: _node_tuning

    - name: Require the node to be idle
      ansible.builtin.assert:
        that:
          - not _node_tuning.facts.services.has_jobs
          - "'running' not in _node_tuning.facts.services.schedulers.values()"
          - _node_tuning.facts.pins.bios.foreign | default([]) | length == 0
        fail_msg: Jobs or a scheduler run, or someone else's BIOS change is pending. Drain the node and disable the scheduler's unit.

    - name: Reboot
      ansible.builtin.import_role:
        name: hpc.node_tuning.boot
        tasks_from: reboot

- name: Verify the node
  ansible.builtin.import_playbook: verify.yml

- name: Look for SELinux denials
  hosts: "{{ node_tuning_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Read the audit log and the journal
      hpc.node_tuning.node_denials_info:
        since: "{{ _node_tuning_began.ansible_facts.ansible_date_time.epoch }}"
      register: _node_tuning_denied

    - name: Show the denials that do not involve the tuning
      ansible.builtin.debug:
        msg: "{{ _node_tuning_denied.others }}"
      when: _node_tuning_denied.others | length > 0

    - name: Require that SELinux denied nothing that involves the tuning
      ansible.builtin.assert:
        that: _node_tuning_denied.ours | length == 0
        fail_msg: "{{ _node_tuning_denied.ours }}"
        success_msg: None of the {{ _node_tuning_denied.denials | length }} denials in the logs involves the tuning.

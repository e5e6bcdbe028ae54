---
- name: Keep the new kernel from becoming the default boot entry
  ansible.builtin.import_role:
    name: hpc.node_tuning.boot
    tasks_from: hooks

- name: Fetch and install the kernel's packages
  vars:
    _node_tuning_sources: "{{ [] if ansible_check_mode else _node_tuning.plan.steps.kernel.sources }}"
  block:
    - name: Create a temporary directory for the packages
      ansible.builtin.tempfile:
        state: directory
        path: /var/tmp
        prefix: node-tuning-
      register: _node_tuning_downloads
      changed_when: false
      when: _node_tuning_sources | length > 0

    - name: Copy the packages that are on the controller
      ansible.builtin.copy:
        src: "{{ item.file }}"
        dest: "{{ _node_tuning_downloads.path }}/{{ item.name }}"
        mode: "0644"
      loop: "{{ _node_tuning_sources | rejectattr('file', 'none') }}"
      changed_when: false

    - name: Download the packages that have a URL
      ansible.builtin.get_url:
        url: "{{ item.url }}"
        dest: "{{ _node_tuning_downloads.path }}/{{ item.name }}"
        mode: "0644"
      loop: "{{ _node_tuning_sources | rejectattr('url', 'none') }}"
      changed_when: false

    - name: Install the kernel, and check that it could boot
      hpc.node_tuning.node_kernel:
        step: "{{ _node_tuning.plan.steps.kernel }}"
        directory: "{{ _node_tuning_downloads.path | default(omit) }}"

  always:
    - name: Remove the temporary directory
      ansible.builtin.file:
        path: "{{ _node_tuning_downloads.path }}"
        state: absent
      changed_when: false
      when: _node_tuning_downloads.path is defined

- name: Plan again, now that the kernel's configuration is known
  hpc.node_tuning.node_plan:
    areas: "{{ _node_tuning.areas }}"
    survey: true
  vars:
    _node_tuning_areas: [kernel]
  register: _node_tuning

- name: Show the plan
  ansible.builtin.import_role:
    name: hpc.node_tuning.plan
    tasks_from: show

---
- name: Build the kernel
  hpc.node_tuning.node_kernel_build:
    build: "{{ node_tuning_kernel_build | mandatory('Set node_tuning_kernel_build; docs/how-to/build-a-kernel.md has an example.') }}"
  register: _node_tuning_built

- name: Show the variable that installs this kernel
  ansible.builtin.debug:
    msg:
      node_tuning_kernel: "{{ _node_tuning_built.pin }}"

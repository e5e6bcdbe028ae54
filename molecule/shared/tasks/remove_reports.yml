---
# Molecule keeps them after an interrupted run, and shares them between checkouts of the same name.
- name: Remove the reports of an earlier run
  ansible.builtin.file:
    path: "{{ molecule_ephemeral_directory }}/reports"
    state: absent

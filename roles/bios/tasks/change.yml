---
# Only ever just before a reboot, since whatever boots the node next applies the change.
- name: Prepare the node for the BIOS change
  hpc.node_tuning.node_firmware:
    step: "{{ _node_tuning.plan.steps.bios }}"

- name: Make the BIOS change
  block:
    - name: Queue the attributes at the BMC
      hpc.node_tuning.node_bios:
        attributes: "{{ _node_tuning.policy.bios.attributes }}"
        identity: "{{ _node_tuning.facts.pins.bios.identity }}"
      when: _node_tuning.plan.steps.bios.is_redfish and _node_tuning.plan.steps.bios.attributes | length > 0

    - name: Run the site's BIOS command  # noqa: command-instead-of-shell
      ansible.builtin.shell:
        cmd: "{{ _node_tuning.plan.steps.bios.command }}"
      environment:
        NODE_TUNING_BIOS_VERSION: "{{ _node_tuning.plan.steps.bios.version }}"
      changed_when: true
      when: _node_tuning.plan.steps.bios.command is not none

  rescue:
    - name: Fail the node
      ansible.builtin.fail:
        msg: >-
          The BIOS change failed: {{ ansible_failed_result.msg }} {{ ansible_failed_result.stderr | default('') }}
          {{ 'A part of it may be queued, so the node boots untuned until a run succeeds.' if _node_tuning.plan.steps.bios.boots_untuned else '' }}

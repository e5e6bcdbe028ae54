---
# The kernel role with the real dnf, dnf5, zypper and apt, on made-up kernels in unprivileged containers.
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
  playbooks:
    create: ../container/create.yml
    destroy: ../container/destroy.yml

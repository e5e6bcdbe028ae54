---
# What the scenarios share. Each gets a QEMU guest of its own name, unless it says otherwise.
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  cfg:
    defaults:
      collections_path: ${MOLECULE_PROJECT_DIRECTORY}/collections
      callback_result_format: yaml
      display_skipped_hosts: false
    ssh_connection:
      pipelining: true
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
  options:
    verbose: true
    exitfirst: true
    s: true
    p: "no:cacheprovider"
    tb: short
scenario:
  test_sequence:
    - destroy
    - create
    - verify
    - destroy

---
# Trials, a later kernel and a rollback under systemd-boot. The tests run the playbooks.
scenario:
  name: systemd_boot
ansible:
  env:
    LAB_FLAVOUR: sdboot
    LAB_FIRMWARE: uefi

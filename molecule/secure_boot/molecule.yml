---
# The demo's policy on UEFI with Secure Boot, SELinux enforcing and kdump. The tests run the playbooks.
scenario:
  name: secure_boot
ansible:
  env:
    LAB_FLAVOUR: secure
    LAB_FIRMWARE: secure_boot

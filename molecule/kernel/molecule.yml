---
# Pinned kernels on the guest that stands in for EL on UEFI, and a BIOS and microcode pin on top. The tests run the playbook.
scenario:
  name: kernel
ansible:
  env:
    LAB_FLAVOUR: bls
    LAB_FIRMWARE: uefi

---
# build_kernel.yml on Debian's source, and its RPM on the guest that stands in for EL. The tests run the playbooks.
scenario:
  name: kernel_build
ansible:
  env:
    LAB_FLAVOUR: bls

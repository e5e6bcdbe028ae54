---
# An Arm image, tuned as a chroot, in a diskless guest. The tests boot the guests.
scenario:
  name: aarch64
  test_sequence:
    - destroy
    - verify
    - destroy

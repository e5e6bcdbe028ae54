---
# One image, tuned in a container, in two guests with their root in RAM. The tests boot the guests.
scenario:
  name: diskless
  test_sequence:
    - destroy
    - verify
    - destroy

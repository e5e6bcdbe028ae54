---
# The execution environment, built on the lab's Debian image, and ansible-pull inside it. The tests run the containers.
scenario:
  name: engines
  test_sequence:
    - verify

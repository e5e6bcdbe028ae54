---
all:
  vars:
    ansible_connection: community.docker.docker
    ansible_python_interpreter: /usr/bin/python3
    ansible_become: false
  hosts:
    # It has another image, so the tests start it.
    node-tuning-dnf5:
  children:
    containers:
      hosts:
        node-tuning-dnf:
        node-tuning-zypper:
        node-tuning-apt:

---
containers:
  vars:
    ansible_connection: community.docker.docker
    ansible_python_interpreter: /usr/bin/python3
    ansible_become: false
  hosts:
    node-tuning-dnf:
    node-tuning-zypper:
    node-tuning-apt:

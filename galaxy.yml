---
namespace: hpc
name: node_tuning
version: 0.2.0
readme: README.md
authors:
  - The hpc.node_tuning maintainers
description: Tune HPC and grid worker nodes, and prove the result from the running kernel
license:
  - GPL-3.0-or-later
tags:
  - linux
  - system
  - hpc
  - numa
  - performance
# Galaxy requires a value, and there is no public repository. See "Publishing" in docs/development/architecture.md.
repository: not published
build_ignore:
  - .*
  - bench
  - collections
  - group_vars
  - inventories/lab
  - lab
  - molecule
  - reports
  - tests
  - tools
  - ansible.cfg
  - execution-environment.yml
  - hosts.ini
  - Makefile
  - pyproject.toml
  - requirements.txt

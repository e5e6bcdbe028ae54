---
# An image for AWX or ansible-navigator: ansible-builder build --tag node-tuning. See docs/how-to/use-awx-or-ansible-pull.md.
version: 3
images:
  base_image:
    name: debian:13-slim
options:
  package_manager_path: /usr/bin/apt-get
  skip_pip_install: true
dependencies:
  ansible_core:
    # EL8 and SLES 15 nodes need ansible-core 2.16, and for that a base image with Python 3.12 at most.
    package_pip: ansible-core
  ansible_runner:
    package_pip: ansible-runner
  # For search.yml.
  python: [numpy, scipy]
  galaxy:
    collections:
      - name: /source
        type: dir
additional_build_files:
  - {src: galaxy.yml, dest: source}
  - {src: README.md, dest: source}
  - {src: meta, dest: source/meta}
  - {src: playbooks, dest: source/playbooks}
  - {src: plugins, dest: source/plugins}
  - {src: roles, dest: source/roles}
additional_build_steps:
  prepend_base:
    # The gate's probes are built on the controller, as a static program.
    - >-
      RUN apt-get update && apt-get install --yes --no-install-recommends
      ca-certificates gcc git libc6-dev openssh-client python3 python3-pip python3-venv
  prepend_galaxy:
    - COPY _build/source /source

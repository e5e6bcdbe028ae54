---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: A patched kernel as a package and a repository
    description:
      - Builds a patched kernel as an RPM or a .deb, with a repository.
      - C(ansible-doc hpc.node_tuning.node_kernel_build) describes the fields of its variable.
    options:
      node_tuning_kernel_build:
        type: dict
        description:
          - What C(build_kernel.yml) builds, as the C(build) option of M(hpc.node_tuning.node_kernel_build).

---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point 'variables' is for ansible-doc alone. The collection checks the values itself.
argument_specs:
  variables:
    short_description: Turn the nodes' reports into one page and a summary
    description:
      - Turns the C(HOST.json) files on the controller into C(index.html) beside them, and prints
        a summary. It contacts no node, so run it on C(localhost).
    options:
      node_tuning_report_dir:
        type: path
        default: reports
        description:
          - The directory on the controller that gets one C(HOST.json) for each node.

---
# A damaged node, and then the collection as a site installs it, with the oldest and the newest Ansible and Python.
scenario:
  name: installed

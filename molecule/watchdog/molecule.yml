---
# Trials that hang, in a guest whose chipset has a watchdog. The tests run the playbook.
scenario:
  name: watchdog

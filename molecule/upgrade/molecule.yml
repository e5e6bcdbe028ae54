---
# A guest that the first release tuned, in the hands of this checkout. The tests run the playbooks.
scenario:
  name: upgrade

---
# Noise is planted on job CPUs, and node-tuning why must name it. The tests run the playbooks.
scenario:
  name: diagnosis

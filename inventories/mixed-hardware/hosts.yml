---
# One group of unlike machines on EL. Rules, not groups, say which node gets what.
#
#   ansible-playbook playbooks/plan.yml -i inventories/mixed-hardware
#   ansible-playbook tune-worker.yml -i inventories/mixed-hardware -e node_tuning_reboot=true --limit wn001.example.org
workers:
  hosts:
    wn[001:060].example.org:
  vars:
    node_tuning_profile: throughput
    # Where no rule says otherwise, each kernel update that the site installs gets a trial boot.
    node_tuning_kernel: newest

    node_tuning_hardware:
      # As at INFN Pisa: only the Opteron stepping with erratum 298 gets the patched kernel.
      - name: opteron-b2
        match: {vendor: amd, family: 16, model: 2, stepping: 2}
        set:
          kernel:
            release: 4.18.0-e298.1
            packages: [kernel-4.18.0_e298.1]
            repository: https://mirror.example.org/kernels/rpm/
            key: https://mirror.example.org/kernels/rpm/key.asc
            required_modules: [lustre]

      # As at GridPP: a BIOS update took these Haswells from microcode 0x3a to 0x3c, which cost 20% in I/O.
      # 0x3c is the fix for Spectre variant 2, so staying below it is the site's own decision.
      - name: haswell
        match: {vendor: intel, family: 6, model: 0x3f, stepping: 2, sys_vendor: Dell*}
        set:
          microcode:
            - {signature: 06-3f-02, revision: 0x3a}
          bios:
            # In quotes, or YAML would read a version such as 2.50 as 2.5.
            version: "2.6.0"
            # The site's own. Nothing in the collection flashes a BIOS.
            command: /opt/site/bin/restore-backup-bios
            attributes: {node_interleaving: false, power_profile: performance}

    # Only a node with a BIOS pin has its BMC contacted.
    node_tuning_bmc_url: "{{ inventory_hostname_short }}.bmc.example.org"
    node_tuning_bmc_username: tuning
    node_tuning_bmc_password: "{{ vault_bmc_password | default('') }}"
    node_tuning_bmc_ca_file: /etc/pki/tls/certs/bmc-ca.pem

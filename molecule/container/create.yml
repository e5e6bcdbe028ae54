---
- name: Create the containers
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start without reports
      ansible.builtin.import_tasks: ../shared/tasks/remove_reports.yml

    - name: Build the image
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, image, "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/../.."
      register: image
      changed_when: false

    - name: Start them
      ansible.builtin.command:
        cmd: docker run --detach --network none --name {{ item }} {{ image.stdout_lines[-1] }} sleep infinity
      loop: "{{ groups.containers }}"
      changed_when: true

- name: Give them a boot menu
  hosts: containers
  gather_facts: false
  tasks:
    - name: Make GRUB's directory
      ansible.builtin.file:
        path: /boot/grub
        state: directory
        mode: "0755"

    - name: Copy the menu
      ansible.builtin.copy:
        src: "{{ playbook_dir }}/../../tests/unit/fixtures/debian-grub.cfg"
        dest: /boot/grub/grub.cfg
        mode: "0600"

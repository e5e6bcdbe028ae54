"""The denials that fail an acceptance run, and those that are the distribution's own."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.host.denials import read_denials
from plugins.module_utils.host.tree import Output

DENIED = 'type=AVC msg=audit({}.120:77): avc:  denied  {{ write }} for  pid=9 comm="node-tuning" permissive=1'


def avc(permissions, comm, source, target, kind, more="", serial=5):
    return (
        f'type=AVC msg=audit(2001.300:{serial}): avc:  denied  {{ {permissions} }} for  pid=9 comm="{comm}" {more} '
        f"scontext=system_u:system_r:{source}:s0 tcontext=system_u:object_r:{target}:s0 tclass={kind} permissive=0"
    )


def title(command, serial=5):
    encoded = command.replace(" ", "\0").encode().hex().upper()
    return f"type=PROCTITLE msg=audit(2001.300:{serial}): proctitle={encoded}"


def read(node, *lines, journal=""):
    node.programs["journalctl"] = lambda node, argv, stdin: Output(0, journal)
    node.machine.write("proc/self/attr/current", "unconfined_u:unconfined_r:unconfined_t:s0-s0:c0.c1023\0")
    node.machine.write("var/log/audit/audit.log", "\n".join(lines))
    return read_denials(node, 2000)


def test_denials_since_the_start_are_found_in_rotated_logs_and_in_the_journal(node):
    early = 'audit: type=1400 audit(2001.0:3): avc:  denied  { read } for comm="systemd"'
    node.machine.write("var/log/audit/audit.log.1", f"{DENIED.format(1999)}\n{DENIED.format(2000)}")
    granted = "type=AVC msg=audit(2002.1:9): avc:  granted  { setenforce }"
    found = read(node, granted, journal=f"Linux version 5.14\n{early}\n")
    assert (found["denials"], found["ours"]) == ([DENIED.format(2000), early], [DENIED.format(2000)])


def test_no_audit_log_is_no_pass(node):
    with pytest.raises(TuningError, match="start auditd"):
        read_denials(node, 2000)


OURS = {
    "our sysctls": [
        avc("read", "systemd-sysctl", "systemd_sysctl_t", "var_run_t", "file", 'name="zz-node-tuning.conf"')
    ],
    "their directory": [avc("read", "systemd-sysctl", "systemd_sysctl_t", "x_t", "dir", 'name="sysctl.d" dev="tmpfs"')],
    "our drop-ins' directory": [avc("read", "systemd", "init_t", "x_t", "dir", 'name="system.slice.d" dev="tmpfs"')],
    "that of every service": [avc("search", "systemd", "init_t", "x_t", "dir", 'name="service.d" dev="tmpfs"')],
    "our udev rules' directory": [avc("read", "systemd-udevd", "udev_t", "x_t", "dir", 'name="rules.d" dev="tmpfs"')],
    "a test job's start": [avc("entrypoint", "(env)", "init_t", "bin_t", "file", 'path="/usr/bin/env"')],
    "a state file": [avc("read", "node_exporter", "prometheus_t", "var_lib_t", "file", 'name="history.json"')],
    "our hook": [avc("search", "99_node_tuning", "bootloader_t", "var_lib_t", "dir")],
    "a module's pipe": [avc("write", "dbus-daemon", "system_dbusd_t", "unconfined_t", "fifo_file")],
    "a service's pipe": [avc("read", "dbus-broker", "system_dbusd_t", "unconfined_service_t", "fifo_file")],
    "a test job": [avc("setsched", "numactl", "initrc_t", "initrc_t", "process")],
    "a module": [avc("mac_admin", "python3", "unconfined_t", "unconfined_t", "capability2")],
    "our mount": [avc("mounton", "mount", "mount_t", "x_t", "dir"), title("mount -t hugetlbfs node-tuning /run/huge")],
    "more than inheritance": [avc("transition siginh", "node-tuning", "init_t", "initrc_t", "process")],
    "our slice": [
        "type=USER_AVC msg=audit(2001.1:8): pid=1 uid=0 msg='avc:  denied  { start } for auid=n/a "
        'cmdline="/usr/bin/systemctl start jobs.slice" scontext=a:b:c_t:s0 tcontext=a:b:init_t:s0 tclass=system\''
    ],
    "a label that the policy lacks": [
        "type=SELINUX_ERR msg=audit(2001.300:5): op=setxattr invalid_context=a:b:system_conf_t:s0",
        title("/usr/bin/python3 /usr/bin/node-tuning apply"),
    ],
}
THE_DISTRIBUTIONS = {
    "kexec, with our argument": [
        avc("read", "kexec", "kdump_t", "var_lib_t", "file", 'name="initrd.img"'),
        title("kexec -p --command-line=ro node_tuning.generation=0123"),
    ],
    "agetty, just before a command of ours": [
        avc("checkpoint_restore", "agetty", "getty_t", "getty_t", "capability2"),
        title("/usr/bin/node-tuning boot", serial=6),
    ],
    "logind's pipe": [avc("write", "dbus-daemon", "system_dbusd_t", "systemd_logind_t", "fifo_file")],
    "drop-ins on the disk": [avc("read", "systemd", "init_t", "x_t", "dir", 'name="service.d" dev="dm-0"')],
    "a lock": [avc("search", "depmod", "kmod_t", "var_lock_t", "dir", 'name="lock"')],
    "a daemon in Python": [avc("write", "python3", "firewalld_t", "lib_t", "dir")],
}


@pytest.mark.parametrize("case", OURS)
def test_a_denial_that_involves_the_tuning_is_ours(low_noise, case):
    found = read(low_noise, *OURS[case])
    assert (found["ours"], found["others"]) == (OURS[case][:1], [])


@pytest.mark.parametrize("case", THE_DISTRIBUTIONS)
def test_a_denial_of_the_distributions_own_is_only_listed(low_noise, case):
    found = read(low_noise, *THE_DISTRIBUTIONS[case])
    assert (found["denials"], found["ours"], len(found["others"])) == (THE_DISTRIBUTIONS[case][:1], [], 1)


def test_what_a_new_domain_does_not_inherit_is_no_refusal_even_for_our_service(node):
    line = avc("noatsecure rlimitinh siginh", "node-tuning", "init_t", "unconfined_service_t", "process")
    assert read(node, line) == {"denials": [line], "ours": [], "others": []}


def test_repeated_denials_of_others_take_one_line(node):
    lines = [avc("read open", "depmod", "kmod_t", "tmp_t", "file", serial=serial) for serial in range(3)]
    assert read(node, *lines)["others"] == ["kmod_t was denied read open on a file of tmp_t"]

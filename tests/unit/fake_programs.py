"""The programs of a FakeKernel. Each takes the node, its argv and its standard input."""

import os
import shlex

from plugins.module_utils.host.tree import Output

from . import fake_grub, fake_numa


def _systemctl(node, argv, stdin):
    if argv[1:] == ["--version"]:
        return Output(0, f"{node.systemd.banner}\n+PAM +AUDIT +SELINUX")
    if argv[1:3] == ["show", "--property=DropInPaths"]:
        paths = (path for (unit, _), path in node.systemd.drop_ins.items() if unit == argv[3])
        return Output(0, "DropInPaths=" + " ".join(paths))
    if argv[1:3] == ["show", "--property=OOMPolicy"]:
        return Output(0, "OOMPolicy=" + node.systemd.settings.get(argv[3], {}).get("OOMPolicy", "stop"))
    return Output(node.systemd.systemctl(*argv[1:]), "")


def _systemd_run(node, argv, stdin):
    if not node.is_root:
        return Output(1, "", "Interactive authentication required.")
    if {"--pipe", "--pty"} & set(argv):
        # As under SELinux, where the bus may not take the caller's descriptors.
        return Output(1, "", "Failed to start transient service unit: Connection reset by peer")
    assert "--service-type=oneshot" in argv, "systemd-run would not wait for the job"
    unit = next((word.partition("=")[2] for word in argv if word.startswith("--slice=")), "system.slice")
    _exec, *command, _to, path, _errors = shlex.split(argv[-1])
    done = _job(node, command, unit)
    node.machine.write(path.lstrip("/"), done.text + done.error)
    return Output(int(done.status != 0), "")


def _job(node, argv, unit):
    if "dd" in argv:
        pages = node.read_int("/sys/kernel/mm/hugepages/hugepages-2048kB/nr_overcommit_hugepages")
        is_asked = any(word.startswith(("GLIBC_TUNABLES=", "LD_PRELOAD=")) for word in argv)
        return Output(0, f"HugetlbPages:\t {2048 if pages and is_asked else 0} kB")
    if argv[-2:] != [node.which("numactl"), "--show"]:
        return Output(127, "", f"sh: exec: {argv[-2]}: not found")
    return Output(0, fake_numa.numactl_show(*node.systemd.allowed(f"/{unit}")))


def _numactl(node, argv, stdin):
    assert argv[1:] == ["--hardware"]
    return Output(0, fake_numa.numactl_hardware(node.nodes))


def _editenv(node, argv, stdin):
    assert argv[0] == f"{node.grub.stem}-editenv"
    return Output(0, node.grub.editenv(*argv[1:]))


def _script_check(node, argv, stdin):
    assert argv == [f"{node.grub.stem}-script-check"]
    try:
        fake_grub.parse(stdin.decode("latin-1"))
    except fake_grub.ScriptError as error:
        return Output(1, "", f"syntax error: {error}")
    return Output(0, "")


def _attach(node, argv, stdin):
    is_banned = (node.read_int("/proc/sys/kernel/yama/ptrace_scope") or 0) > 1
    return Output(0, "Operation not permitted" if is_banned else "allowed")


def _mount(node, argv, stdin):
    _, _, kind, _, options, source, path = argv
    if options.startswith("remount,"):
        others = [row for row in node.lines("/proc/mounts") if row.split()[1] != path]
        node.machine.write("proc/mounts", "\n".join([*others, f"{source} {path} {kind} {options[8:]} 0 0"]))
        return Output(0, "")
    os.chmod(node.path(path), int(options.rpartition("mode=")[2], 8))
    shown = options.replace("pagesize=1G", "pagesize=1024M")
    node.machine.write("proc/mounts", f"{node.read('/proc/mounts')}\n{source} {path} {kind} rw,{shown} 0 0")
    return Output(0, "")


def _umount(node, argv, stdin):
    if node.names(argv[1]):
        return Output(32, "", f"umount: {argv[1]}: target is busy.")
    node.machine.write("proc/mounts", "\n".join(row for row in node.lines("/proc/mounts") if row.split()[1] != argv[1]))
    return Output(0, "")


def _on_path(action):
    def program(node, argv, stdin):
        action(node.path(argv[2]), argv[1])
        return Output(0, "")

    return program


PROGRAMS = {
    "systemctl": _systemctl,
    "systemd-run": _systemd_run,
    "numactl": _numactl,
    "python": _attach,
    **dict.fromkeys(("grub-editenv", "grub2-editenv"), _editenv),
    **dict.fromkeys(("grub-script-check", "grub2-script-check"), _script_check),
    "mount": _mount,
    "umount": _umount,
    "mkdir": _on_path(lambda path, _: os.makedirs(path)),
    "chmod": _on_path(lambda path, mode: os.chmod(path, int(mode, 8))),
    "chown": _on_path(lambda path, owners: os.chown(path, *map(int, owners.split(":")))),
}

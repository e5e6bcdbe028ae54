"""dnf, DKMS and the module tools of a fake EL node."""

import os

from plugins.module_utils.host.tree import Output

XPMEM = {"name": "xpmem", "packages": ["xpmem-dkms"], "group": str(os.getgid())}
MIMALLOC = "/usr/lib64/libmimalloc.so.2"


class FakeDkms:
    def __init__(self, node):
        self.node, self.installed, self.upgraded = node, [], ""
        self.is_broken = self.builds_with_the_headers = self.builds_for_the_running_kernel = False
        node.programs.update(dnf=self._dnf, rpm=self._rpm, dkms=self._dkms, modinfo=self._modinfo)
        node.programs.update(modprobe=self._modprobe, depmod=lambda *_: Output(0, ""), chown=lambda *_: Output(0, ""))

    def _rpm(self, node, argv, stdin):
        return Output(0, "".join(f"package {name} 1-1 source\n" for name in self.installed if name in argv))

    def _dnf(self, node, argv, stdin):
        if "--assumeno" in argv:
            return Output(1, f"Upgrading:\n {self.upgraded} x86_64 2-1\n" * bool(self.upgraded) + "Transaction Summary")
        for request in (word for word in argv[argv.index("install") + 1 :] if not word.startswith("-")):
            self.installed.append(request)
            if request.startswith("kernel-devel"):
                node.machine.write(f"lib/modules/{request.split()[-1]}/build/Makefile", "")
                if self.is_broken and self.builds_with_the_headers:
                    return Output(1, "", "Error! Bad return status for module build")
            if request == "xpmem-dkms":
                node.machine.write("usr/lib/modules-load.d/xpmem.conf", "xpmem")
            if request == "mimalloc":
                node.machine.write(MIMALLOC, "")
        return Output(0, "")

    def _dkms(self, node, argv, stdin):
        release = argv[-1]
        if self.is_broken or not node.exists(f"/lib/modules/{release}/build"):
            return Output(10, "", "Error! Bad return status for module build")
        built_for = node.read("/proc/sys/kernel/osrelease") if self.builds_for_the_running_kernel else release
        node.machine.write(f"lib/modules/{release}/extra/xpmem.ko", built_for)
        node.machine.write(f"lib/modules/{release}/modules.dep", "extra/xpmem.ko:")
        return Output(0, "")

    def _modinfo(self, node, argv, stdin):
        path = f"/lib/modules/{argv[2]}/extra/{argv[3]}.ko"
        return Output(0, f"filename:  {path}\nvermagic:  {node.read(path)} SMP\n")

    def _modprobe(self, node, argv, stdin):
        if not node.exists(f"/lib/modules/{node.read('/proc/sys/kernel/osrelease')}/extra/{argv[1]}.ko"):
            return Output(1, "", f"Module {argv[1]} not found")
        node.machine.write(f"sys/module/{argv[1]}/initstate", "live")
        node.machine.write(f"dev/{argv[1]}", "")
        os.chmod(node.path(f"dev/{argv[1]}"), 0o666)
        return Output(0, "")

"""A fake node that a provisioner boots, with its root in RAM."""

import shutil

from plugins.module_utils.common import STATE
from plugins.module_utils.drivers.boot import cpio
from plugins.module_utils.state import documents, files
from plugins.module_utils.state.generation import early_files, kernel_arguments

from .fake_grub import Loaded
from .machine import RELEASE


class Provisioner:
    """In the place of the node's GRUB."""

    def __init__(self, node):
        self.node, self.arguments, self.initrds, self.image = node, [], [], None
        node.grub, node.root_mount = self, "rootfs / rootfs rw 0 0"

    def file(self, path):
        return self.node.machine.root / "provisioner" / path

    def boot(self, chosen=None):
        shutil.rmtree(self.node.path(STATE), ignore_errors=True)
        if self.image:
            self.node.machine.write(files.IMAGE.path, documents.encode(self.image))
        return Loaded("", [], f"vmlinuz-{RELEASE}", ["console=ttyS0,115200", *self.arguments], self.initrds)

    def serve_image(self, policy, *generations):
        self.image = {"policy": policy, "generations": list(generations)}

    def serve_class(self, generation):
        self.arguments, files = kernel_arguments(generation["sections"]), early_files(generation["sections"])
        self.initrds = ["early.cpio"] if files else []
        self.node.machine.write("provisioner/early.cpio", cpio.archive(files))

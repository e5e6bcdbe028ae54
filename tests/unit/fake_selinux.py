"""SELinux on a FakeKernel: labels that follow their files, and a policy that knows some types."""

import contextlib
import errno
import os
import types

from plugins.module_utils.host import selinux

DEBIAN = {"etc_t", "var_run_t", "var_lib_t", "initrc_runtime_t"}
EL = {"etc_t", "var_run_t", "var_lib_t", "system_conf_t"}


class FakeSelinux:
    """A file that was never labelled has what a service would give it."""

    def __init__(self, node, known, monkeypatch):
        self.node, self.known, self.can_label = node, known, True
        # By inode. Each is held open, so that its number is not used again.
        self._labels, self._held = {}, []
        monkeypatch.setattr(os, "listxattr", lambda path: [selinux.ATTRIBUTE])
        monkeypatch.setattr(os, "getxattr", self._get)
        monkeypatch.setattr(os, "setxattr", self._set)
        monkeypatch.setattr(selinux, "open", self._open, raising=False)

    def close(self):
        for descriptor in self._held:
            os.close(descriptor)

    def type_of(self, path):
        return self._get(self.node.path(path), selinux.ATTRIBUTE).decode().split(":")[2]

    def set_type(self, path, name):
        self._set(self.node.path(path), selinux.ATTRIBUTE, f"system_u:object_r:{name}:s0\0".encode())

    def _get(self, path, name, follow_symlinks=True):
        in_run = "initrc_runtime_t" if "initrc_runtime_t" in self.known else "var_run_t"
        real = os.readlink(f"/proc/self/fd/{path}") if isinstance(path, int) else path
        inherited = in_run if real.startswith(self.node.path("/run/")) else "var_lib_t"
        return self._labels.get(os.stat(path).st_ino, f"system_u:object_r:{inherited}:s0\0".encode())

    def _set(self, path, name, value, follow_symlinks=True):
        """Root may set a type that the policy lacks."""
        if not self.can_label:
            raise OSError(errno.EOPNOTSUPP, os.strerror(errno.EOPNOTSUPP))
        self._held.append(os.dup(path) if isinstance(path, int) else os.open(path, os.O_RDONLY))
        self._labels[os.stat(path).st_ino] = value

    @contextlib.contextmanager
    def _open(self, path, *modes, **options):
        assert path == self.node.path("/sys/fs/selinux/context")
        yield types.SimpleNamespace(write=self._validate)

    def _validate(self, label):
        user, role, name, level = label.decode().rstrip("\0").split(":")
        if (user, role, level) != ("system_u", "object_r", "s0") or name not in self.known:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

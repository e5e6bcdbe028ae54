"""The guard on the kernel's files, the replacing of files, and state that cannot be read."""

import errno
import fcntl
import os

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.host.tree import Host
from plugins.module_utils.state import store
from plugins.module_utils.state.changes import Changes


class LiveLookingHost(Host):
    is_capture = False


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """A booted node's marks, with the real system call out of reach."""
    monkeypatch.setattr(os, "sched_setaffinity", lambda *_: pytest.fail("the guard let a call through"))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(os.path, "samefile", lambda *_: True)
    (tmp_path / "run/systemd/system").mkdir(parents=True)
    (tmp_path / "knob").write_text("old")
    return tmp_path


def assert_refuses_writes(host):
    with pytest.raises(TuningError, match="another machine's kernel"):
        host.write_knob("/knob", "new")
    with pytest.raises(TuningError, match="another machine's kernel"):
        host.set_affinity(2, {0})
    assert host.read("/knob") == "old"


def test_a_booted_node_takes_a_write(tree):
    LiveLookingHost(str(tree)).write_knob("/knob", "new")
    assert (tree / "knob").read_text() == "new\n"


def test_a_capture_refuses_writes_and_has_no_programs(tree):
    assert_refuses_writes(Host(str(tree)))
    assert Host(str(tree)).run(["true"]).status == 127


@pytest.mark.parametrize("mark", [".dockerenv", "run/.containerenv", "run/systemd/container"])
def test_a_container_refuses_writes(tree, mark):
    (tree / mark).touch()
    assert_refuses_writes(LiveLookingHost(str(tree)))


def test_a_node_without_systemd_refuses_writes(tree):
    (tree / "run/systemd/system").rmdir()
    assert_refuses_writes(LiveLookingHost(str(tree)))


def test_a_chroot_refuses_writes(tree, monkeypatch):
    monkeypatch.setattr(os.path, "samefile", lambda *_: False)
    assert_refuses_writes(LiveLookingHost(str(tree)))


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_full_disk_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, call):
    def no_space(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "file").write_text("old")
    monkeypatch.setattr(os, call, no_space)
    with pytest.raises(TuningError, match="cannot write /file: No space left on device"):
        Changes(Host(str(tmp_path))).write_file("/file", b"new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}


def test_a_replaced_file_keeps_its_mode_and_its_link(node):
    os.chmod(node.path("/boot/grub/grub.cfg"), 0o600)
    os.symlink("grub/grub.cfg", node.path("/boot/link"))
    Changes(node).write_file("/boot/link", b"new")
    assert node.read("/boot/grub/grub.cfg") == "new"
    assert os.stat(node.path("/boot/grub/grub.cfg")).st_mode & 0o777 == 0o600


@pytest.mark.parametrize("content", [b"", b'{"format": 1, "id"', b"[]", b"null", b"{}", b"\xff\0", b'{"format": 1}'])
def test_a_damaged_generation_is_named_with_the_way_out(node, content):
    node.machine.write(store.generation_file("base").path, content)
    with pytest.raises(TuningError, match=r"generations/base\.json is damaged.*delete it"):
        store.running_generation(node)


def test_a_newer_format_is_refused(node):
    node.machine.write(store.generation_file("base").path, '{"format": 2}')
    with pytest.raises(TuningError, match="has format 2, and this release reads 1"):
        store.running_generation(node)


def test_one_writer_at_a_time(node):
    with store.exclusive(Changes(node)), open(node.path(f"{store.RUN}/lock")) as lock, pytest.raises(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert os.stat(node.path(f"{store.RUN}/lock")).st_mode & 0o077 == 0

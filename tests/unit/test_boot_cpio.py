"""The early initrd, as the cpio program reads it."""

import shutil
import subprocess

import pytest

from plugins.module_utils.drivers.boot import cpio

# Names and contents of every length modulo four, since each is padded to that.
FILES = {f"kernel/firmware/acpi/{'t' * length}.aml": bytes(range(length + 2)) for length in range(1, 5)}


@pytest.mark.skipif(not shutil.which("cpio"), reason="cpio is not installed")
def test_cpio_unpacks_the_files_without_having_to_make_directories(tmp_path):
    subprocess.run(["cpio", "-i", "--quiet", "-H", "newc"], input=cpio.archive(FILES), cwd=str(tmp_path), check=True)
    assert {str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.rglob("*.aml")} == FILES


def test_the_archive_is_reproducible_and_ends_where_another_can_start():
    archive = cpio.archive(FILES)
    assert archive == cpio.archive(dict(reversed(list(FILES.items()))))
    assert len(archive) % 512 == 0

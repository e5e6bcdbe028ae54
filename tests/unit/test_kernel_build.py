"""The build's steps on a made-up source tree, with the real tar, patch and make. A guest boots a real build."""

import shutil
import tarfile

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.drivers.kernels import build, repository

# Like Kconfig, it drops the options that it does not know.
MAKEFILE = """
tinyconfig:
\techo CONFIG_SMP=n > .config
olddefconfig syncconfig:
\tgrep -w -F -f Kconfig .config > new && mv new .config
kernelrelease:
\techo 6.1.0`sed -n 's/CONFIG_LOCALVERSION="\\(.*\\)"/\\1/p' .config`
bindeb-pkg:
\tcat main.c .config > ../linux-image-`$(MAKE) -s --no-print-directory kernelrelease`_1_amd64.deb
"""
PATCH = "--- a/main.c\n+++ b/main.c\n@@ -1,2 +1,2 @@\n {}\n-old\n+new\n"


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda tool: tool)
    monkeypatch.setattr(repository, "_index", lambda *arguments: None)
    tree = tmp_path / "linux-6.1"
    tree.mkdir()
    for name, text in {
        "Makefile": MAKEFILE,
        "Kconfig": "CONFIG_SMP\nCONFIG_LOCALVERSION\n",
        "main.c": "top\nold\n",
    }.items():
        (tree / name).write_text(text)
    with tarfile.open(str(tmp_path / "linux.tar.gz"), "w:gz") as archive:
        archive.add(str(tree), tree.name)
    (tmp_path / "my fix.patch").write_text(PATCH.format("top"))
    (tmp_path / "site.config").write_text("CONFIG_SMP=y\n")
    paths = {"source": "linux.tar.gz", "output": "out"}
    return {
        **{key: str(tmp_path / name) for key, name in paths.items()},
        "patches": [str(tmp_path / "my fix.patch")],
        "fragments": [str(tmp_path / "site.config")],
        "config": "tinyconfig",
        "suffix": "site1",
        "format": "deb",
        "sha256": None,
        "signing_key": None,
    }


def test_the_package_has_the_patch_the_options_and_the_suffix(inputs, tmp_path):
    assert build.Build(inputs).run()["release"] == "6.1.0-site1"
    assert (tmp_path / "out/deb/linux-image-6.1.0-site1_1_amd64.deb").read_text().startswith("top\nnew\nCONFIG_SMP=y\n")


def test_only_a_change_of_meaning_or_a_lost_package_builds_again(inputs, tmp_path):
    assert build.Build(inputs).earlier_result() is None
    pin = build.Build(inputs).run()
    (tmp_path / "site.config").write_bytes(b"\xef\xbb\xbf# As Windows saves it\r\nCONFIG_SMP = y \r\n")
    assert build.Build(inputs).earlier_result() == pin
    for change in ({"patches": []}, {"fragments": []}, {"config": "defconfig"}, {"suffix": "site2"}):
        assert build.Build({**inputs, **change}).earlier_result() is None
    shutil.rmtree(str(tmp_path / "out/deb"))
    assert build.Build(inputs).earlier_result() is None


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("my fix.patch", PATCH.format("other"), "(?s)my fix.patch does not apply.*Hunk #1 FAILED"),
        ("site.config", "CONFIG_SMP=y\nCONFIG_NO_HZ_FUL=y\n", r"did not take: CONFIG_NO_HZ_FUL=y \(unknown"),
        ("site.config", "SMP=y\n", "site.config, line 1: write CONFIG_NAME=value"),
        ("linux.tar.gz", "<html>", "cannot be unpacked"),
    ],
    ids=["patch", "option", "fragment", "source"],
)
def test_a_bad_input_fails_and_leaves_only_the_log(inputs, tmp_path, name, text, reason):
    (tmp_path / name).write_text(text)
    with pytest.raises(TuningError, match=reason):
        build.Build(inputs).run()
    assert [path.name for path in tmp_path.glob("out/*")] in ([], ["site1.deb.log"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"sha256": "0" * 64}, "has the SHA-256"), ({"suffix": 'a"; b'}, "the suffix starts with a letter")],
)
def test_a_wrong_checksum_or_suffix_is_refused(inputs, change, reason):
    with pytest.raises(TuningError, match=reason):
        build.Build({**inputs, **change})

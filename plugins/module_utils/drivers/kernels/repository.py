"""Put a built kernel into a directory that dnf, zypper or apt can use as a repository."""

import shutil
from pathlib import Path
from typing import Callable, List, Optional, Sequence

from ...common import TuningError

# Runs a command in a directory and returns its lines, or fails with the first text.
Step = Callable[[str, Sequence[str], Path], List[str]]


def kernel_package(work: Path, kind: str, release: str) -> Path:
    """The kernel alone. The headers that are built with it would replace those that jobs compile against."""
    if kind == "deb":
        found = list(work.glob(f"linux-image-{release}_*.deb"))
    else:
        found = list(work.glob("**/RPMS/*/kernel-[0-9]*.rpm"))
    if not found:
        raise TuningError(f"the build made no {kind} package of kernel {release}")
    return found[0]


def publish(built: Path, directory: Path, signing_key: Optional[str], step: Step) -> Path:
    is_rpm = built.suffix == ".rpm"
    if signing_key:
        # Debian's rpm looks for a gpg2 that it does not install.
        macros = [f"--define=_gpg_name {signing_key}", f"--define=__gpg {shutil.which('gpg')}"]
        step("the package was not signed", ["rpmsign", "--addsign", *macros, str(built)], built.parent)
    directory.mkdir(exist_ok=True)
    package = Path(shutil.move(str(built), str(directory / built.name)))
    _index(directory, is_rpm, signing_key, step)
    return package


def _index(directory: Path, is_rpm: bool, signing_key: Optional[str], step: Step) -> None:
    if is_rpm:
        step("the repository was not made", ["createrepo_c", "."], directory)
    else:
        step("the repository was not made", ["sh", "-c", "dpkg-scanpackages --multiversion . > Packages"], directory)
    if signing_key:
        gpg = ["gpg", "--batch", "--yes", "--armor"]
        step(
            "the repository was not signed",
            [*gpg, "--local-user", signing_key, "--detach-sign", "repodata/repomd.xml"],
            directory,
        )
        step("the key was not exported", [*gpg, "--output", "key.asc", "--export", signing_key], directory)

"""Build a kernel package and its repository. Each set of inputs is built once."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Dict, List, Optional, Sequence

from ...common import Record, TuningError
from ...host.tree import Host
from ...state import documents
from ...state.changes import replace_file
from ...values import digests
from ...values.pins import Source
from . import configuration, repository

# Older kernels would build in ~/rpmbuild. Each packager's own check of dependencies fails on the other's distribution.
_TARGETS = {
    "rpm": ["binrpm-pkg", "RPMOPTS=--nodeps --without devel --define '_topdir $(CURDIR)/rpmbuild'"],
    "deb": ["bindeb-pkg", "DPKG_FLAGS=-d"],
}
_TOOLS = {
    "any": ("make", "gcc", "patch", "flex", "bison", "bc", "rsync"),
    "rpm": ("rpmbuild", "createrepo_c"),
    "deb": ("dpkg-buildpackage", "dpkg-scanpackages", "cpio"),
}
_SHOWN_LINES = 15


class Inputs(Record):
    source: str
    sha256: Optional[str]
    patches: List[str]
    config: str
    fragments: List[str]
    suffix: str
    format: str
    output: str
    signing_key: Optional[str]


class BuiltKernel(Record):
    """The value of node_tuning_kernel that installs it."""

    release: str
    packages: List[Source]


class _Built(Record):
    # A digest.
    inputs: str
    pin: BuiltKernel


def _sha256(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as stream:
        for block in iter(lambda: stream.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def _text(path: str) -> str:
    return Path(path).read_text(encoding="utf-8-sig", errors="replace")


class Build:
    def __init__(self, inputs: Inputs) -> None:
        if not re.fullmatch("-?[a-z][a-z0-9.]{0,20}", inputs["suffix"]):
            raise TuningError(
                "the suffix starts with a letter, and has lower-case letters, digits and dots, as in site1"
            )
        if inputs["signing_key"] and (
            inputs["format"] != "rpm" or not re.fullmatch(r"[\w.+@-]+", inputs["signing_key"])
        ):
            raise TuningError("signing_key is a GnuPG key's id or address, and signs only RPMs")
        self.inputs, self.suffix = inputs, inputs["suffix"].lstrip("-")
        self.output = Path(inputs["output"]).resolve()
        self._log, self._record = (self.output / f"{self.suffix}.{inputs['format']}.{kind}" for kind in ("log", "json"))
        self._is_named_config = bool(re.fullmatch("[a-z0-9_]*config", inputs["config"]))
        self._wanted: Dict[str, str] = {}
        for fragment in inputs["fragments"]:
            self._wanted.update(configuration.options(_text(fragment), fragment))
        # The suffix alone tells this kernel from the others.
        self._wanted.update(CONFIG_LOCALVERSION=f'"-{self.suffix}"', CONFIG_LOCALVERSION_AUTO="n")
        self._digest = self._digest_of_inputs()

    def _digest_of_inputs(self) -> str:
        inputs, source = self.inputs, _sha256(self.inputs["source"])
        if inputs["sha256"] and inputs["sha256"].lower() != source:
            raise TuningError(f"{inputs['source']} has the SHA-256 {source}, not {inputs['sha256']}")
        config = inputs["config"] if self._is_named_config else _sha256(os.path.expanduser(inputs["config"]))
        parts = [source, config, [_sha256(patch) for patch in inputs["patches"]], self._wanted, inputs["signing_key"]]
        return digests.of(parts)

    def earlier_result(self) -> Optional[BuiltKernel]:
        record = documents.Document(str(self._record), _Built).load(Host())
        files = record["pin"]["packages"] if record else []
        is_whole = all(os.path.isfile(each["file"]) and _sha256(each["file"]) == each["sha256"] for each in files)
        return record["pin"] if record and record["inputs"] == self._digest and is_whole else None

    def run(self) -> BuiltKernel:
        kind = self.inputs["format"]
        signing = ("gpg", "rpmsign") if self.inputs["signing_key"] else ()
        absent = [tool for tool in (*_TOOLS["any"], *_TOOLS[kind], *signing) if not shutil.which(tool)]
        if absent:
            raise TuningError(f"the build needs {', '.join(absent)}; install that first")
        self.output.mkdir(parents=True, exist_ok=True)
        self._log.write_bytes(b"")
        with tempfile.TemporaryDirectory(prefix=".build-", dir=str(self.output)) as work:
            tree = self._unpack(Path(work))
            for patch in self.inputs["patches"]:
                argv = ["patch", "--strip=1", "--force", "--fuzz=0", "--input", os.path.abspath(patch)]
                self._step(f"{patch} does not apply", argv, tree)
            release = self._configure(tree)
            self._step("the build failed", ["make", f"--jobs={len(os.sched_getaffinity(0))}", *_TARGETS[kind]], tree)
            built = repository.kernel_package(Path(work), kind, release)
            package = repository.publish(built, self.output / kind, self.inputs["signing_key"], self._step)
        pin: BuiltKernel = {"release": release, "packages": [{"file": str(package), "sha256": _sha256(str(package))}]}
        replace_file(Host(), str(self._record), documents.encode({"inputs": self._digest, "pin": pin}))
        return pin

    def _step(self, failure: str, argv: Sequence[str], directory: Path) -> List[str]:
        # An empty LOCALVERSION keeps the build from adding a + to the release.
        environment = {**os.environ, "LC_ALL": "C", "LOCALVERSION": ""}
        done = subprocess.run(
            argv,
            cwd=str(directory),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        with self._log.open("ab") as log:
            log.write(done.stdout)
        lines = done.stdout.decode(errors="replace").splitlines()
        if done.returncode:
            raise TuningError("\n".join([f"{failure}; {self._log} ends:", *lines[-_SHOWN_LINES:]]))
        return lines

    def _unpack(self, work: Path) -> Path:
        tree, source = work / "linux", os.path.abspath(self.inputs["source"])
        tree.mkdir()
        self._step(
            f"{source} cannot be unpacked",
            ["tar", "--extract", "--no-same-owner", "--strip-components=1", "--file", source],
            tree,
        )
        if not (tree / "Kconfig").exists():
            raise TuningError(f"{source} is no kernel source; it needs one directory with a Kconfig at its top")
        return tree

    def _configure(self, tree: Path) -> str:
        config = tree / ".config"
        if self._is_named_config:
            self._step("the base configuration failed", ["make", self.inputs["config"]], tree)
        base = str(config) if self._is_named_config else os.path.expanduser(self.inputs["config"])
        settings = {**configuration.options(_text(base), self.inputs["config"]), **self._wanted}
        config.write_text(configuration.render(settings), encoding="utf-8")
        self._step("the configuration failed", ["make", "olddefconfig"], tree)
        dropped = configuration.not_taken(self._wanted, configuration.options(_text(str(config)), ".config"))
        if dropped:
            raise TuningError(f"these options did not take: {'; '.join(dropped)}")
        self._step("the configuration failed", ["make", "syncconfig"], tree)
        return self._step("the release is unknown", ["make", "--silent", "kernelrelease"], tree)[-1]

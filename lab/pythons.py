"""Other releases of Python and ansible-core, from conda-forge and PyPI. Such a prefix also runs in a guest."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from .guest import LabError
from .images import CACHE


def environment(python: str, *requirements: str) -> Path:
    """Return the prefix. Delete it to get newer releases."""
    prefix = CACHE / f"python-{hashlib.sha256(repr((python, requirements)).encode()).hexdigest()[:12]}"
    if not (prefix / "installed").exists():
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if not conda:
            raise LabError("other Python releases come from conda-forge; install micromamba")
        shutil.rmtree(prefix, ignore_errors=True)
        options = ["--yes", "--quiet", f"--prefix={prefix}", "--override-channels", "--channel=conda-forge"]
        subprocess.run([conda, "create", *options, python, "pip"], check=True)
        if requirements:
            subprocess.run([prefix / "bin/python", "-m", "pip", "install", "--quiet", *requirements], check=True)
        (prefix / "installed").touch()
    return prefix

"""Modules from DKMS or kmod packages, for the kernel that a generation will start."""

import re
from typing import List, Sequence

from ...common import TuningError
from ...host import kernel, kernel_files
from ...host.tree import Host
from ...state import files, known_good
from ...state.changes import Changes
from ...state.generation import Generation, pinned_kernel
from ..boot.registry import find_loader
from ..diskless import is_diskless
from ..packages import additions

_SHOWN_LINES = 12
_LOADED_AT_BOOT = "modules-load.d"
_MASK = b"# Hides the package's file of this name. node-tuning loads the module, in the generations that list it.\n"


def target_release(host: Host, generation: Generation) -> str:
    site_kernel = None if is_diskless(host) else find_loader(host).site_kernel()
    followed = known_good.stand_in(files.KNOWN_GOOD.load(host), site_kernel) or site_kernel
    return pinned_kernel(generation["sections"]) or followed or kernel.running_release(host) or ""


def _built_for(host: Host, release: str, name: str) -> str:
    """Some DKMS recipes build for the running kernel, whichever is asked for. A kmod's link is meant for others."""
    fields = dict(re.findall(r"(?m)^(\w+): +(\S+)", host.run(["modinfo", "-k", release, name]).text))
    return release if "/weak-updates/" in fields.get("filename", "") else fields.get("vermagic", release)


def faults(host: Host, release: str, names: Sequence[str]) -> List[str]:
    missing = kernel_files.missing_modules(host, release, names)
    there = {name: _built_for(host, release, name) for name in names if name not in missing}
    unsigned = kernel_files.unsigned_modules(host, release, list(there)) if kernel_files.has_secure_boot(host) else []
    return [
        *(f"{name} is missing" for name in missing),
        *(f"{name} was built for {other}" for name, other in there.items() if other != release),
        *(f"{name} is not signed, and Secure Boot is on" for name in unsigned),
    ]


def require_usable(host: Host, generation: Generation, said: str = "") -> None:
    names = generation["sections"].get("kernel_modules", {}).get("at_boot")
    if not names:
        return
    release = target_release(host, generation)
    found = faults(host, release, names)
    if found:
        raise TuningError(f"kernel {release} will not be booted, since module {'; '.join(found)}. {said}".strip())


def _build(changes: Changes, release: str, names: Sequence[str]) -> str:
    """Returns what DKMS said. Its status is no guide: it also builds the site's other modules."""
    host, headers = changes.host, f"/lib/modules/{release}/build/Makefile"
    if not host.exists(headers):
        try:
            additions.install_headers(changes, release)
        except TuningError as error:
            if not host.exists(headers):
                raise TuningError(f"DKMS needs the headers of kernel {release}: {error}") from None
            # Debian's headers run DKMS as they are installed, and fail with it.
            return f"DKMS ran with the headers' installation: {error}"
    if not kernel_files.missing_modules(host, release, names):
        return ""
    changes.note("command", "", f"dkms autoinstall -k {release}\n")
    output = host.run(["dkms", "autoinstall", "-k", release], is_patient=True)
    return "DKMS said: " + " ".join((output.text + output.error).splitlines()[-_SHOWN_LINES:])


def _install(changes: Changes, packages: Sequence[str]) -> None:
    """A package may have every boot load its module, and then the fallback boot after a panic would panic too."""
    before = set(changes.host.names(f"/usr/lib/{_LOADED_AT_BOOT}"))
    try:
        additions.install(changes, packages)
    finally:
        for name in sorted(set(changes.host.names(f"/usr/lib/{_LOADED_AT_BOOT}")) - before):
            if not changes.host.exists(f"/etc/{_LOADED_AT_BOOT}/{name}"):
                changes.write_file(f"/etc/{_LOADED_AT_BOOT}/{name}", _MASK)


def provide(changes: Changes, generation: Generation) -> None:
    host, section = changes.host, generation["sections"]["kernel_modules"]
    release, names = target_release(host, generation), section["at_boot"]
    _install(changes, [package for module in section["modules"] for package in module["packages"]])
    missing, said = kernel_files.missing_modules(host, release, names), ""
    if changes.dry_run:
        if missing:
            changes.note(f"modules of kernel {release}", "", " ".join(missing) + "\n")
        return
    if not kernel_files.image(host, release) and not is_diskless(host):
        raise TuningError(f"kernel {release} is not installed; run the kernel role before this one")
    if missing and host.which("dkms"):
        said = _build(changes, release, names)
    if missing:
        changes.run(["depmod", release], is_patient=True)
    require_usable(host, generation, said)

"""Look at an image that is to be tuned. Nothing of the machine that holds it is read."""

import os

from ..common import PREFIX, STATE, Json, TuningError
from ..host.tree import Host
from ..state import files, store
from .installed import UNIT_DIRECTORY, UNITS, read_installed

_NEEDED = {
    "python3": ("/usr/bin/python3", "/usr/libexec/platform-python"),
    "systemd": ("/usr/lib/systemd/systemd", "/lib/systemd/systemd"),
    "numactl": ("/usr/bin/numactl",),
}
# Each unit's link, as 'systemctl enable' would make it.
_LINKS = {
    f"{UNIT_DIRECTORY}/{target}.wants/{unit}": f"{UNIT_DIRECTORY}/{unit}"
    for unit, target in zip(UNITS, ("sysinit.target", "multi-user.target"))
}


def read_image(root: str) -> Json:
    image = Host(os.path.realpath(root))
    if not os.path.isdir(image.root):
        raise TuningError(f"{root} is not a directory; name the image's top in {PREFIX}image_root")
    if image.is_booted:
        raise TuningError(
            f"this is a running machine; name an image on it in {PREFIX}image_root, or use tune-worker.yml"
        )
    found = {name: next(filter(image.exists, paths), None) for name, paths in _NEEDED.items()}
    missing = [name for name, path in found.items() if not path]
    if missing:
        raise TuningError(f"the image at {root} lacks {' and '.join(missing)}; install that in it first")
    directories = sorted({STATE, *map(os.path.dirname, _LINKS)})
    for path in (*directories, store.PROGRAM, files.IMAGE.path, *_LINKS.values()):
        target = os.path.realpath(image.path(path))
        if os.path.commonpath([image.root, target]) != image.root:
            raise TuningError(f"a symbolic link leads {path} out of the image, to {target}; make that link relative")
    return {
        "root": image.root.rstrip("/"),
        "installed": {**read_installed(image), "python": found["python3"]},
        "directories": directories,
        "links": _LINKS,
    }

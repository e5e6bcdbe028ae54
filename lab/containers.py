"""The lab's container images, built from Debian's packages."""

import hashlib
import subprocess

from .images import as_root

_CONTAINER = "python3,python3-apt,numactl,systemd,grub2-common"
CONTAINERS = {
    "container": _CONTAINER,
    "engines": "ca-certificates,systemd",
    "packages": f"{_CONTAINER},dnf,dnf-plugins-core,zypper,rpm,createrepo-c,gnupg,initramfs-tools-core",
}


def container_image(kind: str) -> str:
    """Return the Docker image's tag, building it if the engine lacks it."""
    tag = "hpc-node-tuning-lab:" + hashlib.sha256(CONTAINERS[kind].encode()).hexdigest()[:12]
    if subprocess.run(["docker", "image", "inspect", tag], capture_output=True, check=False).returncode:
        print("lab: building the container image, once", flush=True)
        build = as_root("mmdebstrap", "--variant=minbase", f"--include={CONTAINERS[kind]}", "trixie", "-")
        archive = subprocess.run(build, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["docker", "import", "-", tag], input=archive, check=True)
    return tag

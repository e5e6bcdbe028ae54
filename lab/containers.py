"""The lab's container images, built from Debian's packages."""

import hashlib
import subprocess

from .images import as_root

_CONTAINER = "python3,python3-apt,numactl,systemd,grub2-common"
_KERNEL_MAKING = "rpm,createrepo-c,gnupg,initramfs-tools-core"
# That suite's index expires in a week, and a mirror may be older. Its signature is still checked.
_NEXT_RELEASE = ('--aptopt=Acquire::Check-Valid-Until "false"', "forky")
# The arguments of mmdebstrap for each.
CONTAINERS = {
    "container": (f"--include={_CONTAINER}", "trixie"),
    "engines": ("--include=ca-certificates,systemd", "trixie"),
    "packages": (f"--include={_CONTAINER},{_KERNEL_MAKING},dnf,dnf-plugins-core,zypper", "trixie"),
    "dnf5": (f"--include={_CONTAINER},{_KERNEL_MAKING},cpio,dnf5", *_NEXT_RELEASE),
}


def container_image(kind: str) -> str:
    """Return the Docker image's tag, building it if the engine lacks it."""
    tag = "hpc-node-tuning-lab:" + hashlib.sha256(" ".join(CONTAINERS[kind]).encode()).hexdigest()[:12]
    if subprocess.run(["docker", "image", "inspect", tag], capture_output=True, check=False).returncode:
        print("lab: building the container image, once", flush=True)
        build = as_root("mmdebstrap", "--variant=minbase", *CONTAINERS[kind], "-")
        archive = subprocess.run(build, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["docker", "import", "-", tag], input=archive, check=True)
    return tag

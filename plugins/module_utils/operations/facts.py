"""One read of a node. It changes nothing, and every read goes through the host's root."""

from typing import Optional, Sequence

from ..common import TuningError
from ..drivers.boot.registry import find_loader
from ..drivers.device_settings import read_device_settings
from ..drivers.diskless import image_kib, is_diskless
from ..drivers.firmware.tables import read_acpi
from ..drivers.schedulers import drain, services
from ..drivers.tuned.reading import read_tuned
from ..host import data_path, devices, gpus, hardware, interrupts, kernel, topology
from ..host.health import read_health
from ..host.job_support import read_job_support
from ..host.power import read_power
from ..host.tree import Host
from ..planning.facts import Boot, Facts
from ..settings import plain
from ..settings.files import read_settings, read_site_sysctls
from ..settings.table import GENERAL
from ..state import bios_attempt, damage, files, history, lease, presets, store, trial
from ..state.generation import BASE, Generation, kernel_arguments
from ..values import cmdline
from . import lifecycle
from .installed import read_installed


def read_facts(
    host: Host, scheduler: Optional[files.SchedulerSettings] = None, settings: Sequence[str] = (), gres: bool = True
) -> Facts:
    """With the settings of a scheduler, that is asked about the node too. settings names further kernel files."""
    layout, cpu = topology.read_topology(host), hardware.read_cpu(host)
    booted_id, fingerprint = store.booted_id(host), hardware.read_fingerprint(host)
    booted = store.file_in_force(host, booted_id).peek(host)
    boot, bios_change = _read_boot(host, booted), bios_attempt.of_this_boot(host)
    ignored = lifecycle.why_ignored(host) if boot["default"] else None
    held = plain.site_settings(booted["sections"].get(GENERAL, {})) if booted else []
    site_paths = sorted({*settings, *(each.path for each in held)})
    readings = read_settings(host, site_paths)
    return {
        "is_capture": host.is_capture,
        "is_booted": host.is_booted,
        "topology": layout,
        "hugepages": topology.read_hugepages(host),
        "image_kib": image_kib(host),
        "cpu": cpu,
        "mitigations": hardware.read_mitigations(host),
        "devices": devices.read_devices(host),
        "peer_memory": gpus.read_peer_memory(host),
        "pcie_links": devices.read_pcie_links(host),
        "infiniband_ports": devices.read_infiniband_ports(host),
        "firmware_ids": hardware.read_firmware_ids(host),
        "dmi": fingerprint["dmi"],
        "fingerprint": fingerprint,
        "acpi": read_acpi(host),
        "kernel": kernel.read_kernel(host, boot["kernel_release"]),
        "boot": boot,
        "power": read_power(host),
        "movable_interrupts": interrupts.count_movable(host, data_path.INTERRUPTS),
        "services": services.read_services(host),
        "scheduler": drain.read_state(host, scheduler, True, gres) if scheduler and host.is_booted else None,
        "job_support": read_job_support(host, read_site_sysctls(host, site_paths)),
        "tuned": read_tuned(host, site_paths),
        "settings": readings,
        "health": read_health(host, layout, [path for path, reading in readings.items() if reading["now"] is None]),
        "device_settings": read_device_settings(host),
        "state": {
            "booted_id": booted_id,
            "running_id": store.running_id(host),
            "booted_generation": booted,
            "failed_trial": trial.failure(host, boot["armed"], ignored),
            "history": history.overview(host),
            "holder": lease.holder(host),
            "job_preset": presets.in_force(host),
            "has_rollout_records": any(
                host.exists(each.path) for each in (files.LEASE, files.DRAIN, files.RESERVATION)
            ),
            "awaits_new_topology": bios_change is not None and bios_change["boots_untuned"],
            "unreadable_files": damage.unreadable_files(host),
        },
        "installed": read_installed(host),
    }


def _read_boot(host: Host, booted: Optional[Generation]) -> Boot:
    """A loader that cannot be used is a fact, not a fault: many plans need none."""
    ours = kernel_arguments(booted["sections"]) if booted and booted["id"] != BASE else []
    running = cmdline.without(kernel.running_arguments(host), ours)
    boot: Boot = {
        "loader": None,
        "hooks": [],
        "is_diskless": is_diskless(host),
        "problem": None,
        "one_shot_problem": None,
        "site_args": [word for word in running if cmdline.key_of(word) not in ("BOOT_IMAGE", store.SELECTOR)],
        "kernel_release": None,
        "barred_kernel": None,
        "unproven_kernels": [],
        "default": None,
        "armed": None,
        "site_next_entry": None,
    }
    try:
        loader = find_loader(host)
        boot["loader"], boot["hooks"] = loader.name, list(loader.hooks)
        entry = loader.site_entry()
        boot["site_args"], boot["kernel_release"] = entry["site_args"], entry["kernel_release"]
        record = files.KNOWN_GOOD.load(host)
        boot["unproven_kernels"] = record["unproven"] if record else []
        if record and boot["kernel_release"] in record["unproven"]:
            boot["barred_kernel"], boot["kernel_release"] = boot["kernel_release"], record["release"]
        boot.update(
            {"one_shot_problem": loader.one_shot_problem(), "default": loader.default(), "armed": loader.armed()}
        )
        boot["site_next_entry"] = loader.site_next_entry()
        # The one problem that leaves the default known, since the loader can still be read and written.
        boot["problem"] = loader.next_boot_doubt()
    except TuningError as error:
        boot["problem"] = str(error)
    return boot

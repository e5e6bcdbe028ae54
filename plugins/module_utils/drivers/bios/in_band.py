"""BIOS attributes through /sys/class/firmware-attributes."""

from typing import Optional

from ...common import PREFIX, TuningError
from ...host.tree import Host
from ...state import bios_attempt
from ...state.changes import Changes
from ...values.pins import BiosValues
from . import portable, settings

CLASS = "/sys/class/firmware-attributes"


def _directory(host: Host) -> str:
    drivers = host.names(CLASS)
    if not drivers:
        raise TuningError(f"{PREFIX}bios has attributes, but the node has no {CLASS}; set {PREFIX}bmc_url")
    return f"{CLASS}/{drivers[0]}/attributes"


def value_of(host: Host, name: str) -> Optional[str]:
    return host.read(f"{_directory(host)}/{name}/current_value")


def awaits_reboot(host: Host) -> bool:
    """While this is set, a driver may show a value that the firmware has yet to take."""
    return host.read(f"{_directory(host)}/pending_reboot") == "1"


def read(host: Host, attributes: BiosValues) -> settings.Comparison:
    """Each value is a slow call into the firmware, so only those in question are read."""
    directory = _directory(host)
    names = [name for name in host.names(directory) if host.exists(f"{directory}/{name}/current_value")]
    bios = settings.Bios(dict.fromkeys(names, ""), {}, {}, [])
    meant = {each for name in attributes if name in portable.NAMES for each in portable.attributes_for(name, names)}
    for name in meant | set(attributes) & set(names):
        value, path = value_of(host, name), f"{directory}/{name}"
        if value is None:
            raise TuningError(f"only root can read {path}/current_value; run with become")
        bios.current[name] = int(value) if host.read(f"{path}/type") == "integer" else value
        choices = {choice: choice for choice in (host.read(f"{path}/possible_values") or "").split(";") if choice}
        bios.registry[name] = settings.Definition(
            choices, (host.read_int(f"{path}/min_value"), host.read_int(f"{path}/max_value"))
        )
    state = settings.compare(attributes, bios)
    if awaits_reboot(host):
        attempt = bios_attempt.of_this_boot(host)
        written = attempt["attributes"] if attempt else {}
        ours = {name: value for name, value in written.items() if state["wanted"].get(name) == value}
        state["changes"].update(ours)
        state["pending"] = ours
        state["foreign"] = [] if ours else ["the driver does not say which"]
    return state


def write(changes: Changes, values: BiosValues) -> None:
    """Lenovo's firmware takes only 48 saves between boots, unless they are made as one."""
    host, directory = changes.host, _directory(changes.host)
    saving = f"{directory}/save_settings"
    writes = [(f"{directory}/{name}/current_value", str(value)) for name, value in values.items()]
    if writes and host.read(saving) == "single":
        writes = [(saving, "bulk"), *writes, (saving, "save"), (saving, "single")]
    for path, value in writes:
        try:
            changes.write_knob(path, host.read(path) or "", value)
        except OSError as error:
            raise TuningError(
                f"the firmware refused {value} for {path}: {error.strerror}; "
                f"if it has a setup password, use {PREFIX}bmc_url"
            ) from None

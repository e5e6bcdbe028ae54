"""What each option of TuneD's plugins does, in terms of this collection's variables."""

import re
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ...common import PREFIX, BadValue
from ...host.devices import NET, network_cards
from ...host.topology import CPU, online_cpus
from ...host.tree import Host
from ...settings import meaning, paths
from ...settings.table import DEVICE_SETTINGS, SETTINGS, Integer, Options, Setting
from ...values import cpulist
from . import devices, node
from .functions import cpus_in
from .loading import Section


class NoEffect(BadValue):
    """TuneD itself does nothing with the option on this node. Any other BadValue says why it cannot be carried."""


class Target(NamedTuple):
    variable: str
    wanted: str
    keys: Tuple[str, ...] = ()
    path: str = ""


class Asked(NamedTuple):
    host: Host
    section: Section
    # The sections of the same plugin that come before it.
    earlier: Sequence[Section]
    option: str
    value: str

    @property
    def setting(self) -> str:
        return f"{self.section.plugin}/{self.option}"

    @property
    def patterns(self) -> List[devices.Pattern]:
        patterns = devices.patterns_of(self.section, self.earlier)
        if not patterns:
            raise NoEffect(f"earlier sections, such as [{self.earlier[0].name}], take all of its devices")
        return patterns

    @property
    def alternatives(self) -> List[str]:
        return [each.strip() for each in self.value.split("|")]


def entry_for(setting: str) -> Optional[Setting]:
    return next((entry for entry in (*SETTINGS, *DEVICE_SETTINGS) if re.fullmatch(entry.tuned, setting)), None)


def _file(path: str, value: str) -> Target:
    variable = "sysctl" if path.startswith(paths.SYSCTLS) else "sysfs"
    return Target(variable, value, (paths.dotted(path),), path)


def _sysctl(asked: Asked) -> List[Target]:
    if re.search(r"[*?[]", asked.option):
        raise NoEffect("TuneD takes no wildcard in a sysctl's name")
    return [_file(paths.sysctl(asked.option), meaning.tidy(asked.value))]


def _sysfs(asked: Asked) -> List[Target]:
    if not asked.option.startswith("/sys/"):
        raise NoEffect("TuneD writes only to paths under /sys")
    return [_file(re.sub("/+", "/", asked.option), asked.value)]


def _own_devices(asked: Asked, names: Sequence[str]) -> List[str]:
    own = devices.among(names, asked.patterns)
    if not own:
        raise NoEffect(f"the node has no device for [{asked.section.name}]")
    return own


def _table_entry(asked: Asked) -> List[Target]:
    """For some of the CPUs alone, the entry's files are named one by one."""
    entry = entry_for(asked.setting)
    if entry is None:
        raise BadValue("the collection has no such setting")
    if entry in DEVICE_SETTINGS:
        return _by_device(asked, entry)
    of_each_cpu = next((place for place in entry.places if place.startswith(f"{CPU}/cpu*/")), None)
    if of_each_cpu and asked.patterns != devices.EVERY:
        cpus = [f"cpu{cpu}" for cpu in sorted(online_cpus(asked.host))]
        own = _own_devices(asked, cpus)
        # The file would not read back as a word.
        words = entry.kind.words if isinstance(entry.kind, Integer) else {}
        value = str(words.get(asked.value.replace("-", "_"), asked.value))
        if own != cpus:
            return [_file(of_each_cpu.replace("cpu*", cpu), value) for cpu in own]
    return [Target(entry.name, asked.value, path=entry.path)]


def _by_device(asked: Asked, entry: Setting) -> List[Target]:
    if not isinstance(entry.kind, Options):
        return [Target(entry.name, asked.value, (str(pattern),)) for pattern in asked.patterns]
    words = re.findall(r"[^\s:;,]+", asked.value)
    if len(words) % 2:
        raise BadValue("it is not pairs of a name and a value")
    pairs = zip(words[::2], words[1::2])
    return [Target(entry.name, value, (str(pattern), name)) for name, value in pairs for pattern in asked.patterns]


def _first_offered(asked: Asked) -> List[Target]:
    offered = node.offers(asked.host).get(asked.setting)
    usable = [each for each in asked.alternatives if not offered or each in offered or each.isdigit()]
    if not usable:
        raise NoEffect(f"the node offers only {', '.join(offered or [])}")
    return _table_entry(asked._replace(value=usable[0]))


def _require_first(asked: Asked) -> None:
    if asked.earlier:
        raise NoEffect(f"TuneD takes it only from the first section for CPUs, [{asked.earlier[0].name}]")


def _latency(asked: Asked) -> str:
    latencies = node.idle_latencies(asked.host)
    for each in asked.alternatives:
        state = re.fullmatch(r"cstate\.(id|name)(_no_zero)?(:.*)", each)
        latency = latencies.get(state.group(1) + state.group(3)) if state else None
        if state and latency is not None and (latency or not state.group(2)):
            return str(latency)
        if each.lower() == "none":
            raise NoEffect("it asks for no limit")
        if not state:
            return each
    raise NoEffect("the node has no such idle state")


def _force_latency(asked: Asked) -> List[Target]:
    _require_first(asked)
    return [Target("idle_latency_us", _latency(asked))]


def _pstate(asked: Asked) -> List[Target]:
    _require_first(asked)
    if asked.option != "no_turbo":
        return _table_entry(asked)
    switch = {"y": "1", "t": "1", "n": "0", "f": "0"}.get(asked.value[:1].lower(), asked.value)
    return [_file(f"{CPU}/intel_pstate/no_turbo", switch)]


def _dirty_limit(asked: Asked) -> List[Target]:
    if asked.value.endswith("%"):
        asked = asked._replace(option=asked.option.replace("bytes", "ratio"), value=asked.value[:-1].strip())
    return [_file(paths.sysctl(f"vm.{asked.option}"), asked.value)]


def _uncore(asked: Asked) -> List[Target]:
    """TuneD keeps a frequency within the limits of each domain, and a share is one of that range."""
    limits, match = node.uncore_limits(asked.host), re.fullmatch("([0-9]{1,12})(%?)", asked.value)
    if not match or (not limits and not match.group(2) and asked.patterns == devices.EVERY):
        return _table_entry(asked)
    number, wanted = int(match.group(1)), {}
    for name in _own_devices(asked, list(limits)):
        least, most = limits[name]
        wanted[name] = str(min(max(least + number * (most - least) // 100 if match.group(2) else number, least), most))
    if len(wanted) == len(limits) and len(set(wanted.values())) == 1:
        return _table_entry(asked._replace(value=max(wanted.values())))
    return [_file(f"{node.UNCORE}/{name}/{asked.option}", value) for name, value in wanted.items()]


def _read_ahead(asked: Asked) -> List[Target]:
    sectors = re.fullmatch(r"([<>]?)([0-9]{1,12})\s+s\w*", asked.value)
    value = (
        f"{sectors.group(1)}{int(sectors.group(2)) // 2}" if sectors else re.sub(r"(?<=\d)\s+k\w*$", "", asked.value)
    )
    return _table_entry(asked._replace(value=value))


def _elevator(asked: Asked) -> List[Target]:
    """The kernel takes the older name too, and then reads back as the newer."""
    return _table_entry(asked._replace(value="mq-deadline" if asked.value == "deadline" else asked.value))


def _card_file(asked: Asked) -> List[Target]:
    """A wildcard would take in lo and the bridges, which TuneD leaves alone."""
    name = {"txqueuelen": "tx_queue_len"}.get(asked.option, asked.option)
    cards = _own_devices(asked, network_cards(asked.host))
    return [_file(f"{NET}/{card}/{name}", asked.value) for card in cards]


def _link_power(asked: Asked) -> List[Target]:
    hosts = ["*"] if asked.patterns == devices.EVERY else _own_devices(asked, node.scsi_hosts(asked.host))
    return [_file(f"/sys/class/scsi_host/{name}/link_power_management_policy", asked.value) for name in hosts]


def _module(asked: Asked) -> List[Target]:
    """+r loads the module. An option without a value is a switch."""
    name, loadable = asked.option.replace("-", "_"), node.loadable_modules(asked.host)
    if loadable is not None and name not in loadable:
        raise NoEffect("the node's kernel has no loadable module of that name")
    options = [word.partition("=") for word in re.sub(r"^\+r\s*,?", "", asked.value).split()]
    return [
        *([Target("kernel_modules", name)] if asked.value.startswith("+r") else []),
        *(Target("module_options", value if equals else "1", (name, key)) for key, equals, value in options),
    ]


def _housekeeping(asked: Asked) -> List[Target]:
    """Its keys are the kernel arguments that do the same."""
    named, online = cpus_in(asked.value), online_cpus(asked.host)
    if not named or named - node.present_cpus(asked.host):
        raise NoEffect(f"the node's CPUs are {cpulist.render(online)}")
    system = cpulist.render(named & online if asked.option == "cpu_affinity" else online - named)
    if not system:
        raise BadValue("it leaves no CPU for the system")
    arguments = {
        "isolated_cores": (f"irqaffinity={system}", f"systemd.cpu_affinity={system}"),
        "cpu_affinity": (f"systemd.cpu_affinity={system}",),
        # irqbalance keeps off these by itself.
        "banned_cpus": (f"nohz_full={cpulist.render(named)}",),
    }
    return [Target("housekeeping_cpus", system, arguments[asked.option])]


Translator = Callable[[Asked], List[Target]]


def _at(path: str) -> Translator:
    return lambda asked: [_file(path, asked.value)]


def _never(reason: str, kind: Callable[[str], BadValue] = BadValue) -> Translator:
    def refuse(_asked: Asked) -> List[Target]:
        raise kind(reason)

    return refuse


# By a pattern for "plugin/option". The first wins, and the table of settings has the rest.
_TRANSLATORS: Dict[str, Translator] = {
    r"script/.*|\w+/script_(pre|post)": _never("it is a script; do what it does in a task of your own"),
    "sysctl/.*": _sysctl,
    "sysfs/.*": _sysfs,
    "modules/.*": _module,
    "cpu/(governor|energy_perf_bias|energy_performance_preference)|acpi/platform_profile": _first_offered,
    "cpu/force_latency": _force_latency,
    "cpu/pm_qos_resume_latency_us": lambda asked: _table_entry(asked._replace(value=_latency(asked))),
    "cpu/(m(in|ax)_perf_pct|no_turbo)": _pstate,
    "cpu/sampling_down_factor": _at(f"{CPU}/cpufreq/*/sampling_down_factor"),
    "vm/dirty_(background_)?(bytes|ratio)": _dirty_limit,
    "uncore/m(in|ax)_freq_khz": _uncore,
    "disk/readahead": _read_ahead,
    "disk/elevator": _elevator,
    "net/(mtu|txqueuelen)": _card_file,
    "net/nf_conntrack_hashsize": _at("/sys/module/nf_conntrack/parameters/hashsize"),
    "selinux/avc_cache_threshold": _at("/sys/fs/selinux/avc/cache_threshold"),
    "scsi_host/alpm": _link_power,
    "scheduler/isolated_cores|systemd/cpu_affinity|irqbalance/banned_cpus": _housekeeping,
    "bootloader/cmdline.*": lambda asked: [Target("kernel_args", asked.value)],
    "bootloader/initrd_.*": _never("it adds files to the initial RAM disk, as a profile's script prepares them"),
    "(audio|video|usb|eeepc_she)/.*|disk/(apm|spindown)|net/wake_on_lan": _never("it is for desktop hardware"),
    "rtentsk/.*": _never("it takes a daemon, which holds a socket open so that packet time stamps stay switched on"),
    "scheduler/(cgroup_)?ps_(black|white)list": _never(
        f"processes are not chosen by their command line here; list their services in {PREFIX}exempt_services"
    ),
    r"scheduler/group\..*": _never("it takes a daemon, which sets the priority of each new thread"),
    "(service|mounts)/.*": _never("Ansible's own modules manage services and mounts"),
    "scheduler/(runtime|perf_.*)|bootloader/(grub2_cfg_file|skip_grub_config)|(disk|net)/dynamic"
    "|cpu/(load_threshold|latency_(low|high))": _never("it only steers TuneD's own daemon", NoEffect),
}


def targets_of(asked: Asked) -> List[Target]:
    found = (translator for pattern, translator in _TRANSLATORS.items() if re.fullmatch(pattern, asked.setting))
    return next(found, _table_entry)(asked)

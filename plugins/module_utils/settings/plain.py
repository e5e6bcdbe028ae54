"""Apply and check the plain settings that an area's part of a generation holds."""

from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..common import TuningError
from ..host.tree import Host
from ..state.changes import Changes
from . import checks, files, meaning, paths
from .claims import HEADER, Claims, KnobRefused
from .table import DEVICE_SETTINGS, DEVICES, GENERAL, SETTINGS, WITH_VARIABLES, Choice, Fixed, Setting, Word

# The variables, and the keys of the general area, that map any file to its value.
MAPPINGS = ("sysctl", "sysfs")
# The key under which an area lists the files that it leaves to those.
LEFT_TO_SITE = "left_to_site"
EVERY_DEVICE = "*"
# These areas' settings have no check on a kernel that lacks them, such as one without NUMA or lockup detectors.
_OPTIONAL = ("memory", "cpu_isolation")
LACKING = "Check the name, load the driver that provides it, or leave it out for this hardware."
_LOCKED = f"Secure Boot locks {paths.DEBUG}, and not every kernel has this file. Leave it out for this node."


class Wanted(NamedTuple):
    path: str
    value: str
    # The variable that asks for it, without the prefix.
    variable: str
    entry: Optional[Setting] = None
    # For a setting that goes by device: the patterns for their names, and a network card's option.
    devices: str = ""
    option: str = ""

    @property
    def name(self) -> str:
        if self.option:
            return f"{self.variable}.{self.option}"
        return self.entry.name if self.entry and not self.path.startswith(paths.SYSCTLS) else paths.dotted(self.path)

    @property
    def label(self) -> str:
        if self.entry and self.devices:
            which = f"each {self.entry.device}" if self.devices == EVERY_DEVICE else self.devices
            return " ".join(filter(None, (self.entry.label, self.option, "of", which)))
        return self.entry.label if self.entry else ""

    @property
    def value_in_words(self) -> str:
        if self.entry and isinstance(self.entry.kind, (Choice, Word)):
            return f'"{self.value}"'
        return f"{meaning.in_words(self.value)} {self.entry.unit if self.entry else ''}".strip()


def _stored(setting: Setting, section: Mapping[str, object]) -> object:
    if isinstance(setting.kind, Fixed):
        is_off = setting.kind.only_with and not section.get(setting.kind.only_with)
        return None if is_off or is_left_to_site(setting.path, section) else setting.kind.value.format(**section)
    value: object = section
    for key in setting.keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_left_to_site(path: str, section: Mapping[str, object]) -> bool:
    left = section.get(LEFT_TO_SITE)
    return isinstance(left, list) and path in left


def site_settings(holder: Mapping[str, object]) -> List[Wanted]:
    """Of a policy's values, or of the general area. The more exact path comes later, and so wins."""
    wanted = [
        Wanted(paths.sysctl(name) if variable == "sysctl" else name, value, variable)
        for variable, mapping in ((variable, holder.get(variable)) for variable in MAPPINGS)
        if isinstance(mapping, dict)
        for name, value in sorted(mapping.items())
    ]
    return sorted(wanted, key=lambda each: (not paths.has_wildcard(each.path), len(each.path.replace("*", ""))))


def site_value(holder: Mapping[str, object], path: str) -> Optional[str]:
    """What the mappings want of one file, by whatever name."""
    return next((each.value for each in site_settings(holder)[::-1] if paths.overlap(each.path, path)), None)


def _by_device(entry: Setting, given: object) -> Iterator[Wanted]:
    for devices, value in sorted(given.items()) if isinstance(given, dict) else []:
        path = entry.path.replace("*", devices)
        for option, wanted in sorted(value.items()) if isinstance(value, dict) else [("", value)]:
            yield Wanted(f"{path}: {option}" if option else path, wanted, entry.name, entry, devices, option)


def wanted_by(area: str, section: Mapping[str, object]) -> List[Wanted]:
    if area == DEVICES:
        return [each for entry in DEVICE_SETTINGS for each in _by_device(entry, section.get(entry.name))]
    stored = ((setting, _stored(setting, section)) for setting in SETTINGS if setting.area == area)
    wanted = [
        Wanted(setting.path, str(value), area if isinstance(setting.kind, Fixed) else setting.name, setting)
        for setting, value in stored
        if value is not None
    ]
    added = section.get("added_sysctls")
    if isinstance(added, dict):
        # Such an area has the name of the variable that asks for them.
        wanted += [Wanted(paths.sysctl(name), value, area) for name, value in sorted(added.items())]
    if area == "memory":
        # The order of the lines that tuned nodes have in its file under /run.
        wanted.sort(key=lambda each: each.name)
    return wanted + (site_settings(section) if area == GENERAL else [])


def _located(host: Host, wanted: Sequence[Wanted]) -> List[Tuple[Wanted, files.Files]]:
    """Each with the files that no later one takes from it. One that is left with none of them drops out."""
    found = [files.find(host, each.path, looks_elsewhere=bool(each.entry)) for each in wanted]
    last = {path: place for place, own in enumerate(found) for path in own.values}
    located = []
    for place, (each, own) in enumerate(zip(wanted, found)):
        values = {path: now for path, now in own.values.items() if last[path] == place}
        if values or not own.values:
            located.append((each, own._replace(values=values)))
    return located


def _as_in_file(wanted: Wanted, path: str) -> str:
    return meaning.turned(path, wanted.value) if wanted.entry else wanted.value


def _targets(wanted: Sequence[Wanted], claims: Claims) -> Dict[str, str]:
    return {
        path: meaning.target(_as_in_file(each, path), claims.original(path), path)
        for each, found in _located(claims.host, wanted)
        for path, now in found.values.items()
        if meaning.is_number(now) or not meaning.is_bound(each.value)
    }


def sysctl_file(area: str, wanted: Sequence[Wanted], host: Host) -> Dict[str, str]:
    """TuneD and 'sysctl --system' apply sysctl.d again, so ours has to be there, and last."""
    places = ((each, each.entry.places if each.entry else (each.path,)) for each in wanted)
    sysctls = [each for each, own in places if any(path.startswith(paths.SYSCTLS) for path in own)]
    targets = _targets(sysctls, Claims(Changes(host, dry_run=True), area))
    lines = "".join(
        f"{paths.dotted(path)} = {value}\n" for path, value in targets.items() if path.startswith(paths.SYSCTLS)
    )
    # For a sysctl that comes with a module. The dash makes its absence no error. A bound needs a value to judge.
    lines += "".join(
        f"-{each.name} = {each.value}\n"
        for each in sysctls
        if not (each.entry or meaning.is_bound(each.value)) and files.find(host, each.path) == files.Files({}, [])
    )
    if area == "cpu_isolation":
        return {"/run/sysctl.d/zz-node-tuning.conf": HEADER + lines}
    return {f"/run/sysctl.d/zz-node-tuning-{area}.conf": HEADER + lines} if lines else {}


def apply(wanted: Sequence[Wanted], claims: Claims) -> None:
    affected = {WITH_VARIABLES[name].path for each in wanted if each.entry for name in each.entry.affects}
    bystanders = [path for pattern in sorted(affected) for path in files.find(claims.host, pattern).values]
    targets = _targets(wanted, claims)
    claims.keep_bystanders([path for path in bystanders if path not in targets])
    apply_values(targets, claims, bystanders)


def apply_values(targets: Dict[str, str], claims: Claims, bystanders: Sequence[str] = ()) -> None:
    """A value that the kernel refuses does not stop the others."""
    differing = _differing(targets, claims)
    partners = [paths.PARTNERS[path] for path in targets if path in paths.PARTNERS]
    # Also of those that are right already, since one write may change several files.
    claims.remember([*targets, *partners, *bystanders] if differing else [])
    for path in partners:
        claims.keep(path)
    # This writes nothing. It takes over what another area has set to the same value.
    claims.set_knobs({path: value for path, value in targets.items() if path not in differing}, current=targets)
    refused = _write(differing, claims)
    if len(targets) > 1 and differing and not claims.changes.dry_run:
        # One may make room for another, as a highest frequency does for a lowest, or reset it.
        refused = _write(_differing(targets, claims), claims)
    if refused:
        raise TuningError(checks.listing(refused))


def _differing(targets: Dict[str, str], claims: Claims) -> Dict[str, str]:
    return {path: value for path, value in targets.items() if not meaning.same(value, claims.read(path) or "", path)}


def _write(targets: Dict[str, str], claims: Claims) -> List[KnobRefused]:
    refused = []
    for path, value in targets.items():
        try:
            claims.set_knob(path, value)
        except KnobRefused as error:
            refused.append(error)
    return refused


def verify(wanted: Sequence[Wanted], host: Host) -> Iterator[checks.Check]:
    for each, found in _located(host, wanted):
        entry, words = each.entry, meaning.in_words(each.value)
        subject = f"The {each.label}" if each.label else f"The value of {paths.dotted(each.path)}"
        rule = checks.Rule(
            entry.check_id if entry else f"{each.variable}.{each.name}",
            f"{subject} is {each.value_in_words}{files.after_the_job(found.covering)}",
            f"{subject} is not as planned",
            blocks=bool(entry and entry.blocks),
        )
        if found.problems:
            yield rule.result(checks.FAIL, words, checks.listing(found.problems), "Take it out of the policy.")
        elif found.needs_root:
            yield rule.unknown(f"{subject} could not be read", words, "a file that only root can read")
        elif found.values and found.lacks_a_cpu:
            yield rule.result(checks.FAIL, words, f"{files.distinct(found.values)}, missing", LACKING)
        elif found.values:
            holds = all(meaning.holds(each.value, now, path) for path, now in found.values.items())
            yield rule.judged(holds, words, files.distinct(found.values))
        elif not entry or entry.area not in _OPTIONAL:
            status = checks.FAIL if entry and entry.fails_if_missing else checks.UNSUPPORTED
            hint = _LOCKED if each.path.startswith(paths.DEBUG) else LACKING
            wrong = f"The node has no {each.label or paths.dotted(each.path)}"
            yield rule._replace(wrong=wrong).result(status, words, "missing", hint)

"""Plan the plain settings, and settle who owns each: a variable, a profile, the site's own files or TuneD."""

import copy
from typing import Dict, List, Mapping, Optional, Sequence, Tuple

from ..common import PREFIX, Json, Refusal
from ..policy.scalars import KEEP
from ..settings import by_device, meaning, paths
from ..settings.files import Reading, distinct
from ..settings.plain import MAPPINGS, Wanted, is_left_to_site, site_settings, site_value, wanted_by
from ..settings.table import DEVICES, GENERAL, RANGES, SETTINGS, WITH_VARIABLES, WORKED_OUT, Fixed, Setting
from ..values import cmdline
from .context import Context
from .plan import PlannedSetting

_ON_THE_COMMAND_LINE = {"enable": "1", "disable": "0"}
_UNCORE_STEP_KHZ = 100_000


def _reading(context: Context, path: str) -> Reading:
    return context.facts["settings"].get(path) or Reading(now=None, problem=None, shares_with=[], choices={})


def _is_lacking(context: Context, path: str) -> bool:
    was_read = path in context.facts["settings"] and not context.facts["is_capture"]
    return was_read and _reading(context, path)["now"] is None


def _naming(context: Context, site: Sequence[Wanted], path: str) -> List[Wanted]:
    """Those of the site's settings that name some of the same files."""
    return [
        each for each in site if paths.overlap(each.path, path) or path in _reading(context, each.path)["shares_with"]
    ]


def yield_to_mappings(context: Context, kept: Mapping[str, object]) -> None:
    """A profile gives way to node_tuning_sysctl and node_tuning_sysfs, also to those that the node has and keeps."""
    site, values = site_settings(context.values) + site_settings(kept), context.values
    owned = [
        (place, each.area if isinstance(each.kind, Fixed) else each.name) for each in SETTINGS for place in each.places
    ]
    for path, variable in owned + [(path, name) for name, own in WORKED_OUT.items() for path in own]:
        is_isolation = variable == "cpu_isolation"
        for theirs in _naming(context, site, path):
            is_off = values[variable] is False or not context.cpus.housekeeping
            if is_off if is_isolation else values[variable] in (KEEP, [], {}):
                continue
            if not context.policy.is_explicit(variable):
                what = "CPU isolation" if is_isolation else f"the profile's {PREFIX}{variable}"
                context.warnings.append(f"{PREFIX}{theirs.variable} sets {theirs.name}, so {what} leaves that to it.")
                if is_isolation:
                    context.left_to_site.append(path)
                else:
                    values[variable] = [] if variable == "hugepages" else KEEP
                    context.policy.sources[variable] = theirs.variable
            elif variable not in WITH_VARIABLES or not _agree(context, theirs, variable, path):
                reason = f"{PREFIX}{theirs.variable} also sets {theirs.name}, to {theirs.value}; unset one of the two"
                raise context.policy.refusal(variable, reason)


def _agree(context: Context, theirs: Wanted, variable: str, path: str) -> bool:
    """A bound that the variable's value meets becomes that value, or the two would write the file in turns."""
    value = meaning.turned(path, str(context.values[variable]))
    mapping, name = context.values[theirs.variable], paths.dotted(path)
    # A bound that has a wildcard, or that only the node keeps, is not this plan's to narrow.
    if meaning.is_bound(theirs.value) and mapping.get(name) == theirs.value and meaning.holds(theirs.value, value):
        context.values[theirs.variable] = {**mapping, name: value}
        return True
    return meaning.same(theirs.value, value)


def plan_area(context: Context, area: str) -> Dict[str, object]:
    """The area's plain settings, in the form in which a generation holds them."""
    section: Json = {}
    for setting in WITH_VARIABLES.values():
        if setting.area == area and context.values[setting.name] != KEEP and _is_ours(context, setting):
            *outer, key = setting.keys
            (section.setdefault(outer[0], {}) if outer else section)[key] = context.values[setting.name]
    if area == GENERAL:
        for each in site_settings(context.values):
            _examine(context, each)
            _find_other_owners(context, each)
        _require_offered(context)
        section.update((name, context.values[name]) for name in MAPPINGS if context.values[name])
    return section


def _is_ours(context: Context, setting: Setting) -> bool:
    name, value, is_explicit = setting.name, str(context.values[setting.name]), context.policy.is_explicit(setting.name)
    if setting.kernel_option and context.kernel_lacks(setting.kernel_option):
        if is_explicit:
            context.require_kernel_option(setting.kernel_option, name, f"set {PREFIX}{name}={KEEP}")
        warning = f"The kernel has no CONFIG_{setting.kernel_option}, so the profile's settings for it are left out."
        context.warnings += [] if warning in context.warnings else [warning]
        return False
    if name == "governor":
        return _has_governor(context, value, is_explicit)
    _require_consistent(context, setting)
    if _is_lacking(context, setting.path):
        if is_explicit:
            lacking = setting.label or paths.dotted(setting.path)
            context.warnings.append(f"The node has no {lacking}, so {PREFIX}{name} has no effect.")
        elif setting.area == GENERAL:
            return False
    if is_explicit and setting.argument and not setting.path.startswith(paths.SYSCTLS):
        context.own_arguments([setting.argument], [f"{setting.argument}={value}"], name)
        return True
    theirs = next(filter(None, (_set_by_site(context, place, setting.argument) for place in setting.places)), None)
    if theirs and not meaning.same(value, theirs[0]):
        outcome = f"{PREFIX}{name} overrides it" if is_explicit else "the profile's value yields"
        context.warnings.append(f"The site {theirs[1]}; {outcome}.")
        return is_explicit
    return True


def _require_consistent(context: Context, setting: Setting) -> None:
    """What the kernel would refuse or undo, only after the node was drained."""
    name, values, reading = setting.name, context.values, _reading(context, setting.path)
    offered = reading["choices"].get(setting.path) if setting.offered_in else None
    if offered and values[name] not in offered:
        raise context.policy.refusal(name, f"the node offers {', '.join(offered)}")
    if setting.path == paths.NMI_WATCHDOG and reading["problem"] and reading["now"] != str(values[name]):
        raise context.policy.refusal(name, f"{reading['problem']}, since this node has no such watchdog")
    if name.startswith("uncore_") and values[name] % _UNCORE_STEP_KHZ:
        raise context.policy.refusal(name, f"the CPU takes only multiples of {_UNCORE_STEP_KHZ}")
    highest = dict(RANGES).get(name)
    if highest and values[highest] != KEEP and values[name] > values[highest]:
        raise context.policy.refusal(name, f"this is above {PREFIX}{highest}, which is {values[highest]}")
    partner = paths.PARTNERS.get(setting.path)
    if partner and (values.get(partner.rpartition("/")[2], KEEP) != KEEP or site_value(values, partner)):
        reason = f"the policy also sets {paths.dotted(partner)}, and the kernel keeps only one of the two; unset one"
        raise context.policy.refusal(name, reason)
    governor = _reading(context, WITH_VARIABLES["governor"].path)["now"]
    is_forced = (governor if values["governor"] == KEEP else values["governor"]) == "performance"
    if name == "energy_perf_preference" and reading["now"] and is_forced and values[name] != "performance":
        reason = f"under the governor performance the kernel takes only performance; set {PREFIX}governor=powersave"
        raise context.policy.refusal(name, reason)


def examine_preset(context: Context, name: str, given: Json) -> None:
    """By the rules for the policy's own values, as they would stand during the job."""
    # A preset may take the place of the policy's half of a pair, such as dirty_ratio for dirty_bytes.
    displaced = {path.rpartition("/")[2]: KEEP for path in paths.PARTNERS}
    during = copy.copy(context)
    during.values = {**context.values, **displaced, "sysctl": {}, **given}
    lowest = [low for low, high in RANGES if high in given and during.values[low] != KEEP]
    offered = context.facts["power"]["governors"]
    for setting in (each for each in WITH_VARIABLES.values() if each.name in (*given, *lowest)):
        try:
            _require_consistent(during, setting)
            if setting.name == "governor" and offered:
                _has_governor(during, given["governor"], is_explicit=True)
        except Refusal as error:
            reason = error.reason.replace(PREFIX, "").replace("the policy also", "it also")
            subject = f"the preset {name} would have {setting.name}: {during.values[setting.name]}"
            raise context.policy.refusal("presets", f"{subject}, but {reason}") from None
    lacking = [each for each in given if each in WITH_VARIABLES and _is_lacking(context, WITH_VARIABLES[each].path)]
    lacking += ["idle_latency_us"] if "idle_latency_us" in given and not context.facts["power"]["has_idle"] else []
    if lacking:
        context.warnings.append(f"The node lacks {' and '.join(sorted(lacking))}, so the preset {name} goes without.")


def _has_governor(context: Context, governor: str, is_explicit: bool) -> bool:
    offered = context.facts["power"]["governors"]
    if is_explicit and offered and governor not in offered:
        raise context.policy.refusal("governor", f"the node's governors are {', '.join(offered)}")
    if is_explicit and not offered:
        context.warnings.append(f"The node has no driver for {PREFIX}governor, so it is left out.")
    return governor in offered


def _set_by_site(context: Context, path: str, argument: str = "") -> Optional[Tuple[str, str]]:
    """The value that the site's own configuration gives, and words for that."""
    name = paths.dotted(path)
    in_file = context.facts["job_support"]["site_sysctls"].get(name)
    if in_file:
        return in_file["value"], f"has {name}={in_file['value']} in {in_file['place']}"
    for key in filter(None, (f"sysctl.{name}", argument)):
        given = cmdline.value_of(context.given_arguments, key)
        if given:
            return _ON_THE_COMMAND_LINE.get(given, given), f"boots with {key}={given} on the kernel's command line"
    return None


def _examine(context: Context, ours: Wanted) -> None:
    reading, variable = _reading(context, ours.path), PREFIX + ours.variable
    if reading["problem"]:
        raise context.policy.refusal(ours.variable, reading["problem"])
    if _is_lacking(context, ours.path):
        context.warnings.append(f"The node has no {ours.name} now, so {variable} cannot set it until it has.")
    now = reading["now"]
    if meaning.is_bound(ours.value) and now is not None and not meaning.is_number(now.partition(", ")[0]):
        reason = f"{ours.name} holds {now!r}, and a floor or a ceiling needs one number; write the whole value"
        raise context.policy.refusal(ours.variable, reason)
    for other in site_settings(context.values) if reading["shares_with"] else []:
        are_exact = not paths.has_wildcard(ours.path + other.path)
        if are_exact and other.path in reading["shares_with"] and other.value != ours.value:
            raise context.policy.refusal(ours.variable, f"{ours.name} and {other.name} are one file; keep one of them")


def _find_other_owners(context: Context, ours: Wanted) -> None:
    variable = PREFIX + ours.variable
    arguments = {setting.path: setting.argument for setting in SETTINGS}
    for path in sorted({ours.path, *arguments, *map(paths.sysctl, context.facts["job_support"]["site_sysctls"])}):
        theirs = _set_by_site(context, path, arguments.get(path, ""))
        wins = paths.overlap(ours.path, path) and site_value(context.values, path) == ours.value
        if theirs and wins and not meaning.holds(ours.value, theirs[0]):
            context.warnings.append(f"The site {theirs[1]}; {variable} overrides it.")
    tuned = None if "tuned" in context.sections else context.facts["tuned"]
    if not tuned:
        return
    for path, option in tuned["files"].items():
        if _naming(context, [ours], path) and not _agrees_with_tuned(ours.value, option["value"]):
            context.blockers.append(
                f"TuneD's profile {tuned['profile']} sets {option['setting']}={option['value']}, "
                f"against this plan's {variable}. Set {PREFIX}tuned=replace, or change one of the two."
            )


def _require_offered(context: Context) -> None:
    """A file that lists its choices takes no other word, unless a module of that name adds it, as bfq does."""
    modules = [module["name"] for module in context.values["kernel_modules"]]
    winners = {
        path: (each, words)
        for each in site_settings(context.values)
        for path, words in _reading(context, each.path)["choices"].items()
    }
    for path, (ours, words) in winners.items():
        comes_with_module = any(module.startswith(ours.value.replace("-", "_")) for module in modules)
        if not comes_with_module and not any(meaning.holds(ours.value, word) for word in words):
            reason = f"{path} offers {', '.join(words)}; write one of those"
            raise context.policy.refusal(
                ours.variable, f"{reason}, or list the module that adds {ours.value} in {PREFIX}kernel_modules"
            )


def _agrees_with_tuned(ours: str, theirs: str) -> bool:
    """TuneD has floors and ceilings too. Of "a|b", it uses the first that the machine has."""
    theirs = theirs.strip("\"'").partition("|")[0].strip().replace("=>", ">").replace("=<", "<")
    if not meaning.is_bound(theirs):
        return meaning.holds(ours, theirs)
    return ours[0] == theirs[0] or meaning.holds(theirs, ours.lstrip("<>"))


def _now(context: Context, one: Wanted, among: Sequence[Wanted]) -> Optional[str]:
    if not one.devices:
        return _reading(context, one.path)["now"]
    devices = by_device.devices_of(one, among, context.facts["device_settings"])
    return distinct(by_device.present_values(one, devices)) or None


def list_settings(context: Context, only: Optional[Sequence[str]]) -> List[PlannedSetting]:
    listed: Dict[str, PlannedSetting] = {}
    for area, section in context.sections.items():
        wanted = wanted_by(area, section)
        for each in wanted:
            source = context.policy.sources[each.variable]
            if source == "default":
                # CPU isolation comes with housekeeping CPUs.
                source = context.policy.sources["housekeeping_cpus"].replace("default", "")
                source = source or context.policy.sources["housekeeping_cores"]
            # A variable and an entry of a mapping may agree on one file.
            listed.setdefault(
                each.path,
                PlannedSetting(
                    name=each.name,
                    path=each.path,
                    now=_now(context, each, wanted),
                    wanted=each.value,
                    source=source if only is None or area in only else "generation",
                ),
            )
    return list(listed.values())


def find_second_owners(context: Context, only: Sequence[str]) -> None:
    """A role used alone leaves the other areas as they are, so those cannot yield."""
    site = site_settings(context.sections.get(GENERAL, {}))
    for area, section in context.sections.items():
        if area in only or area == GENERAL:
            continue
        worked_out = WORKED_OUT.get("idle_latency_us" if "idle_latency_us" in section else area, ())
        held = {path: "" for path in worked_out if not is_left_to_site(path, section)}
        held.update((each.path, each.value) for each in wanted_by(area, section))
        role = {"thp": "hugepages", DEVICES: GENERAL, "gpu_and_fabric": "job_runtime"}.get(area, area)
        context.blockers += [
            f"{PREFIX}{theirs.variable} sets {theirs.name}, which the node's present tuning also sets. "
            f"Run tune-worker.yml, or the role {role} before this one."
            for path, value in held.items()
            for theirs in _naming(context, site, path)
            if not meaning.same(theirs.value, value)
        ]

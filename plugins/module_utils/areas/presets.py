"""Named settings that one job may ask for. The area offers them, and Slurm's prolog and epilog do the rest."""

from typing import Dict, Iterator, List, Optional, Union

from ..common import PREFIX, Record, TuningError
from ..drivers.schedulers.scheduler import NoAnswer
from ..drivers.schedulers.slurm import Slurm
from ..host.tree import Host
from ..planning.confinement import scheduler_names
from ..planning.context import Context
from ..planning.settings import examine_preset
from ..settings import files, job_layer, meaning, paths
from ..settings.checks import Check, Rule, listing
from ..settings.claims import Claims
from ..settings.table import WITH_VARIABLES
from ..state import presets
from ..state.changes import Changes
from ..state.documents import encode
from ..state.live import LiveNode
from .area import Area
from .power import Power, idle_states

_OFFERED = Rule("presets.offered", "The prolog has every preset ready", "The prolog lacks a preset, or has an old one")
_CURRENT = "no missing or outdated file"
_RETURNED = Rule(
    "presets.ended",
    "No job has left its preset behind",
    "A job has left its preset behind",
    "See that Slurm's Epilog calls 'node-tuning preset-epilog'. Run 'node-tuning apply', or else reboot the node.",
)


class PresetsSection(Record):
    # By name, then by variable.
    presets: Dict[str, Dict[str, Union[int, str]]]


def _in_files(values: Dict[str, Union[int, str]], live: LiveNode) -> presets.Preset:
    host = live.host
    knobs: Dict[str, str] = {}
    affected: List[str] = []
    for entry in (WITH_VARIABLES[name] for name in values if name in WITH_VARIABLES):
        own = files.find(host, entry.path).values
        knobs.update((path, meaning.turned(path, str(values[entry.name]))) for path in own)
        for name in entry.affects if own else ():
            affected.extend(files.find(host, WITH_VARIABLES[name].path).values)
        affected += [paths.PARTNERS[path] for path in own if path in paths.PARTNERS]
    if "thp" in values:
        # Each switch makes the kernel work this out anew, even over the site's own value.
        affected.append(paths.sysctl("vm.min_free_kbytes"))
    if "idle_latency_us" in values:
        # A state that only the policy has disabled is open to a preset with a higher limit.
        power = Claims(Changes(host, dry_run=True), Power.name)
        for state, latency_us in idle_states(live):
            is_deep = latency_us > int(values["idle_latency_us"])
            knobs[f"{state}/disable"] = "1" if is_deep else power.original(f"{state}/disable") or "0"
    return {"knobs": knobs, "bystanders": sorted(set(affected) - set(knobs))}


def _why_left_behind(host: Host, layer: presets.Layer) -> Optional[str]:
    """A node is not idle before its epilog has ended. Without an answer, the job is taken to run."""
    if layer["fault"]:
        return layer["fault"]
    try:
        return "Slurm has no job on the node" if Slurm(host, layer["node"]).status().is_empty else None
    except NoAnswer:
        return None


class Presets(Area[PresetsSection]):
    name = "presets"
    heading = "Presets for one job"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[PresetsSection]:
        given = context.values["presets"]
        for name, values in given.items():
            if name == context.values["slurm_feature"]:
                raise context.policy.refusal("presets", f"{name} is also {PREFIX}slurm_feature; rename one of the two")
            examine_preset(context, name, values)
        if given and Slurm.name not in scheduler_names(context):
            context.warnings.append(f"The node has no Slurm, so no job can ask for one of {PREFIX}presets.")
        return {"presets": given} if given else None

    def gains(self, section: PresetsSection) -> List[str]:
        return [
            f"{', '.join(f'{variable}={value}' for variable, value in sorted(values.items()))} "
            f"for a whole-node job with --constraint={name}"
            for name, values in sorted(section["presets"].items())
        ]

    def files(self, section: PresetsSection, live: LiveNode) -> Dict[str, str]:
        given = section["presets"]
        texts = {presets.preset_file(name).path: encode(_in_files(given[name], live)).decode() for name in given}
        return {**texts, presets.OFFERED.path: encode({"names": sorted(given)}).decode()}

    def apply(self, section: PresetsSection, live: LiveNode, claims: Claims) -> None:
        """A running job keeps the values that it started with, whatever has become of its preset."""
        layer = presets.LAYER.load(live.host)
        if layer and _why_left_behind(live.host, layer):
            job_layer.take_off(claims.changes, layer)
        elif layer and layer["is_on"]:
            refused = job_layer.write(claims.changes, layer["knobs"], job_layer.differing(live.host, layer["knobs"]))
            if refused:
                raise TuningError(listing(sorted(refused.values())))

    def undo(self, live: LiveNode, claims: Claims) -> None:
        """Also under the job, since the epilog does nothing on a node without presets."""
        layer = presets.LAYER.load(live.host)
        if layer:
            # If this fails, the next prolog must still be called, and fail too.
            claims.set_files({presets.OFFERED.path: encode({"names": []}).decode()})
            job_layer.take_off(claims.changes, layer)
            claims.set_files({})

    def verify(self, section: PresetsSection, live: LiveNode) -> Iterator[Check]:
        host = live.host
        stale = [path for path, text in self.files(section, live).items() if host.read(path) != text.strip()]
        entries = (WITH_VARIABLES.get(name) for values in section["presets"].values() for name in values)
        if stale and any(files.find(host, entry.path).needs_root for entry in entries if entry):
            yield _OFFERED.unknown("A preset's settings could not be read", _CURRENT, "a file that only root can read")
        else:
            yield _OFFERED.none_of(_CURRENT, stale)
        yield from self._of_the_job(host)

    @staticmethod
    def _of_the_job(host: Host) -> Iterator[Check]:
        layer = presets.LAYER.load(host)
        reason = layer and _why_left_behind(host, layer)
        wrong = job_layer.differing(host, layer["knobs"]) if layer else {}
        # A job may have started or ended meanwhile.
        if layer is None or layer != presets.LAYER.peek(host):
            yield _RETURNED.none_of("no preset without its job", [])
            return
        subject = f"preset {layer['name']} of job {layer['job']}"
        yield _RETURNED.none_of("no preset without its job", [f"the {subject} ({reason})"] if reason else [])
        if layer["is_on"] and not reason:
            rule = Rule("presets.job", f"The {subject} is in force", f"The {subject} is not wholly in force")
            found = listing([f"{paths.dotted(path)} is {now}" for path, now in wrong.items()]) if wrong else subject
            yield rule.judged(not wrong, subject, found)

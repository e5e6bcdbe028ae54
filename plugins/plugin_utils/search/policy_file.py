"""policy.yml: the winner, as variables that rollout.yml takes."""

from typing import NamedTuple

import yaml

from ...module_utils.common import PREFIX, Json
from ...module_utils.policy.presets import PRESET_VARIABLES
from ...module_utils.policy.scalars import KEEP
from ..change.wording import host_ranges
from ..yaml_text import comment, looks_like_jinja
from . import verdict
from .changes import ADDED, rules_with
from .finished import Finished
from .space import changed_in


class _Template(NamedTuple):
    text: str


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _as_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("!unsafe", text, '"') if looks_like_jinja(text) else dumper.represent_str(text)


_Dumper.add_representer(str, _as_text)
_Dumper.add_representer(_Template, lambda dumper, template: dumper.represent_str(template.text))


def _without_password(value: object, password: str) -> object:
    """A rule's command may hold it. It goes back to being a reference to its variable."""
    if isinstance(value, dict):
        return {key: _without_password(item, password) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_password(item, password) for item in value]
    if not (isinstance(value, str) and password and password in value):
        return value
    parts = (f"{{% raw %}}{part}{{% endraw %}}" if "{" in part else part for part in value.split(password))
    return _Template(f"{{{{ {PREFIX}bmc_password }}}}".join(parts))


def _as_yaml(variables: Json) -> list[str]:
    prefixed = {PREFIX + name: value for name, value in variables.items()}
    return str(yaml.dump(prefixed, Dumper=_Dumper, sort_keys=False, width=120)).splitlines()


def _rules(finished: Finished) -> list[str]:
    """A hardware rule outranks even -e, so the one that these nodes match has to give way."""
    place, rules = finished.space.rule, finished.written.get("hardware")
    if place is None:
        return []
    changed = rules_with(rules, finished.policy, only=place)
    if changed[place] == rules_with(rules, {})[place]:
        return []
    why = (
        f"Hardware rule {changed[place].get('name', place + 1)} would override the winner. "
        "These are your rules as the search read them, without that rule's values for the variables above."
    )
    hidden = _without_password(changed, finished.written.get("bmc_password") or "")
    return ["", *comment(why), *_as_yaml({"hardware": hidden})]


def _preset(finished: Finished) -> list[str]:
    policy, changed = finished.policy, changed_in(finished.space, finished.answer.winner)
    fits = all(name in PRESET_VARIABLES and value != KEEP for name, value in policy.items())
    if not fits or any(choice.needs_boot for choice, _level in changed):
        return []
    intro = "No change needs a reboot. To give them only to jobs that ask, add this to your presets instead:"
    return [
        "",
        *comment(intro),
        *(f"# {line}" for line in _as_yaml({"presets": {f"best_{finished.problem.goal}": policy}})),
    ]


def render(finished: Finished) -> str:
    policy = finished.policy
    about = [
        f"A search for {verdict.aim(finished)} in the site's benchmark wrote this file, in format 1.",
        f"It ran on {host_ranges(finished.nodes) or 'no node'}, and holds for this hardware: {finished.hardware}.",
        verdict.headline(finished),
    ]
    if not policy:
        about.append("So this file changes nothing.")
    about += [
        f"{PREFIX}{name} includes what your policy had there at the time of the search."
        for name in policy
        if name in ADDED and finished.space.today.get(name)
    ]
    lines = ["---", *(line for sentence in about for line in comment(sentence)), *_as_yaml(policy)]
    return "\n".join(lines + (_rules(finished) + _preset(finished) if policy else [])) + "\n"

"""policy.yml: the winner, as variables that rollout.yml takes."""

from typing import NamedTuple

import yaml

from ...module_utils.common import PREFIX, Json
from ...module_utils.policy.presets import PRESET_VARIABLES
from ...module_utils.policy.scalars import KEEP
from ...module_utils.policy.variables import NODE_VARIABLES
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


def _as_yaml(variables: Json) -> list[str]:
    prefixed = {PREFIX + name: value for name, value in variables.items()}
    return str(yaml.dump(prefixed, Dumper=_Dumper, sort_keys=False, width=120)).splitlines()


def _rules_that_give_way(finished: Finished) -> list[Json]:
    """A hardware rule outranks even -e. Empty unless the one that these nodes match would override the winner."""
    place, rules = finished.space.rule, finished.written.get("hardware")
    if place is None:
        return []
    changed = rules_with(rules, finished.policy, only=place)
    return [] if changed[place] == rules_with(rules, {})[place] else changed


def _may_be_copied(name: str, value: object) -> bool:
    """Ansible has filled in its templates, so a command may hold a secret, and a name may be that of one node."""
    if name.removeprefix(PREFIX) in NODE_VARIABLES:
        return not (isinstance(value, dict) and "command" in value)
    return not isinstance(value, str)


def advice_on_rule(finished: Finished) -> str | None:
    """What to do instead of giving this file to a playbook, where the rules would have to be in it and may not."""
    rules, place = _rules_that_give_way(finished), finished.space.rule
    if place is None or all(_may_be_copied(*each) for rule in rules for each in rule["set"].items()):
        return None
    return (
        "A hardware rule would override the winner. Put the variables of policy.yml into hardware rule number "
        f"{place + 1}, in place of its own values for them, and run plan.yml and rollout.yml without that file."
    )


def _rules(finished: Finished) -> list[str]:
    rules, advice = _rules_that_give_way(finished), advice_on_rule(finished)
    if advice:
        why = "Your rules are not copied here, since they may hold a secret. The next line only stops a playbook."
        return ["", *comment(why), *_as_yaml({"hardware": _Template(f'{{{{ undef(hint="{advice}") }}}}')})]
    why = (
        "A hardware rule would override the winner. "
        "These are your rules as the search read them, without that rule's values for the variables above."
    )
    return ["", *comment(why), *_as_yaml({"hardware": rules})] if rules else []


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

"""Turn a host's Ansible variables into a policy."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import yaml
from ansible.errors import AnsibleError

from ..module_utils.common import PREFIX, Refusal, TuningError
from ..module_utils.policy.scalars import MAX_TEXT
from ..module_utils.policy.slips import resolve_as_typed
from ..module_utils.policy.variables import NODE_VARIABLES, TUNING_VARIABLES, VARIABLES, Policy

# Unquoted, these are octal or base 60 to YAML. Up to 07, octal and decimal agree.
_OTHER_BASE = re.compile(r"0+[1-7][0-7]+|[1-9][0-9]*(:[0-5]?[0-9])+")


def read_policy(host_variables: Mapping[str, Any], render: Callable[[Any], Any]) -> Policy:
    return resolve_as_typed(read_variables(host_variables, render))


def read_report_dir(host_variables: Mapping[str, Any], render: Callable[[Any], Any]) -> str:
    """Even where another variable is refused."""
    return str(render(host_variables.get(f"{PREFIX}report_dir")) or VARIABLES["report_dir"].default)


def read_single(host_variables: Mapping[str, Any], render: Callable[[Any], Any], name: str) -> Any:
    """One variable's value, even where another is refused."""
    given = {PREFIX + name: host_variables[PREFIX + name]} if PREFIX + name in host_variables else {}
    return read_policy(given, render).values[name]


def read_variables(
    host_variables: Mapping[str, Any], render: Callable[[Any], Any], ignores_tuning: bool = False
) -> dict[str, Any]:
    """As the site wrote them, without their prefix."""
    given: dict[str, Any] = {"profile": "none"} if ignores_tuning else {}
    # A rollback takes these from the node, so a slip in them must not stop it.
    unused = NODE_VARIABLES if host_variables.get("_node_tuning_rolls_back") else ()
    for full_name in host_variables:
        if str(full_name).startswith(PREFIX):
            name = full_name.removeprefix(PREFIX)
            if name in unused or (ignores_tuning and name in TUNING_VARIABLES):
                continue
            try:
                # Through JSON, to leave Ansible's lazy and tagged types behind.
                value = json.loads(json.dumps(render(host_variables[full_name]), default=str))
            except AnsibleError as error:
                # Jinja's message would quote a part of the password.
                cause = "it is undefined, or has {{ or {% and needs !unsafe" if name == "bmc_password" else error
                raise TuningError(f"{full_name} cannot be evaluated: {cause}") from None
            given[name] = _structured(name, value) if name in VARIABLES and VARIABLES[name].is_list else value
        elif str(full_name).lower().startswith(PREFIX):
            raise TuningError(f"{full_name} is not a known variable; write it in lower case, {full_name.lower()}")
    if unused and isinstance(given.get("hardware"), list):
        given["hardware"] = [_without_node_variables(rule) for rule in given["hardware"]]
    return given


def _without_node_variables(rule: Any) -> Any:
    if not isinstance(rule, dict) or not isinstance(rule.get("set"), dict):
        return rule
    kept = {name: value for name, value in rule["set"].items() if str(name).removeprefix(PREFIX) not in NODE_VARIABLES}
    return {**rule, "set": kept}


def _structured(name: str, value: Any) -> Any:
    """-e and INI inventories hand over a list as its text."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")) or len(value) > MAX_TEXT:
        return value
    try:
        parsed = yaml.safe_load(value)
    except (yaml.YAMLError, ValueError, RecursionError):
        reason = "this is not a whole list; -e cuts a value at a space, so quote it again inside, or pass JSON"
        raise Refusal(name, value, reason) from None
    for token in yaml.scan(value):
        if isinstance(token, yaml.ScalarToken) and token.plain and _OTHER_BASE.fullmatch(token.value):
            raise TuningError(
                f"{PREFIX}{name}: YAML reads {token.value} as {'base 60' if ':' in token.value else 'octal'}, which "
                f"gives {yaml.safe_load(token.value)}; write a plain decimal number, or quote it if it is text"
            )
    return parsed

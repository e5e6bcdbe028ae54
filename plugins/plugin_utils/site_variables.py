"""Turn a host's Ansible variables into a policy."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import yaml
from ansible.errors import AnsibleError

from ..module_utils.common import PREFIX, Refusal, TuningError
from ..module_utils.policy.scalars import MAX_TEXT
from ..module_utils.policy.slips import resolve_as_typed
from ..module_utils.policy.variables import TUNING_VARIABLES, VARIABLES, Policy


def read_policy(host_variables: Mapping[str, Any], render: Callable[[Any], Any]) -> Policy:
    return resolve_as_typed(read_variables(host_variables, render))


def read_report_dir(host_variables: Mapping[str, Any], render: Callable[[Any], Any]) -> str:
    """Even where another variable is refused."""
    return str(render(host_variables.get(f"{PREFIX}report_dir")) or VARIABLES["report_dir"].default)


def read_variables(
    host_variables: Mapping[str, Any], render: Callable[[Any], Any], ignores_tuning: bool = False
) -> dict[str, Any]:
    """As the site wrote them, without their prefix."""
    given = {"profile": "none"} if ignores_tuning else {}
    for full_name in host_variables:
        if str(full_name).startswith(PREFIX):
            name = full_name.removeprefix(PREFIX)
            if ignores_tuning and name in TUNING_VARIABLES:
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
    return given


def _structured(name: str, value: Any) -> Any:
    """-e and INI inventories hand over a list as its text."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")) or len(value) > MAX_TEXT:
        return value
    try:
        return yaml.safe_load(value)
    except (yaml.YAMLError, ValueError, RecursionError):
        reason = "this is not a whole list; -e cuts a value at a space, so quote it again inside, or pass JSON"
        raise Refusal(name, value, reason) from None

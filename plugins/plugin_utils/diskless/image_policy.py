"""The part of a policy that goes into an image, which everyone on the provisioning network can fetch."""

from collections.abc import Mapping
from typing import Any

from ...module_utils.common import Json
from ...module_utils.drivers.schedulers import drain
from ...module_utils.policy import pins
from ...module_utils.policy.variables import NODE_VARIABLES, Policy

# A BIOS pin needs the BMC's password, and the scheduler's name for a node is that node's alone.
_KEPT = {*NODE_VARIABLES, *drain.AUTOMATIC} - {"bios", "scheduler_node"}


def _for_a_node(written: Mapping[str, Any]) -> Json:
    kept = {name: value for name, value in written.items() if name in _KEPT}
    pin = kept.get("kernel") and pins.kernel(kept["kernel"])
    return {**kept, "kernel": {key: pin[key] for key in ("release", "required_modules")}} if pin else kept


def image_policy(policy: Policy) -> Json:
    rules = [{**rule, "set": _for_a_node(rule["set"])} for rule in policy.values["hardware"]]
    return {**_for_a_node(policy.written), "hardware": rules}

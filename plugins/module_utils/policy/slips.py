"""Values that YAML or an INI file has turned into something that the site did not mean.

Only an inventory is held to this. A policy that a node or an image has stored must open as it is, for a rollback.
"""

from typing import Callable, Dict, Mapping

from ..common import PREFIX, BadValue, Refusal, TuningError
from . import scalars
from .variables import Policy, null_refusal, resolve

# Intel's and AMD's revisions have at most four hex digits, or at least seven.
_NO_VENDORS_REVISIONS = range(0x10000, 0x1000000)
# These follow a comma in arguments such as crashkernel=, isolcpus=, intel_iommu= and pci=, and mean nothing alone.
_OPTION_WORDS = ("high", "low", "domain", "managed_irq", "sm_on", "igfx_off", "realloc", "noaer", "nomsi", "keep")


def _is_rest_of_an_argument(word: str) -> bool:
    """8250.nr_uarts=4 is an argument of its own, but 115200n8 and 2-7 are not."""
    return word in _OPTION_WORDS or (word[0].isdigit() and "=" not in word)


def _require_whole_arguments(value: object) -> None:
    earlier = ""
    for item in scalars.items(value):
        words = scalars.text(item).split()
        for word in words:
            if word.endswith(","):
                raise BadValue(f"'{word}' ends in a comma; put spaces alone between arguments, and none inside one")
        if words and "=" in earlier and _is_rest_of_an_argument(words[0]):
            raise BadValue(
                f'YAML cuts an unquoted item of a list at each comma. Write "{earlier},{words[0]}" for one argument, '
                f'or "{earlier} {words[0]}" for two, with the quotes'
            )
        earlier = words[-1] if words else earlier


def _require_real_revisions(value: object) -> None:
    for pin in scalars.items(value):
        written = pin.get("revision", pin.get("minimum")) if isinstance(pin, dict) else None
        if written is None or scalars.text(written).lower().startswith("0x"):
            continue
        revision = scalars.decimal_or_hex(written)
        if revision in _NO_VENDORS_REVISIONS:
            raise BadValue(
                f"this revision was read as {revision:#x}, which is unlike any of Intel's or AMD's. Without its 0x, "
                'YAML reads a revision as decimal, or as octal if it starts with 0; write it as in "0x05003707"'
            )


_CHECKS: Dict[str, Callable[[object], None]] = {
    "kernel_args": _require_whole_arguments,
    "microcode": _require_real_revisions,
}


def _require_values_as_meant(variables: Mapping[str, object]) -> None:
    for name, check in _CHECKS.items():
        try:
            if variables.get(name) is not None:
                check(variables[name])
        except BadValue as error:
            raise Refusal(name, variables[name], str(error)) from None


def resolve_as_typed(variables: Mapping[str, object]) -> Policy:
    """Resolve the variables of an inventory or a play, and refuse those that are slips."""
    policy = resolve(variables)
    values = policy.values
    if variables.get("huge_malloc", "") is None and values["huge_malloc"] != "none":
        raise null_refusal("huge_malloc", values["huge_malloc"])
    _require_values_as_meant(variables)
    for rule in values["hardware"]:
        try:
            _require_values_as_meant(rule["set"])
        except TuningError as error:
            raise TuningError(f"{PREFIX}hardware, rule {rule['name']}: {error}") from None
    return policy

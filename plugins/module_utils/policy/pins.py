"""Parsers for the kernel, microcode and BIOS pins."""

import re
from typing import List, Optional, Union

from ..common import BOOLEANS, BadValue
from ..values import signatures
from ..values.pins import BiosPin, BiosValues, KernelPin, MicrocodePin, Source
from . import scalars

NEWEST = "newest"
_KERNEL_EXAMPLE = "{release: 5.14.0-427.13.1.el9_4.x86_64}"
_MICROCODE_EXAMPLE = "{signature: 06-3f-02, revision: 0x3a}"
_BIOS_EXAMPLE = '{version: "2.50", attributes: {smt: false}}'
_MOST_ATTRIBUTES = 512

_release = scalars.matching(r"[0-9]+\.[0-9]+[A-Za-z0-9_.+~-]{1,60}", f"what 'uname -r' prints, or {NEWEST}")
_package_name = scalars.matching(r"[A-Za-z0-9][A-Za-z0-9_.+~:=-]{0,200}", "a package's name, or a .rpm or .deb file")
_module_names = scalars.words(scalars.module_name)


def _url(value: object) -> str:
    if not re.fullmatch(r"(https?|file)://[^\s@/]*/\S*", scalars.text(value)):
        raise BadValue("write an http, https or file URL, without a user or password")
    return scalars.text(value)


def kernel(value: object) -> Optional[KernelPin]:
    if str(value).strip().lower() == "none":
        return None
    fields = ("release", "packages", "repository", "key", "required_modules")
    given = scalars.fields(value if isinstance(value, dict) else {"release": value}, fields, _KERNEL_EXAMPLE)
    if "release" not in given:
        raise BadValue(f"name the release, as 'uname -r' will print it: {_KERNEL_EXAMPLE}")
    release = scalars.exact_text(given["release"])
    pin: KernelPin = {
        "release": NEWEST if release.lower() == NEWEST else _release(release),
        "packages": [_package(item) for item in scalars.items(given.get("packages", []))],
        "repository": _url(given["repository"]) if "repository" in given else None,
        "key": _source(given["key"]) if "key" in given else None,
        "required_modules": sorted(
            {name.replace("-", "_") for name in _module_names(given.get("required_modules", []))}
        ),
    }
    if pin["release"] == NEWEST and (pin["packages"] or pin["repository"] or pin["key"]):
        raise BadValue(f"{NEWEST} takes a kernel that is installed already; leave out packages, repository and key")
    return pin


def _source(value: object) -> Source:
    """A file on the controller, or a URL that the node fetches."""
    example = "{file: kernel.rpm, sha256: ...} or {url: https://..., sha256: ...}"
    if not isinstance(value, dict):
        value = {"url" if "://" in scalars.text(value) else "file": value}
    given = scalars.fields(value, ("file", "url", "sha256"), example)
    if ("file" in given) == ("url" in given):
        raise BadValue(f"give either a file or a url, as in {example}")
    source: Source = {"url": _url(given["url"])} if "url" in given else {"file": scalars.text(given["file"])}
    digest = re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})", scalars.text(given.get("sha256", "")).lower())
    if "sha256" in given and not digest:
        raise BadValue("sha256 has 64 hex digits, as sha256sum prints them")
    return {**source, "sha256": digest.group(1) if digest else None}


def _package(value: object) -> Source:
    if not isinstance(value, dict) and not re.search(r"/|\.(rpm|deb)$", scalars.text(value)):
        return {"name": _package_name(value)}
    return _source(value)


def microcode(value: object) -> List[MicrocodePin]:
    pins = [_microcode_pin(item) for item in scalars.items(value)]
    named = [pin["signature"] for pin in pins]
    repeated = [signature for signature in named if named.count(signature) > 1]
    if repeated:
        raise BadValue(f"signature {repeated[0]} has more than one pin")
    return pins


def _microcode_pin(item: object) -> MicrocodePin:
    parts = signatures.Signature._fields
    given = scalars.fields(item, ("signature", *parts, "revision", "minimum", "files"), _MICROCODE_EXAMPLE)
    named = set(given) & {"signature", *parts}
    if named == {"signature"}:
        signature = signatures.parse(scalars.text(given["signature"]))
    elif named == set(parts):
        signature = signatures.Signature(*(scalars.decimal_or_hex(given[part]) for part in parts))
    else:
        raise BadValue(f"name the CPU by signature, or by family, model and stepping, as in {_MICROCODE_EXAMPLE}")
    if ("revision" in given) == ("minimum" in given):
        raise BadValue(f"give either a revision or a minimum, as in {_MICROCODE_EXAMPLE}")
    return {
        "signature": str(signature),
        "revision": scalars.decimal_or_hex(given.get("revision", given.get("minimum"))),
        "is_minimum": "minimum" in given,
        "files": [scalars.text(path) for path in scalars.items(given.get("files", []))],
    }


def bios(value: object) -> Optional[BiosPin]:
    given = scalars.fields(value, ("version", "command", "attributes", "accept_forced"), _BIOS_EXAMPLE)
    if "command" in given and "version" not in given:
        raise BadValue("the command brings the BIOS to a version, so name that version too")
    pin: BiosPin = {
        "version": scalars.exact_text(given["version"]) if "version" in given else None,
        "command": scalars.text(given["command"]) if "command" in given else None,
        "attributes": bios_attributes(given.get("attributes", {})),
        "accept_forced": _consent(given.get("accept_forced", False)),
    }
    return pin if pin["version"] or pin["attributes"] else None


def _consent(value: object) -> Union[bool, List[str]]:
    if str(value).strip().lower() in BOOLEANS:
        return scalars.boolean(value)
    try:
        return scalars.words(scalars.text)(value)
    except BadValue:
        raise BadValue("accept_forced is true, or a list of attributes' names without their values") from None


def bios_attributes(value: object) -> BiosValues:
    """A boolean stays one, since only the registry knows whether YAML's false was Off or Disabled."""
    if not isinstance(value, dict) or len(value) > _MOST_ATTRIBUTES:
        raise BadValue(f"attributes is a mapping of at most {_MOST_ATTRIBUTES} names to values, such as {{smt: false}}")
    attributes: BiosValues = {}
    for name, item in value.items():
        try:
            if item is not None:
                attributes[scalars.text(name)] = item if isinstance(item, int) else scalars.exact_text(item)
        except BadValue as error:
            raise BadValue(f"{name}: {error}") from None
    return attributes


def bmc_url(value: object) -> str:
    pattern = r"(?:https://)?((?:[A-Za-z0-9][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?)(?:/redfish(?:/v1)?)?/?"
    match = re.fullmatch(pattern, scalars.text(value))
    if not match:
        raise BadValue("write the BMC's host name, or https://HOST:PORT, without a user or password")
    return f"https://{match.group(1)}"


def password(value: object) -> str:
    if not isinstance(value, str):
        raise BadValue("YAML has read it as something other than text; quote it")
    return value

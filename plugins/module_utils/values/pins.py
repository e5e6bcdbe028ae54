"""The kernel, microcode and BIOS that a site has pinned."""

from typing import Dict, List, Optional, Union

from ..common import Record

# A boolean too, which Python counts as a number.
BiosValue = Union[int, str]
BiosValues = Dict[str, BiosValue]


class Source(Record, total=False):
    """A package's name, a file on the controller, or a URL that the node fetches."""

    name: str
    file: str
    url: str
    sha256: Optional[str]


class KernelPin(Record):
    release: str
    packages: List[Source]
    repository: Optional[str]
    key: Optional[Source]
    required_modules: List[str]


class Revision(Record):
    revision: int
    is_minimum: bool


class MicrocodePin(Revision):
    signature: str
    files: List[str]


class BiosPin(Record):
    version: Optional[str]
    command: Optional[str]
    attributes: BiosValues
    # Consent to the changes that those force: to all, or to the attributes named.
    accept_forced: Union[bool, List[str]]

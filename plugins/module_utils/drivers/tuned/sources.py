"""Find and parse TuneD's files: the node's, and any that the controller has sent."""

import configparser
import os
import posixpath
import re
from typing import Dict, List, Mapping, Optional, Sequence

from ...common import TuningError
from ...host.tree import Host

ETC = "/etc/tuned"
LARGEST_FILE = 256 << 10
# The last wins. TuneD 2.23 moved its profiles one level down.
_DIRECTORIES = ("/usr/lib/tuned", "/usr/lib/tuned/profiles", ETC, f"{ETC}/profiles")
Sections = Dict[str, Dict[str, str]]


class BadProfile(TuningError):
    """A fault that keeps a profile from being understood."""


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def _parse(path: str, text: str, needs_sections: bool) -> Sections:
    if "\0" in text:
        raise BadProfile(f"{path} is damaged: it is not UTF-8 text")
    if needs_sections and not text.strip():
        raise BadProfile(f"{path} is damaged: it is empty")
    parser = configparser.ConfigParser(
        interpolation=None,
        strict=False,
        delimiters=("=",),
        inline_comment_prefixes=("#",),
        allow_no_value=not needs_sections,
    )
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    added = [] if needs_sections else ["[top]"]
    try:
        parser.read_file([*added, *re.split(r"\r\n?|\n", text)], path)
    except configparser.MissingSectionHeaderError as error:
        raise BadProfile(f"{path} is damaged: line {error.lineno} is not under a heading such as [main]") from None
    except configparser.ParsingError as error:
        line = error.errors[0][0] - len(added)
        raise BadProfile(f"{path} is damaged: line {line} is neither a [heading] nor name=value") from None
    except (configparser.Error, AttributeError):
        # Before Python 3.13, the parser trips over this one.
        raise BadProfile(f"{path} is damaged: an indented line continues a name that has no value") from None
    return {
        name: {key: value for key, value in parser[name].items() if value is not None} for name in parser.sections()
    }


class Sources:
    def __init__(self, host: Host, folders: Sequence[str] = (), sent: Optional[Mapping[str, str]] = None) -> None:
        """sent has the text of the files in the controller's folders, by path."""
        self.host, self._folders, self._sent = host, folders, sent or {}
        self.configuration = self.flat(f"{ETC}/tuned-main.conf") or {}
        named = re.findall(r"[^,;\s]+", self.configuration.get("profile_dirs", ""))
        self.directories = [*map(posixpath.normpath, named or _DIRECTORIES), *folders][::-1]

    def _is_file(self, path: str) -> bool:
        return path in self._sent or os.path.isfile(self.host.path(path))

    def _text(self, path: str) -> str:
        size = len(self._sent[path]) if path in self._sent else os.path.getsize(self.host.path(path))
        if size > LARGEST_FILE:
            raise BadProfile(f"{path} is larger than {LARGEST_FILE >> 10} KiB, which is the limit")
        if path in self._sent:
            return self._sent[path]
        data = self.host.read_bytes(path)
        if data is None:
            raise BadProfile(f"{path} cannot be read")
        return decode(data)

    def candidates(self, name: str) -> List[str]:
        """The files of a profile, the one that wins first."""
        paths = (f"{directory}/{posixpath.basename(name)}/tuned.conf" for directory in self.directories)
        return [path for path in map(posixpath.normpath, paths) if self._is_file(path)]

    def names(self) -> List[str]:
        found = {name for directory in self.directories for name in self.host.names(directory)}
        found.update(posixpath.basename(posixpath.dirname(path)) for path in self._sent)
        return sorted(filter(self.candidates, found))

    def profile(self, path: str) -> Sections:
        return _parse(path, self._text(path), needs_sections=True)

    def flat(self, path: str) -> Optional[Dict[str, str]]:
        """A file of names and values. Where the node lacks it, one of that name in the controller's folders will do."""
        places = [path, *(f"{folder}/{posixpath.basename(path)}" for folder in self._folders[::-1])]
        found = next(filter(self._is_file, places), None)
        if found is None:
            return None
        sections = _parse(found, self._text(found), needs_sections=False)
        return {name: value for options in sections.values() for name, value in options.items()}

    def is_on(self, name: str, default: bool) -> bool:
        """Of a switch in tuned-main.conf."""
        word = self.configuration.get(name)
        return default if word is None else word.lower() in ("1", "y", "yes", "t", "true", "on")


def _names_in(host: Host, name: str) -> List[str]:
    return decode(host.read_bytes(f"{ETC}/{name}") or b"").replace("\0", " ").split()


def active_names(host: Host) -> List[str]:
    return _names_in(host, "active_profile")


def post_loaded_names(host: Host) -> List[str]:
    return _names_in(host, "post_loaded_profile")

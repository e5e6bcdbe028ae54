"""The words that GRUB makes of a line of its script."""

import re
from typing import Dict, List

_VARIABLE = r"\$\{(?P<braced>\w+)\}|\$(?P<bare>\w+)"
_PART = re.compile(rf"""\\(?P<escaped>.)|'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\.)*)"|{_VARIABLE}|.""")
_IN_DOUBLE_QUOTES = re.compile(rf'\\(?P<escaped>[$"\\])|{_VARIABLE}')
_COMMAND = re.compile(r"""(?:\\.|'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|(?<!\S)#.*|[^;\n])+""")


def has_closed_quotes(text: str) -> bool:
    return not any(part.group() in ("'", '"', "\\") for part in _PART.finditer(text))


def commands(script: str) -> List[str]:
    return [command.strip() for command in _COMMAND.findall(script)]


def words(command: str, variables: Dict[str, str]) -> List[str]:
    """A variable's value is split at spaces unless it is quoted, and is never read as script."""

    def value(part: "re.Match[str]") -> str:
        return part.group("escaped") or variables.get(part.group("braced") or part.group("bare"), "")

    # \0 parts two words.
    text = ""
    for part in _PART.finditer(command):
        if part.group("single") is not None:
            text += part.group("single")
        elif part.group("double") is not None:
            text += _IN_DOUBLE_QUOTES.sub(value, part.group("double"))
        elif part.group("escaped"):
            text += part.group("escaped")
        elif part.group() == "#" and command[: part.start()][-1:] in ("", " ", "\t"):
            break
        else:
            text += re.sub("[ \t\r\n]", "\0", value(part) if part.lastgroup else part.group())
    return [word for word in text.split("\0") if word]

"""The order of kernel releases and package versions, as rpm and GRUB have it."""

import re
from typing import List, Tuple

_BEFORE_THE_END, _END, _LETTERS, _DIGITS = range(4)


def order(version: str) -> List[Tuple[int, int, str]]:
    """A sort key. Digits beat letters, and a tilde comes before the version that it follows."""
    parts = [
        (_DIGITS, int(part), "") if part.isdigit() else (_BEFORE_THE_END if part == "~" else _LETTERS, 0, part)
        for part in re.findall("[0-9]+|[A-Za-z]+|~", version)
    ]
    return [*parts, (_END, 0, "")]

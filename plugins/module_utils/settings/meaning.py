"""Compare a setting's values by what they mean, since the kernel does not print them as they were written."""

import re
from typing import List, Optional, Tuple

from ..host.kernel import selected

_SWITCHES = {"y": "1", "true": "1", "n": "0", "false": "0"}
_NUMBER = "-?[0-9]{1,20}"


def tidy(text: str) -> str:
    """The word in brackets, if the file lists its choices, and one space between fields."""
    return " ".join((selected(text) or "").split())


def is_bound(wanted: str) -> bool:
    return bool(re.fullmatch(f"[<>]{_NUMBER}", wanted))


def is_number(text: str) -> bool:
    return bool(re.fullmatch(_NUMBER, text))


def _ranges(word: str) -> List[Tuple[int, int]]:
    merged: List[Tuple[int, int]] = []
    for first, last in sorted((int(part.split("-")[0]), int(part.split("-")[-1])) for part in word.split(",")):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged


def _plain(word: str) -> str:
    if re.fullmatch("0x[0-9a-f]+", word.lower()):
        return str(int(word, 16))
    if re.fullmatch("[0-9a-f]+(,[0-9a-f]{8})*", word.lower()):
        return word.lower().replace(",", "").lstrip("0") or "0"
    if re.fullmatch("[0-9]{1,9}(-[0-9]{1,9})?(,[0-9]{1,9}(-[0-9]{1,9})?)*", word):
        return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in _ranges(word))
    return _SWITCHES.get(word.lower(), word)


def same(wanted: str, found: str) -> bool:
    """A row of numbers may be written in part, which leaves the rest of it alone."""
    ours, theirs = ([_plain(word) for word in tidy(text).split()] for text in (wanted, found))
    return ours == (theirs[: len(ours)] if ours and all(map(is_number, theirs)) else theirs)


def holds(wanted: str, found: str) -> bool:
    if not is_bound(wanted):
        return same(wanted, found)
    if not is_number(tidy(found)):
        return False
    return int(tidy(found)) >= int(wanted[1:]) if wanted[0] == ">" else int(tidy(found)) <= int(wanted[1:])


def target(wanted: str, original: Optional[str]) -> str:
    """What to write. A bound is judged against the original value, so that easing it later has an effect."""
    if not is_bound(wanted):
        return wanted
    return original if original is not None and holds(wanted, original) else wanted[1:]


def in_words(wanted: str) -> str:
    return f"at {'least' if wanted[0] == '>' else 'most'} {wanted[1:]}" if is_bound(wanted) else wanted

"""For the files of variables that the collection writes, in which a node's or a site's text must stay text."""

import re
import textwrap

_WIDTH = 120
_LONGEST_REMARK = 1000


def one_line(text: str) -> str:
    """Nothing in it may end a comment, or steer a terminal."""
    printable = "".join(each if each.isprintable() else " " for each in text[:_LONGEST_REMARK])
    return printable + ("..." if len(text) > _LONGEST_REMARK else "")


def comment(text: str, indent: str = "", hanging: str = "") -> list[str]:
    return textwrap.wrap(
        one_line(text),
        _WIDTH,
        initial_indent=f"{indent}# {hanging}",
        subsequent_indent=f"{indent}# {hanging * 2}",
        break_long_words=False,
        break_on_hyphens=False,
    )


def looks_like_jinja(text: str) -> bool:
    return bool(re.search("{[{%#]", text))

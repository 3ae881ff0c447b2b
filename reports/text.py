"""Text made safe to show, and figures put into words."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

UNKNOWN = "unknown"
DETAIL_LIMIT = 300
"""The most characters shown of an error or a failed check; the tables hold the rest."""

MOST_ROWS = 2000
"""The longest table shown; GitHub renders no more than about this."""

_MARKUP = re.compile(
    r"""[\\`*\[\]|~\#]
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore inside a word is not emphasis
    | \$(?!\d)                      # nor can the sign of an amount close a formula
    | :(?=//) | (?<=www)\.          # bare links
    | ^[-+](?=[-\ ]|$)              # a list item or a rule
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NUMBERED_ITEM = re.compile(r"^(\d+)([.)])(?= |$)")
# No escape stops GitHub from linking an address or a mention; a word joiner does.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&NoBreak;"})


@dataclass(frozen=True)
class Table:
    """Cells of unescaped text, for any renderer."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[str] = ()
    """The headings of the columns that align right."""
    more: int = 0
    """Rows that there was no room for."""


def plain(text: str, limit: int | None = None) -> str:
    """One line with no control characters. A long one loses its middle, since a traceback's point is at its end."""
    line = " ".join(text.split())
    if limit is not None and len(line) > limit:
        tail = limit // 3
        line = f"{line[: limit - tail - 1]}…{line[len(line) - tail :]}"
    if line.isprintable():
        return line
    return "".join("\ufffd" if unicodedata.category(char) in ("Cc", "Cf", "Cs") else char for char in line)


def escape_markdown(text: str) -> str:
    """Markdown that renders as `text`, in a paragraph, a heading or a table cell."""
    escaped = _MARKUP.sub(r"\\\g<0>", plain(text))
    return _NUMBERED_ITEM.sub(r"\1\\\2", escaped).translate(_ENTITIES)


def dollars(value: float) -> str:
    if math.isnan(value):
        return UNKNOWN
    if 0 < value < 0.00005:
        return "under $0.0001"
    return f"${value:,.4f}"


def count(value: float) -> str:
    return UNKNOWN if math.isnan(value) else f"{value:,.0f}"


def seconds(value: float) -> str:
    return UNKNOWN if math.isnan(value) else f"{value:,.1f} s"


def spend(cost: float, known: float) -> str:
    """A cost, or its lower bound if it is unknown."""
    return f"{UNKNOWN}, at least {dollars(known)}" if math.isnan(cost) and known > 0 else dollars(cost)


def change(saving: float, less: str = "less") -> str:
    """A saving in words, so that nobody has to decode a sign: -0.031 is "3.1% more"."""
    if abs(saving) < 1e-9:
        return "the same"
    size = "under 0.1%" if abs(saving) < 0.0005 else f"{abs(saving):,.1%}"
    return f"{size} {less if saving > 0 else 'more'}"


def between(low: float, high: float, less: str = "less") -> str:
    """An interval of savings in words, the smaller size first if both ends are losses."""
    ends = change(low, less), change(high, less)
    return ends[0] if ends[0] == ends[1] else " to ".join(reversed(ends) if high < 0 else ends)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

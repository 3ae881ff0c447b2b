"""What tools put before a line of a file: its number, the file's name, or a diff's sign."""

import re
from collections.abc import Sequence
from itertools import pairwise

NUMBERED = re.compile(r" *(\d{1,9})(?:[→\t|:-]|$)")
# Only these mark a listing beyond doubt: `12:00` and `1|2` are data.
LISTED = re.compile(r" *(\d{1,9})[→\t]")
# A search's match, `src/a.py:12:`, or a line of its context, `src/a.py-13-`.
FOUND = re.compile(r"([^\s:]{1,500}?\.[A-Za-z]\w{0,9})([:-])\d{1,9}\2")
HUNK = re.compile(r"^(?:@@|\*\*\* (?:Add|Update) File: )", re.MULTILINE)
SIGNS = ("+", "-", " ")

Gutter = int | str | None
"""A line's number, its sign, or nothing."""


def split(lines: Sequence[str], is_diff: bool) -> tuple[list[Gutter], list[str]]:
    """The gutter and the body of each line. A number counts only if a neighbour continues it."""
    matches = list(map(NUMBERED.match, lines))
    gutters: list[Gutter] = [None] * len(lines)
    bodies = list(lines)
    for at, (this, following) in enumerate(pairwise(matches)):
        if this and following and int(this[1]) + 1 == int(following[1]):
            for place, match in ((at, this), (at + 1, following)):
                gutters[place], bodies[place] = int(match[1]), lines[place][match.end() :]
    if is_diff:
        for at, line in enumerate(lines):
            if gutters[at] is None and line.startswith(SIGNS):
                gutters[at], bodies[at] = line[0], line[1:]
    return gutters, bodies


def continues(before: Gutter, after: Gutter) -> bool:
    """Whether the second gutter follows from the first, so that a reader can do without it."""
    return after == before + 1 if isinstance(before, int) else after == before

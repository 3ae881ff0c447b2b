"""What tools put before a line of a file: its number, the file's name, or a diff's sign."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from prime_context.intents import Intent

NUMBERED = re.compile(r" *(\d{1,9})(?:[→\t|:-]|$)")
# How a listing numbers its lines. So does a table its rows, so the call must speak for it too.
LISTED = re.compile(r" *(\d{1,9})([→\t])")
# Hardly any data looks like this.
UNMISTAKABLE = re.compile(r" +\d+\t| *\d+→")
# A search's match, `src/a.py:12:`, or a line of its context, `src/a.py-13-`.
FOUND = re.compile(r"([^\s:]{1,500}?\.[A-Za-z]\w{0,9})([:-])\d{1,9}\2")
HUNK = re.compile(r"^(?:@@|\*\*\* (?:Add|Update) File: )", re.MULTILINE)
SIGNS = ("+", "-", " ")

Gutter = int | str | None
"""A line's number, its sign, or nothing."""
Kind = Literal["numbers", "signs"] | None


class Listed(NamedTuple):
    """A line of a listing. A view may drop its padding, so it equals no line of data, however alike they look."""

    text: str


Line = str | Listed


def has_line_numbers(intent: Intent, lines: Sequence[str]) -> bool:
    """Whether the call numbered these lines. Years, hours and ids count upward too, so the text alone cannot tell."""
    if any(step.numbers_lines for step in intent.steps):
        return True
    first = next(filter(None, map(LISTED.match, lines)), None)
    return first is not None and any(step.may_list_from(int(first[1])) for step in intent.steps)


def split(lines: Sequence[str], numbered: bool, is_diff: bool) -> tuple[list[Gutter], list[str]]:
    """The gutter and the body of each line. A number counts only if a neighbour continues it."""
    if is_diff:
        # Even before a number, a space is then a sign and not padding.
        signs: list[Gutter] = [line[0] if line.startswith(SIGNS) else None for line in lines]
        return signs, [line[1:] if sign else line for sign, line in zip(signs, lines, strict=True)]
    matches = list(map(LISTED.match, lines)) if numbered else []
    separator = next((match[2] for match in matches if match), "")
    # A reader could not tell another separator or a leading zero from the line before.
    matches = [m if m and m[0].lstrip(" ") == f"{int(m[1])}{separator}" else None for m in matches]
    gutters: list[Gutter] = [None] * len(lines)
    bodies = list(lines)
    for at, (this, following) in enumerate(pairwise(matches)):
        if this and following and int(this[1]) + 1 == int(following[1]):
            for place, match in ((at, this), (at + 1, following)):
                gutters[place], bodies[place] = int(match[1]), lines[place][match.end() :]
    return gutters, bodies


def comparable(lines: Sequence[str], gutters: Sequence[Gutter]) -> list[Line]:
    pairs = zip(lines, gutters, strict=True)
    return [Listed(line.lstrip(" ")) if isinstance(mark, int) else line for line, mark in pairs]


def without(kind: Kind, line: str) -> str | None:
    """The line less a gutter of this kind, or None if it has none."""
    if kind == "numbers":
        return line[match.end() :] if (match := NUMBERED.match(line)) else None
    if kind == "signs":
        return line[1:] if line.startswith(SIGNS) else None
    return line


def unpadded(line: Line) -> str:
    if isinstance(line, Listed):
        return line.text
    return line.lstrip(" ") if LISTED.match(line) else line


def continues(before: Gutter, after: Gutter) -> bool:
    """Whether the second gutter follows from the first, so that a reader can do without it."""
    return after == before + 1 if isinstance(before, int) else after == before


def seems_thinned(lines: Sequence[str]) -> bool:
    """Whether some lines without a number would just fill the gap between two that have one."""
    listed = [(at, int(match[1])) for at, line in enumerate(lines) if (match := LISTED.match(line))]
    return any(1 < stop - start == last - first for (start, first), (stop, last) in pairwise(listed))

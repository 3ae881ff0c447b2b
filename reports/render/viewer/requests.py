"""How an arm's first request differs from the baseline's."""

import difflib
from dataclasses import dataclass
from itertools import takewhile

from reports.text import plural

MOST_LINES = 1000
"""Of each side of a part, between its first and last difference. Comparing lines takes more than linear time."""
_CONTEXT = 2


@dataclass(frozen=True)
class ChangedPart:
    name: str
    summary: str
    diff: str
    whole: bool


@dataclass(frozen=True)
class RequestChanges:
    changed: list[ChangedPart]
    same: list[str]


def compare_requests(baseline: dict[str, str], arm: dict[str, str]) -> RequestChanges:
    """Each request is the text of its parts, by name."""
    names = list(baseline | arm)
    changed = [
        _change(name, baseline.get(name), arm.get(name)) for name in names if baseline.get(name) != arm.get(name)
    ]
    return RequestChanges(changed, [name for name in names if baseline.get(name) == arm.get(name)])


def _change(name: str, theirs: str | None, ours: str | None) -> ChangedPart:
    growth = len(ours or "") - len(theirs or "")
    what = "added" if theirs is None else "removed" if ours is None else "changed"
    size = f"{plural(abs(growth), 'character')} {'more' if growth > 0 else 'fewer'}" if growth else "the same length"
    old, new = (text.split("\n") if text else [] for text in (theirs, ours))
    old, new = _without_shared_start(old, new)
    old, new = (lines[::-1] for lines in _without_shared_start(old[::-1], new[::-1]))
    lines = list(difflib.unified_diff(old[:MOST_LINES], new[:MOST_LINES], n=_CONTEXT, lineterm=""))
    # The headers go, since line numbers mean nothing in a request.
    diff = "\n".join("@@" if line.startswith("@@") else line for line in lines[3:])
    return ChangedPart(name, f"{what}, {size}", diff, max(len(old), len(new)) <= MOST_LINES)


def _without_shared_start(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    shared = sum(1 for _ in takewhile(lambda lines: lines[0] == lines[1], zip(old, new, strict=False)))
    start = max(shared - _CONTEXT, 0)
    return old[start:], new[start:]

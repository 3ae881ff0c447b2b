"""Reads a view as its documentation says to, sharing no code with the engine."""

import re
from itertools import pairwise

GAP = re.compile(r"\[(?:obs_\d+ )?L(\d+)(?:-(\d+))? (omitted|unchanged|repeated)")
SHOWN = re.compile(r"L(\d+): (.*)")
NUMBER = re.compile(r" *(\d+)([→\t])")


def lines_of(text):
    return text.removesuffix("\n").split("\n")


def rows(view):
    """For each line of the result, in order: how the view treats it, and its text if it is shown."""
    body = view.split("\n")
    if view.startswith("<prime_context_output"):
        assert body[-1] == "</prime_context_output>"
        body = body[1:-1]
    is_capsule = ' lines="' in view.partition("\n")[0]
    found = []
    for row in body:
        if gap := GAP.match(row):
            assert int(gap[1]) == len(found) + 1
            found += [(gap[3], None)] * (int(gap[2] or gap[1]) - len(found))
        elif shown := SHOWN.fullmatch(row):
            assert int(shown[1]) == len(found) + 1
            found.append(("shown", shown[2]))
        elif is_capsule:
            assert row.startswith(("[More ", "[JSON outline: ")), row
        else:
            found.append(("shown", row))
    return found


def unpadded(line):
    return line.lstrip(" ") if NUMBER.match(line) else line


def rebuild(view, archived):
    """The result's lines, taking from the archive only those that the view marks as left out."""
    lines = [archived[at] if text is None else text for at, (_, text) in enumerate(rows(view))]
    if 'numbering="sparse"' in view.partition("\n")[0]:
        # A line without a number continues the one before, if a later number says that the listing goes on.
        numbered = [(at, match) for at, line in enumerate(lines) if (match := NUMBER.match(line))]
        for (start, first), (stop, last) in pairwise(numbered):
            if int(last[1]) - int(first[1]) == stop - start:
                for at in range(start + 1, stop):
                    lines[at] = f"{int(first[1]) + at - start}{first[2]}{lines[at]}"
    if 'filenames="once"' in view.partition("\n")[0]:
        for at in range(1, len(lines)):
            if (bare := re.match(r"\d+([:-])", lines[at])) and (file := re.match(r"(.+?)([:-])\d+\2", lines[at - 1])):
                lines[at] = file[1] + bare[1] + lines[at]
    return list(map(unpadded, lines))

"""Samples the output of a search or a listing by the files that it names."""

import re
from itertools import chain, islice, zip_longest

from prime_context.archive.output import ArchivedOutput
from prime_context.views.scan import colourless

# The file of a match, as in `src/a.py:12: ...`, or the folder of a listed file; after any line number.
PLACE = re.compile(
    rb"(?: *\d+(?:\t|\xe2\x86\x92))?(?:([^\s:]{0,500}[./]\w[^\s:]{0,200}):|([^\s:]{0,500}/)[^\s:/]{1,200}/?$)"
)
NAMED_SHARE = 0.5
MOST = 1000


def by_place(output: ArchivedOutput) -> tuple[dict[int, bytes], list[int]]:
    """Each place by its first line, and the lines, with places taking turns. Nothing, unless most lines name one."""
    lines = colourless(next(output.line_blocks())[1]).split(b"\n")
    places: dict[bytes, list[int]] = {}
    for number, line in enumerate(lines, 1):
        if named := PLACE.match(line):
            places.setdefault(named[1] or named[2], []).append(number)
    if sum(map(len, places.values())) < NAMED_SHARE * len(lines):
        return {}, []
    groups = dict(islice(places.items(), MOST))
    turns = chain.from_iterable(zip_longest(*groups.values()))
    return {numbers[0]: place for place, numbers in groups.items()}, list(islice(filter(None, turns), MOST))

"""Which lines a capsule shows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from prime_context.intents import Intent
from prime_context.views.excerpt import Excerpt
from prime_context.views.outline import outline
from prime_context.views.places import by_place
from prime_context.views.scan import MAX_WORDINGS, OutputScan, colourless, shape_of, wording

HEAD, TAIL, FEW = 5, 10, 5
# Where to look for a failure's location and the rest of its message, nearest first.
NEARBY = (1, -1, 2, -2, -3, 3, 4, -4)
COMMON = 20
"""A shape with more lines than this is background, and says nothing about a failure beside it."""
LOCATION = re.compile(rb'\.[a-z]{1,5}(?:[:(]|", line )\d+')
# A number that names something (`test_7`, `case[7]`, `a.py:7`), or else one that only counts or tells the time.
NUMBER = re.compile(rb"(" + LOCATION.pattern + rb"|(?<![\w.])[A-Za-z_][\w\[]*+)|\d+")


@dataclass(frozen=True, slots=True)
class Failure:
    line: int
    location: int
    """The nearest line that names a place in a file, or else the failure's own."""


def capsule(excerpt: Excerpt, scan: OutputScan, intent: Intent) -> str:
    """The outcome, each distinct failure, head and tail, and a sample of each shape of line."""
    last = excerpt.output.lines
    head, tail = range(1, HEAD + 1), range(last, last - TAIL, -1)
    places, matches = by_place(excerpt.output) if intent.read_only else ({}, [])
    samples = matches or list(_samples(scan))
    excerpt.load([*head, *tail, *samples, *(line + step for line in scan.failures for step in (0, *NEARBY))])
    lines = {number: colourless(line) for number, line in excerpt.lines.items()}
    novel, similar = _distinct(scan.failures, lines)
    hint = f"[More failure lines are omitted: search or read {excerpt.id}]"
    structure = outline(excerpt.output, excerpt.budget // 3)
    excerpt.reserve(hint if novel else "", structure)

    # Hosts put the exit status first or last, and tools their summary just before the end.
    excerpt.keep([last, 1, *tail[:3]])
    # The first thing asked of a search is where.
    excerpt.mention(places)
    excerpt.keep(places)
    excerpt.keep(line for failure in novel for line in (failure.line, failure.location))
    excerpt.keep([*head[:2], *samples[: 2 * FEW]])
    excerpt.keep(line for failure in similar for line in (failure.line, failure.location))
    excerpt.keep([*tail, *head])
    excerpt.keep(_surroundings(novel, lines, scan))
    excerpt.keep(line for line in samples if lines[line].strip())

    hidden = any(line not in excerpt.kept for line in scan.failures)
    return excerpt.render(structure, hint if hidden else "")


def _samples(scan: OutputScan) -> Iterator[int]:
    """One line of each shape, the commonest few and then the rarest; then the other wordings of each."""
    shapes = sorted(scan.shapes.values(), key=lambda shape: shape.count)
    shapes = shapes[-FEW:] + shapes[:-FEW]
    for shape in shapes:
        yield min(shape.wordings.values())
    for shape in shapes:
        if len(shape.wordings) <= MAX_WORDINGS:
            yield from shape.wordings.values()


def _distinct(failures: Sequence[int], lines: Mapping[int, bytes]) -> tuple[list[Failure], list[Failure]]:
    """Failures without their repeats: the first few of each shape, and the others, which can wait."""
    novel: list[Failure] = []
    similar: list[Failure] = []
    seen: set[tuple[bytes, bytes]] = set()
    wordings: dict[bytes, set[bytes]] = {}
    for line in failures:
        places = (line + step for step in (0, *NEARBY) if LOCATION.search(lines.get(line + step, b"")))
        failure = Failure(line, next(places, line))
        identity = (NUMBER.sub(rb"\1", lines[line]), NUMBER.sub(rb"\1", lines[failure.location]))
        if identity in seen:
            continue
        seen.add(identity)
        words = wording(lines[line])
        known = wordings.setdefault(shape_of(words), set())
        (similar if words in known or len(known) >= MAX_WORDINGS else novel).append(failure)
        known.add(words)
    return novel, similar


def _surroundings(failures: Sequence[Failure], lines: Mapping[int, bytes], scan: OutputScan) -> Iterator[int]:
    for step in NEARBY:
        for failure in failures:
            if line := lines.get(failure.line + step, b"").strip():
                shape = scan.shapes.get(shape_of(wording(line)))
                if shape is None or shape.count <= COMMON:
                    yield failure.line + step

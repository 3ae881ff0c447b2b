"""A result without what the request already shows, and without most of the host's line numbers."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap

from prime_context.intents import Intent
from prime_context.views import gutter
from prime_context.views.line_index import Holder, LineIndex, Match

MIN_RUN = 100
"""Characters. A shorter run costs about as much as its marker, and reads better in place."""
ANCHOR = range(10, 240)
"""The length of a line by which the model can find a run in the original."""
ANCHOR_REACH = 3
EVERY = 10
MIN_NUMBERED = 12
# A line that could be taken for the view's own is shown with its number, as in a capsule.
LOOKALIKE = re.compile(r"\[(?:obs_\d+ )?L\d|L\d+: |</?prime_context_output")


@dataclass(frozen=True, slots=True)
class Run:
    start: int
    stop: int
    holder: Holder
    dropped: gutter.Kind
    """The gutter that the lines have only in the holder."""
    added: gutter.Kind
    """The gutter that they have only here. It goes on from the line before the run."""
    same_lines: bool
    """Whether those gutters are line numbers beyond doubt, and so no part of the lines."""

    @property
    def difference(self) -> str:
        if self.added and self.added == self.dropped:
            return f", but for leading {self.added}"
        return (f", without {self.dropped}" if self.dropped else "") + (f", with {self.added}" if self.added else "")


def _is_sure(kind: gutter.Kind, line: str) -> bool:
    return kind is None or (kind == "numbers" and bool(gutter.UNMISTAKABLE.match(line)))


class Delta:
    def __init__(self, text: str, intent: Intent) -> None:
        self._lines = text.removesuffix("\n").split("\n")
        self._is_diff = bool(gutter.HUNK.search(text))
        numbered = gutter.has_line_numbers(intent, self._lines)
        self._gutters, self._bodies = gutter.split(self._lines, numbered, self._is_diff)
        self._numbers_asked = intent.numbered
        self.runs: list[Run] = []
        self.thinned = self.grouped = False

    def thin(self) -> None:
        """Drop the numbers of a file's listing, but for every tenth, unless the model asked for them."""
        listed = sum(map(self._is_listed, range(len(self._lines))))
        self.thinned = listed >= MIN_NUMBERED and not self._numbers_asked and not gutter.seems_thinned(self._lines)

    def group(self) -> None:
        """Name the file only on the first of its matches, unless some line would then pass for one of them."""
        files = [found and found[1] for found in map(gutter.FOUND.match, self._lines)]
        repeated = sum(len(file) for before, file in pairwise(files) if file and file == before)
        self.grouped = repeated >= MIN_RUN and not any(map(gutter.NUMBERED.match, self._lines))

    def compare(self, line_index: LineIndex, kept: Collection[int]) -> None:
        """Find the runs that the request already shows. Lines in `kept`, counted from 0, are part of none."""
        whole, bare = self._stops(kept)
        exact, asked, at = gutter.comparable(self._lines, self._gutters), self._numbers_asked, 0
        while at < len(self._lines):
            match, added = line_index.longest(exact, at, whole[at], asked), None
            if kind := self._loose_gutter(at):
                looser = line_index.longest(self._bodies, at, bare[at], asked)
                if looser and (not match or looser.length > match.length):
                    match, added = looser, kind
            if not match:
                at += 1
                continue
            runs = list(self._runs(at, match, added))
            self.runs += runs
            # Going on from inside a match that was too short would compare its lines over and over.
            at += match.length if runs else match.length - 1

    def _loose_gutter(self, at: int) -> gutter.Kind:
        """The kind of a line's gutter, if the original of a run need not have it."""
        if isinstance(self._gutters[at], int):
            return None if self._numbers_asked else "numbers"
        return "signs" if self._gutters[at] else None

    def _stops(self, kept: Collection[int]) -> tuple[list[int], list[int]]:
        """How far a run from each line may go: with its gutters, and without them."""
        count = len(self._lines)
        whole, bare = [count] * (count + 1), [count] * (count + 1)
        for at in reversed(range(count)):
            whole[at] = at if at in kept else whole[at + 1]
            goes_on = at + 1 < count and gutter.continues(self._gutters[at], self._gutters[at + 1])
            bare[at] = min(whole[at], bare[at + 1] if goes_on else at + 1)
        return whole, bare

    def _runs(self, first: int, match: Match, added: gutter.Kind) -> Iterator[Run]:
        """The parts of a match to leave out. A telling line stays before each, to find it by, and one at the end."""
        lines, form = range(first, first + match.length), match.form
        anchor = next((at for at in lines[:ANCHOR_REACH] if len(self._bodies[at].strip()) in ANCHOR), first)
        while anchor < lines[-1]:
            there = match.at + anchor - first
            start = anchor + 1
            stop = start + form.found_by(there, lines[-1] - start)
            if sum(map(len, self._lines[start:stop])) >= MIN_RUN:
                sure = _is_sure(added, self._lines[anchor]) and _is_sure(form.dropped, form.original[there] or "")
                yield Run(start, stop, form.holder, form.dropped, added, sure)
            anchor = stop

    def rows(self, place: int, after_change: bool) -> Iterator[str]:
        letters: dict[Holder, str] = {}
        last_use = {run.holder: at for at, run in enumerate(self.runs)}
        start = 0
        for at, run in enumerate(self.runs):
            yield from self._shown(start, run.start)
            name = letters.get(run.holder) or run.holder.name(place)
            if " " in name and at < last_use[run.holder]:
                letters[run.holder] = f"#{len(letters) + 1}"
                name = f"{letters[run.holder]}, {name}"
            # In a diff or after an edit, "unchanged" would say something about the file.
            verb = "unchanged" if run.same_lines and not (self._is_diff or after_change) else "repeated"
            yield f"[L{run.start + 1}-{run.stop} {verb} from {name}{run.difference}]"
            start = run.stop
        yield from self._shown(start, len(self._lines))

    def _is_listed(self, at: int) -> bool:
        return isinstance(self._gutters[at], int)

    def _shown(self, start: int, stop: int) -> Iterator[str]:
        for at in range(start, stop):
            line = self._unnumbered(at, start < at < stop - 1) if self._is_listed(at) else self._lines[at]
            if self.grouped and at > start and (found := gutter.FOUND.match(line)):
                before = gutter.FOUND.match(self._lines[at - 1])
                line = line[found.end(2) :] if before and before[1] == found[1] else line
            yield f"L{at + 1}: {line}" if LOOKALIKE.match(line) else line

    def _unnumbered(self, at: int, inside: bool) -> str:
        """A line of a listing, without its number if its neighbours imply it and no doubt arises."""
        number, body = self._gutters[at], self._bodies[at]
        implied = inside and all(starmap(gutter.continues, pairwise(self._gutters[at - 1 : at + 2])))
        plain = not gutter.LISTED.match(body) and not LOOKALIKE.match(body)
        if self.thinned and implied and plain and isinstance(number, int) and number % EVERY:
            return body
        return self._lines[at].lstrip(" ")

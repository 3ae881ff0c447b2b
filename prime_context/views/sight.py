"""The text that a request shows, indexed so that a new result's runs of lines can be found in it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from prime_context.archive import ARGUMENTS, Observation, Source
from prime_context.exchanges import Exchange
from prime_context.views import gutter
from prime_context.wire.records import Image, ToolCall

MAX_COMPARED = 512 * 1024
"""Characters. Longer texts are compared only as a whole."""
CANDIDATES = 6
"""Places kept for each pair of lines, the latest ones, so that a lookup takes constant time."""


@dataclass(frozen=True, slots=True, eq=False)
class Holder:
    """A result as it is shown, or the arguments of its call."""

    place: int
    exchange: Exchange
    observation: Observation
    edition: int

    def source(self, place: int) -> Source:
        return Source(place - self.place, self.observation.number, self.edition)

    def name(self, place: int) -> str:
        """What the model can find it by, from the result at `place`."""
        if self.edition != ARGUMENTS and self.observation.view is not None:
            return self.observation.id
        distance, call = place - self.place, self.exchange.short_label(self.observation.resources)
        if self.edition == ARGUMENTS:
            return f"your call `{call}`, {distance} back" if distance else "your call"
        return f"the output of `{call}`, {distance} back" if distance > 1 else "the previous output"


class Sight:
    def __init__(self) -> None:
        self._starts: dict[tuple[str, str], list[tuple[Holder, Sequence[str], int]]] = {}
        self._texts: dict[str, Holder] = {}
        self._latest: dict[tuple[str, str], Holder] = {}
        self._images: dict[tuple[Image, ...], Holder] = {}

    def same_text(self, text: str) -> Holder | None:
        return self._texts.get(text)

    def same_call(self, call: ToolCall) -> Holder | None:
        return self._latest.get((call.name, call.arguments))

    def same_images(self, images: tuple[Image, ...]) -> Holder | None:
        return self._images.get(images)

    def add_call(self, place: int, exchange: Exchange, observation: Observation) -> None:
        holder = Holder(place, exchange, observation, ARGUMENTS)
        for text in _strings(exchange.call.arguments):
            if len(text) <= MAX_COMPARED:
                self._add(holder, text)

    def add_result(self, place: int, exchange: Exchange, observation: Observation) -> None:
        holder, text = Holder(place, exchange, observation, observation.edition), exchange.result.text
        self._latest[exchange.call.name, exchange.call.arguments] = holder
        if observation.view_kind != "repeat" and not observation.complete:
            self._texts[text] = holder
        if not observation.image_note:
            self._images[exchange.result.images] = holder
        if observation.view_kind in ("capsule", "repeat") or len(text) > MAX_COMPARED:
            return
        # A delta counts whole: what it leaves out is in the request too, and the latest reading is the one to name.
        self._add(holder, text, numbered=not observation.thinned)

    def _add(self, holder: Holder, text: str, numbered: bool = True) -> None:
        lines = text.split("\n")
        bodies = gutter.split(lines, bool(gutter.HUNK.search(text)))[1]
        for form in [bodies, lines] if numbered and bodies != lines else [bodies]:
            for at, pair in enumerate(pairwise(form)):
                places = self._starts.setdefault(pair, [])
                places.append((holder, form, at))
                del places[:-CANDIDATES]

    def longest(self, lines: Sequence[str], start: int, stop: int) -> tuple[int, Holder | None]:
        """How many of the lines from `start` to `stop` stand one after another in one place, and where."""
        best: tuple[int, Holder | None] = (0, None)
        places = self._starts.get((lines[start], lines[start + 1]), ()) if start + 1 < stop else ()
        for holder, known, at in places:
            count, most = 2, min(stop - start, len(known) - at)
            while count < most and lines[start + count] == known[at + count]:
                count += 1
            if count >= best[0]:
                best = (count, holder)
        return best


def _strings(arguments: str) -> Iterator[str]:
    """Each text of several lines in a call's arguments. A free-form tool's are one text."""
    try:
        waiting: list[Any] = [json.loads(arguments)]
    except (ValueError, RecursionError):
        waiting = [arguments]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str) and "\n" in value:
            yield value
        elif isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value

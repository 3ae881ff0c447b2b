"""Chooses each result's view once, and shows that view in every later request."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from prime_context.archive import Archive, Observation
from prime_context.config import Config
from prime_context.exchanges import Exchange, exchanges
from prime_context.output import BLOCK, encode
from prime_context.views.capsule import capsule, delta
from prime_context.views.excerpt import Excerpt
from prime_context.views.source import is_source
from prime_context.wire.records import Assistant, Message, ToolResult

log = logging.getLogger(__name__)

WORTHWHILE = 2 / 3
"""A view is used only if it is at most this share of the result: a small saving does not pay for one recovery."""
SOURCE_MAX_BYTES = 128 * 1024
"""Source beyond this size is a bundle or a dump, not something to read."""


@dataclass(slots=True)
class Shown:
    """The results of the request being built, as far as it has come."""

    count: int = 0
    whole: dict[int, Observation] = field(default_factory=dict)
    """By place among the results, those whose every line is in the request."""
    places: dict[str, int] = field(default_factory=dict)
    """The latest such place of each text."""

    def add(self, result: ToolResult, observation: Observation | None) -> ToolResult:
        view = observation.view if observation and not self._dangles(observation) else None
        if observation and view is None and not observation.complete:
            self.whole[self.count] = observation
            self.places[result.text] = self.count
        self.count += 1
        return result if view is None else replace(result, text=view)

    def _dangles(self, observation: Observation) -> bool:
        if not observation.repeats:
            return False
        original = self.whole.get(self.count - observation.distance)
        return original is None or original.number != observation.repeats


@dataclass(frozen=True, slots=True)
class Seen:
    """An archived result of a request."""

    index: int
    """Its place among the messages."""
    exchange: Exchange
    observation: Observation


@dataclass(frozen=True, slots=True)
class Projection:
    messages: list[Message]
    """One for each of the request's. Only results differ."""
    results: list[Seen]


class Projector:
    def __init__(self, archive: Archive, config: Config) -> None:
        self.config = config
        self._archive = archive
        # The last request's exchanges, so that the next one reads the disk only for what is new.
        self._recent: dict[Exchange, Observation | None] = {}
        self._unarchived: set[str] = set()

    def project(self, messages: Sequence[Message], window: int | None = None) -> Projection:
        results: list[Seen] = []
        view = list(messages)
        last_reply = max((at for at, message in enumerate(view) if isinstance(message, Assistant)), default=-1)
        uses = Counter(message.call_id for message in messages if isinstance(message, ToolResult))
        shown = Shown()
        recent: dict[Exchange, Observation | None] = {}
        for at, exchange in exchanges(messages):
            if exchange in self._recent:
                observation = self._recent[exchange]
            else:
                id_reused = uses[exchange.call.id] > 1
                observation = self._observation(exchange, shown, answered=at < last_reply, id_reused=id_reused)
            recent[exchange] = observation
            view[at] = shown.add(exchange.result, observation)
            results += [Seen(at, exchange, observation)] if observation else []
        self._recent = recent
        return Projection(view, results)

    def observe(self, call_id: str, path: str | os.PathLike[str]) -> None:
        """Archive the complete output of a call whose result the host cut. Call it before that result's first view."""
        try:
            with open(path, "rb") as file, self._archive.writing():
                number = self._archive.next_number()
                size, lines = self._archive.store(number, iter(partial(file.read, BLOCK), b""), complete=True)
                self._archive.record(Observation(number, call_id, size, lines, complete=True))
        except OSError as error:
            log.warning("Cannot archive the complete output of call %r: %s", call_id, error)

    def _observation(self, exchange: Exchange, shown: Shown, answered: bool, id_reused: bool) -> Observation | None:
        """Find or archive a result. None stands for one that is not archived and so goes through whole."""
        if exchange.call.name == self._archive.header.tool.name:
            return None
        key, data = exchange.key(), encode(exchange.result.text)
        if key in self._unarchived:
            return None
        try:
            if known := self._archive.find(key, data):
                return known
            with self._archive.writing():
                # Another process may have chosen a view while this one waited for the lock.
                if known := self._archive.find(key, data):
                    return known
                observation = replace(self._store(exchange, data, id_reused), key=key, call=exchange.label())
                # With no record of a view, a result that the model has answered was sent whole.
                if self.config.enabled and not answered:
                    observation = self._choose(exchange, observation, len(data), shown)
                self._archive.record(observation)
                return observation
        except OSError as error:
            log.warning("Cannot archive the result of call %r, so it stays whole: %s", exchange.call.id, error)
            self._unarchived.add(key)
            return None

    def _store(self, exchange: Exchange, data: bytes, id_reused: bool) -> Observation:
        """Archive a result, with the complete output that waits for it. A reused call id is no proof of that."""
        waiting = (o for o in self._archive.waiting.values() if o.call_id == exchange.call.id)
        text = exchange.result.text
        complete = next((o for o in waiting if not id_reused or self._archive.output(o).has_ends_in(text)), None)
        number = complete.number if complete else self._archive.next_number()
        size, lines = self._archive.store(number, [data], complete=False)
        return complete or Observation(number, exchange.call.id, size, lines)

    def _choose(self, exchange: Exchange, observation: Observation, size: int, shown: Shown) -> Observation:
        """Give an observation its view, if one is clearly smaller than the `size` bytes of its result."""
        call, result = exchange.call, exchange.result
        output = self._archive.output(observation)
        excerpt = Excerpt(output, observation.id, call.name, result.is_error, self.config.capsule_max_bytes)
        if not observation.complete and (place := shown.places.get(result.text)) is not None:
            original, distance = shown.whole[place], shown.count - place
            view = delta(excerpt, original.call, distance)
            chosen = replace(observation, view=view, repeats=original.number, distance=distance)
        elif output.size < self.config.min_text_bytes or (
            output.size <= SOURCE_MAX_BYTES and is_source(call, result.text)
        ):
            return observation
        else:
            view = capsule(excerpt)
            chosen = replace(observation, view=view)
        return chosen if len(encode(view)) <= WORTHWHILE * size else observation

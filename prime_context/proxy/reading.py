"""Reads only what a request adds to the one before it. The engine then meets records that it knows."""

import threading
from itertools import pairwise
from typing import cast

from prime_context.proxy.marks import Mark, mark_history
from prime_context.wire.bodies import write_body
from prime_context.wire.hiding import Hider
from prime_context.wire.places import Placed
from prime_context.wire.prefix import common_length
from prime_context.wire.records import Assistant, Json, Message

OPENING = 3
"""Items that nearly always include a reply, and so tell one conversation from another."""


def _item(place: Placed) -> int:
    return cast(int, place.path[1])


class Reader:
    def __init__(self) -> None:
        self._api = ""
        self._items: list[Json] = []
        self._placed: list[Placed] = []

    def locate(self, hider: Hider, body: Json) -> list[Placed]:
        """What `hider.api.locate(body)` returns, for a history that is a list."""
        api, key, items = hider.api, hider.HISTORY, body[hider.HISTORY]
        before = self._items if self._api == api.PATH else []
        same = common_length(before, items)
        # A reply may span several items, and a compaction item bears on the next reply. So reading starts again
        # at the item that directly follows a reply's last.
        starts = (
            _item(place)
            for place, earlier in pairwise(reversed(self._placed))
            if isinstance(earlier.record, Assistant) and not isinstance(place.record, Assistant)
        )
        start = next((at for at in starts if at < same), 0)
        added = api.locate({key: items[start:]})
        self._placed = [
            *(place for place in self._placed if _item(place) < start),
            *(Placed(place.record, (key, start + _item(place), *place.path[2:]), place.write) for place in added),
        ]
        self._api, self._items = api.PATH, items
        return [*api.locate({**body, key: []}), *self._placed]


class Arrivals:
    """Reads and marks the histories that clients send, before their conversation is known. Safe from any thread."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._recent: dict[int, tuple[Reader, list[Message], list[Mark]]] = {}

    def read(self, hider: Hider) -> tuple[list[Placed], list[Mark]]:
        items = hider.items()
        # Only a guess at which earlier request is worth comparing with.
        key = hash(write_body(items[:OPENING]))
        with self._lock:
            reader, before, marks = self._recent.pop(key, (Reader(), [], []))
        placed = reader.locate(hider, {**hider.body, hider.HISTORY: items})
        history = [place.record for place in placed]
        same = common_length(before, history)
        marks = mark_history(history[same:], marks[:same])
        with self._lock:
            self._recent[key] = (reader, history, marks)
            if len(self._recent) > self._most:
                del self._recent[next(iter(self._recent))]
        return placed, marks

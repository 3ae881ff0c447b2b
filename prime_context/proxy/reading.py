"""Reads only what a request adds to the one before it. The engine then meets records that it knows."""

from typing import cast

from prime_context.wire.hiding import Hider
from prime_context.wire.places import Placed
from prime_context.wire.records import Assistant, Json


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
        pairs = enumerate(zip(items, before, strict=False))
        same = next((at for at, (new, old) in pairs if new != old), min(len(items), len(before)))
        # A reply may span several items, so reading starts again at one that is no part of a reply.
        starts = (_item(place) for place in reversed(self._placed) if not isinstance(place.record, Assistant))
        start = next((at for at in starts if at < same), 0)
        added = api.locate({key: items[start:]})
        self._placed = [
            *(place for place in self._placed if _item(place) < start),
            *(Placed(place.record, (key, start + _item(place), *place.path[2:]), place.write) for place in added),
        ]
        self._api, self._items = api.PATH, items
        return [*api.locate({**body, key: []}), *self._placed]

"""One conversation behind the proxy: its engine, and what its client does not know of the history."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from prime_context.engine import Engine
from prime_context.proxy.marks import Mark, digest
from prime_context.proxy.reading import Reader
from prime_context.recovery.tool import RecoveryError
from prime_context.wire.apis import with_view
from prime_context.wire.content import arguments_object
from prime_context.wire.hiding import Hider
from prime_context.wire.places import Placed
from prime_context.wire.records import Assistant, Json, System, ToolCall, ToolResult

# Kinds of note in the archive's journal.
JOINED, HIDDEN, DROPPED = "proxy_joined", "proxy_hidden", "proxy_dropped"


@dataclass
class Conversation:
    """Hold `lock` to use it."""

    id: str
    engine: Engine
    lock: threading.Lock = field(default_factory=threading.Lock)
    reader: Reader = field(default_factory=Reader)

    def remember(self, hider: Hider, mark: Mark, said: list[Json], results: list[Json]) -> None:
        """Record what really passed, for the reply that the client will hold in its place."""
        self.engine.note(
            HIDDEN, {"api": hider.api.PATH, "key": mark.key, "alias": mark.alias, "said": said, "results": results}
        )

    def hides(self, mark: Mark) -> bool:
        """Whether an earlier reply that looked the same stood for an exchange. The later one must overrule it."""
        return any(note["key"] == mark.key for note in self.engine.notes(HIDDEN))

    def restore(self, hider: Hider, placed: Sequence[Placed], marks: Sequence[Mark]) -> list[Json]:
        """The client's history with the hidden exchanges put back."""
        items = hider.items()
        notes = (note for note in self.engine.notes(HIDDEN) if note["api"] == hider.api.PATH)
        hidden = {name: note for note in notes for name in (note["key"], note["alias"]) if name}
        # From the end, so that the places of the others hold.
        for place, mark in zip(reversed(placed), reversed(marks), strict=True):
            if isinstance(place.record, Assistant) and (note := hidden.get(mark.key) or hidden.get(mark.alias)):
                hider.put_back(items, cast(int, place.path[1]), note["said"], note["results"])
        return items

    def drop_reasoning(self, signatures: Sequence[str]) -> None:
        self.engine.note(DROPPED, {"signatures": list(map(digest, signatures))})

    def without_dropped(self, hider: Hider, items: list[Json]) -> list[Json]:
        dropped = {signature for note in self.engine.notes(DROPPED) for signature in note["signatures"]}
        return hider.with_reasoning(items, lambda signature: digest(signature) not in dropped) if dropped else items

    def project(self, hider: Hider, items: list[Json], purpose: str, branch: str) -> Json:
        body = hider.request(self.without_dropped(hider, items), self.engine.tool)
        placed = self.reader.locate(hider, body)
        records = [place.record for place in placed]
        # A model that cannot call the tool gets new results whole. So does any result that a reply already follows.
        closing = [Assistant()] if purpose == "solve" and not hider.may_call() else []
        view = self.engine.view([*records, *closing], purpose=purpose, branch=branch)
        view = view[: len(view) - len(closing)]
        if self.engine.notes(JOINED):
            # The system prompt is part of the history that came before the proxy.
            view = view[len(view) - len(records) :]
            view[0] = records[0] if isinstance(records[0], System) else view[0]
        return with_view(hider.api, body, placed, view)

    def answer(self, call: ToolCall) -> ToolResult:
        try:
            answer = self.engine.answer(arguments_object(call.arguments or "{}"))
        except RecoveryError as error:
            # Only Messages has a field for it.
            return ToolResult(call.id, f"Error: {error}", is_error=True)
        return ToolResult(call.id, answer.text, images=tuple(answer.images))

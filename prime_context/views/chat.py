"""Chat Completions messages as records, and a view of those as messages again, with all but the changed text kept."""

import copy
from collections.abc import Sequence

from prime_context.wire import chat
from prime_context.wire.apis import with_view
from prime_context.wire.prefix import common_length
from prime_context.wire.records import Json, Message


class ChatReader:
    """Reads only what differs from the request before. Records that are the same objects compare at no cost."""

    def __init__(self) -> None:
        self._messages: list[Json] = []
        self._records: list[Message] = []

    def read(self, messages: Sequence[Json]) -> list[Message]:
        same = common_length(self._messages, messages)
        records = self._records[:same] + [chat.read_message(message) for message in messages[same:]]
        # Copies, since a caller may change its messages in place.
        self._messages[same:], self._records = copy.deepcopy(list(messages[same:])), records
        return records


def write_view(messages: Sequence[Json], records: Sequence[Message], view: Sequence[Message]) -> list[Json]:
    added = len(view) - len(records)
    changed = [at for at, record in enumerate(records) if view[added + at] is not record]
    placed = [chat.place(at, records[at]) for at in changed]
    shown = [*view[:added], *(view[added + at] for at in changed)]
    return list(with_view(chat, {"messages": list(map(dict, messages))}, placed, shown)["messages"])

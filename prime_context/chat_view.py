"""Puts a view back into the Chat Completions messages that it was made from, keeping all but the changed text."""

from collections.abc import Sequence

from prime_context.wire import chat
from prime_context.wire.apis import with_view
from prime_context.wire.records import Json, Message


def write_view(messages: Sequence[Json], records: Sequence[Message], view: Sequence[Message]) -> list[Json]:
    body = {"messages": list(map(dict, messages))}
    return list(with_view(chat, body, list(map(chat.place, range(len(records)), records)), view)["messages"])

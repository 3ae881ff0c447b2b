"""Puts a view back into the Chat Completions messages that it was made from, keeping all but the changed text."""

from collections.abc import Sequence

from prime_context.wire.chat import write_message
from prime_context.wire.records import Json, Message, System


def write_view(messages: Sequence[Json], records: Sequence[Message], view: Sequence[Message]) -> list[Json]:
    added = len(view) - len(records)
    changed = (_with_text(*triple) for triple in zip(messages, records, view[added:], strict=True))
    return [*map(write_message, view[:added]), *changed]


def _with_text(message: Json, before: Message, after: Message) -> Json:
    if after.text == before.text:
        return dict(message)
    parts = message.get("content")
    if not isinstance(parts, list):
        return {**message, "content": after.text}
    if isinstance(after, System):
        # The policy gets a part of its own, so the host's parts and their cache markers stay as they are.
        return {**message, "content": [*parts, {"type": "text", "text": after.text[len(before.text) :].lstrip()}]}
    return {**message, "content": _merge_text(parts, after.text)}


def _merge_text(parts: list[Json], text: str) -> list[Json]:
    """One part for all the text, with the fields of each. It stands last of them, where a cache marker belongs."""
    texts = [at for at, part in enumerate(parts) if isinstance(part.get("text"), str)]
    merged = {key: value for at in texts for key, value in parts[at].items()} | {"text": text}
    return [merged if at == texts[-1] else part for at, part in enumerate(parts) if at not in texts[:-1]]

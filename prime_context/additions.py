"""Text that the engine adds to a message once, and that then stands there in every later request."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

from prime_context.archive import Archive
from prime_context.output import encode
from prime_context.wire.records import Assistant, Json, Message, System, ToolResult, User


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _mark(message: Message) -> str:
    match message:
        case System():
            # Hosts put the date and the like in it, which does not make another history.
            return "system"
        case User():
            facts: list[object] = ["user"]
        case Assistant():
            facts = ["assistant", [(call.id, call.name, call.arguments) for call in message.calls]]
        case ToolResult():
            facts = ["result", message.call_id, message.is_error]
    return _digest(encode(json.dumps(facts) + message.text))


def chain(key: str, mark: str) -> str:
    return _digest(f"{key} {mark}".encode())


class Keys:
    """Names the messages of the latest request. Only what differs from the request before is hashed."""

    def __init__(self) -> None:
        self.marks: list[str] = []
        """Of each message alone."""
        self.keys: list[str] = []
        """Of each message with everything before it."""
        self._messages: Sequence[Message] = ()

    def read(self, messages: Sequence[Message]) -> None:
        pairs = enumerate(zip(messages, self._messages, strict=False))
        same = next((at for at, (a, b) in pairs if a is not b and a != b), min(len(messages), len(self._messages)))
        del self.marks[same:], self.keys[same:]
        for message in messages[same:]:
            self.marks.append(_mark(message))
            self.keys.append(chain(self.keys[-1] if self.keys else "", self.marks[-1]))
        self._messages = list(messages)


class Additions:
    """An addition lasts as long as the history up to its message does. One to the system prompt outlasts compaction."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._by_key: dict[str, dict[str, Json]] = {}
        self._taken = 0

    def add(self, key: str, kind: str, text: str, *, instead: bool = False) -> None:
        """Only the first text of a kind counts. The message must not have been sent yet. Raises `OSError`."""
        with self._archive.writing():
            if kind not in self._current().get(key, {}):
                self._archive.note("addition", {"key": key, "kind": kind, "text": text, "instead": instead})

    def apply(self, messages: Sequence[Message], keys: Sequence[str]) -> list[Message]:
        view = list(messages)
        if by_key := self._current():
            for at, key in enumerate(keys):
                for note in by_key.get(key, {}).values():
                    text = note["text"] if note["instead"] else f"{view[at].text}\n\n{note['text']}"
                    view[at] = replace(view[at], text=text)
        return view

    def _current(self) -> dict[str, dict[str, Json]]:
        notes = self._archive.notes["addition"]
        for note in notes[self._taken :]:
            self._by_key.setdefault(note["key"], {})[note["kind"]] = note
        self._taken = len(notes)
        return self._by_key

"""Text that the engine adds to a message once, and that then stands there in every later request."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from prime_context.archive.journal import Archive
from prime_context.wire.records import Json, Message, System

NOTE = "addition"


class Additions:
    """Additions are stored by a digest of the message and its history, so compaction drops them."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._by_key: dict[str, dict[str, Json]] = {}
        self._taken = 0

    def add(self, key: str, kind: str, text: str, *, instead: bool = False, on: str | None = None) -> None:
        """Only the first text of a kind counts. The message must be unsent, and the archive's lock held.

        `on` is the key of an earlier message, which shows the text only in a history that leads to `key`.
        """
        if kind not in self._current().get(key, {}):
            self._archive.note(NOTE, {"key": key, "kind": kind, "text": text, "instead": instead, "on": on})

    def append(self, key: str, kind: str, text: str) -> None:
        """`add`, taking the lock."""
        with self._archive.writing():
            self.add(key, kind, text)

    def forget(self, keys: Sequence[str]) -> None:
        """For messages that a host sends again in a new history. Needs the lock."""
        if found := [key for key in keys if key in self._current()]:
            self._archive.note(NOTE, {"forget": found})

    def apply(self, messages: Sequence[Message], keys: Sequence[str]) -> list[Message]:
        view = list(messages)
        if by_key := self._current():
            for at, key in enumerate(keys):
                if key in by_key and not isinstance(view[at], System):
                    for note in by_key[key].values():
                        on = keys.index(note["on"]) if note["on"] else at
                        text = note["text"] if note["instead"] else f"{view[on].text}\n\n{note['text']}"
                        view[on] = replace(view[on], text=text)
        return view

    def counts(self) -> Counter[str]:
        return Counter(note["kind"] for note in self._archive.notes[NOTE] if "kind" in note)

    def _current(self) -> dict[str, dict[str, Json]]:
        notes = self._archive.notes[NOTE]
        for note in notes[self._taken :]:
            for key in note.get("forget", ()):
                self._by_key.pop(key, None)
            if "key" in note:
                self._by_key.setdefault(note["key"], {})[note["kind"]] = note
        self._taken = len(notes)
        return self._by_key

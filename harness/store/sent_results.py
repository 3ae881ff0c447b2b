"""Notes each tool result as the model was really sent it, whatever the arm says of itself."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from prime_context.wire.records import Message, ToolResult

SEEN_FILE = "seen.jsonl"


class SentResults:
    """A line for each result when it is first sent, and another whenever its text changes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._latest: dict[str, int] = {}

    def note(self, messages: Iterable[Message], call: int) -> None:
        # Where a provider uses an id again, only its newest result is noted.
        results = {message.call_id: message.text for message in messages if isinstance(message, ToolResult)}
        with self._path.open("a") as file:
            for call_id, text in results.items():
                if self._latest.get(call_id) != hash(text):
                    self._latest[call_id] = hash(text)
                    file.write(json.dumps({"call": call, "id": call_id, "text": text}) + "\n")


def read_sent_results(path: Path) -> Iterator[tuple[str, int, str]]:
    """A result's id, the first call that held this text, and the text."""
    if path.exists():
        with path.open("rb") as file:
            for record in map(json.loads, file):
                yield record["id"], record["call"], record["text"]

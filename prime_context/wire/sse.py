"""Server-sent events that carry JSON."""

import json
import re
from collections.abc import Iterable, Iterator

from prime_context.wire.records import Json

BLANK_LINE = re.compile(rb"\r?\n\r?\n")


class Frames:
    """Cuts a stream, as it arrives, into the bytes of one event or comment each."""

    def __init__(self) -> None:
        self.rest = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        searched = max(0, len(self.rest) - 3)
        self.rest += data
        while blank := BLANK_LINE.search(self.rest, searched):
            yield bytes(self.rest[: blank.end()])
            del self.rest[: blank.end()]
            searched = 0


def read_events(stream: bytes) -> Iterator[Json]:
    """The events of a whole stream. One that the stream's end cut short is dropped, as the standard says."""
    data: list[bytes] = []
    for line in stream.splitlines():
        if line.startswith(b"data:"):
            data.append(line[5:].strip())
        elif not line:
            if any(data) and data != [b"[DONE]"]:
                yield json.loads(b"\n".join(data))
            data = []


def write_event(event: Json) -> bytes:
    """An event with a `type` is named after it."""
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def write_events(events: Iterable[Json]) -> bytes:
    """Events without a `type` are Chat chunks, which end with `[DONE]`."""
    whole = list(events)
    return b"".join(map(write_event, whole)) + (b"" if whole and "type" in whole[-1] else b"data: [DONE]\n\n")

"""Server-sent events that carry JSON."""

import json
from collections.abc import Iterable, Iterator

from prime_context.wire.records import Json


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


def write_events(events: Iterable[Json]) -> bytes:
    """Events with a `type` are named after it. Those without are Chat chunks, which end with `[DONE]`."""
    parts, named = [], False
    for event in events:
        if named := "type" in event:
            parts.append(f"event: {event['type']}\n")
        parts.append(f"data: {json.dumps(event)}\n\n")
    return "".join(parts if named else [*parts, "data: [DONE]\n\n"]).encode()

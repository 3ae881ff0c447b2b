"""The tool results of a request, each with the call that it answers."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from prime_context.output import encode, encoded_blocks
from prime_context.wire.content import arguments_object
from prime_context.wire.records import Assistant, Message, ToolCall, ToolResult

LABEL_BYTES, SHORT_LABEL_BYTES = 120, 60


@dataclass(frozen=True)
class Exchange:
    """What identifies a result from one request to the next. Hosts reuse call ids, and compaction moves things."""

    call: ToolCall
    result: ToolResult
    occurrence: int
    """How many exchanges earlier in the request are the same in every other way."""

    @cached_property
    def key(self) -> str:
        facts = [self.call.id, self.call.name, self.call.arguments, self.result.is_error, self.occurrence]
        digest = hashlib.sha256(json.dumps(facts).encode())
        for text in (self.result.text, *(image.data for image in self.result.images)):
            for block in encoded_blocks(text):
                digest.update(block)
        return digest.hexdigest()

    def label(self) -> str:
        """The call, on one short line."""
        return _clipped(f"{self.call.name} {self.call.arguments}", LABEL_BYTES)

    def short_label(self, resources: Sequence[str]) -> str:
        """The start of the command, or the tool and the name of its file."""
        command = arguments_object(self.call.arguments).get("command")
        files = (PurePosixPath(resource).name for resource in resources[:1])
        return _clipped(command if isinstance(command, str) else " ".join([self.call.name, *files]), SHORT_LABEL_BYTES)


def _clipped(text: str, size: int) -> str:
    data = encode(" ".join(text[: 10 * size].split()))
    return data[:size].decode("utf-8", "ignore") + ("..." if len(data) > size else "")


def exchanges(messages: Sequence[Message]) -> Iterator[tuple[int, Exchange]]:
    """Each result with its index. Calls of one turn that share an id are answered in order."""
    waiting: dict[str, list[ToolCall]] = {}
    seen: Counter[tuple[ToolCall, ToolResult]] = Counter()
    for index, message in enumerate(messages):
        if isinstance(message, Assistant):
            waiting.update({call.id: [] for call in message.calls})
            for call in message.calls:
                waiting[call.id].append(call)
        elif isinstance(message, ToolResult):
            calls = waiting.get(message.call_id)
            call = calls.pop(0) if calls else ToolCall(message.call_id, "unknown", "")
            yield index, Exchange(call, message, seen[call, message])
            seen[call, message] += 1

"""The tool results of a request, each with the call that it answers."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prime_context.output import encode
from prime_context.wire.records import Assistant, Message, ToolCall, ToolResult

LABEL_BYTES = 120


@dataclass(frozen=True, slots=True)
class Exchange:
    """What identifies a result from one request to the next. Hosts reuse call ids, and compaction moves things."""

    call: ToolCall
    result: ToolResult
    occurrence: int
    """How many exchanges earlier in the request are the same in every other way."""

    def key(self) -> str:
        facts = [self.call.id, self.call.name, self.call.arguments, self.result.is_error, self.occurrence]
        digest = hashlib.sha256(json.dumps(facts).encode())
        digest.update(encode(self.result.text))
        return digest.hexdigest()

    def label(self) -> str:
        """The call, on one short line."""
        label = encode(" ".join(f"{self.call.name} {self.call.arguments}".split()))
        return label[:LABEL_BYTES].decode("utf-8", "ignore") + ("..." if len(label) > LABEL_BYTES else "")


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

"""The tool results of a request, each with the call that it answers."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from prime_context.archive.output import encode, encoded_blocks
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


class Horizon(NamedTuple):
    """After a provider's compaction: the first exchange whose result the model still sees, and whose call it sees."""

    result: int = 0
    call: int = 0


class History:
    """The exchanges of a list of messages that grows, so that each message is looked at once."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.exchanges: list[tuple[int, Exchange]] = []
        """Each with the index of its result."""
        self.uses: Counter[str] = Counter()
        """How many results have each call id."""
        self.last_reply = -1
        self._horizons = [Horizon()]
        self._waiting: dict[str, list[ToolCall]] = {}
        self._seen: Counter[tuple[ToolCall, ToolResult]] = Counter()

    def leads_to(self, messages: Sequence[Message]) -> bool:
        return list(messages[: len(self.messages)]) == self.messages

    def horizon(self, place: int) -> Horizon:
        """For the exchange at `place`: where the provider last compacted the history before it."""
        return next(horizon for horizon in reversed(self._horizons) if horizon.result <= place)

    def grow_to(self, messages: Sequence[Message]) -> None:
        """Calls of one turn that share an id are answered in order."""
        for index, message in enumerate(messages[len(self.messages) :], len(self.messages)):
            if isinstance(message, Assistant):
                self.last_reply = index
                if message.compacted:
                    # The summary may have come after the reply's own calls.
                    self._horizons.append(Horizon(len(self.exchanges), len(self.exchanges) + len(message.calls)))
                self._waiting.update({call.id: [] for call in message.calls})
                for call in message.calls:
                    self._waiting[call.id].append(call)
            elif isinstance(message, ToolResult):
                calls = self._waiting.get(message.call_id)
                call = calls.pop(0) if calls else ToolCall(message.call_id, "unknown", "")
                self.exchanges.append((index, Exchange(call, message, self._seen[call, message])))
                self._seen[call, message] += 1
                self.uses[call.id] += 1
            self.messages.append(message)

"""Digests by which a client's history is known again. They leave out what clients change from request to request:
the system prompt, the tools, cache markers, the spelling of content, and white space in what the model said."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prime_context.output import encode
from prime_context.wire.content import arguments_object
from prime_context.wire.records import Assistant, Message, System, ToolCall, ToolResult, User

RANDOM_ID = re.compile(r"[A-Za-z0-9-]{20}")
"""Hosted providers make up call ids that no other conversation has. Local servers may simply count."""
ASKS_FOR_SUMMARY = re.compile(
    r"(summary of|summari[sz]e)[^.]{0,40}conversation|conversation[^.]{0,60}your summary|checkpoint compaction",
    re.IGNORECASE,
)
SUMMARY = "summary-"
"""How the alias of a summary begins."""
SUMMARY_LINES = 3
SUMMARY_CHARACTERS = 60


@dataclass(frozen=True, slots=True)
class Mark:
    key: str
    """Stands for a message and all before it."""
    alias: str | None = None
    """Stands for a reply wherever it is, so that it is found after the client has cut or edited what came before."""


def digest(*parts: str) -> str:
    return hashlib.sha256(encode("\0".join(parts))).hexdigest()[:32]


def _call(call: ToolCall) -> str:
    # Clients tidy up arguments, so these count only if the id tells nothing.
    if RANDOM_ID.search(call.id):
        return call.id
    return json.dumps([call.id, call.name, arguments_object(call.arguments)], sort_keys=True)


def mark_reply(before: str, reply: Assistant) -> Mark:
    if not reply.calls:
        return Mark(digest(before, "said", "".join(reply.text.split())))
    calls = list(map(_call, reply.calls))
    return Mark(digest(before, "called", *calls), digest(*calls) if RANDOM_ID.search(reply.calls[0].id) else None)


def mark_history(history: Sequence[Message]) -> list[Mark]:
    marks, last = [], Mark("")
    for message in history:
        match message:
            case Assistant():
                last = mark_reply(last.key, message)
            case System():
                last = Mark(last.key)
            case User(text):
                last = Mark(digest(last.key, "user", text.strip()))
            case ToolResult(call_id, text):
                last = Mark(digest(last.key, "result", call_id, text.strip()))
        marks.append(last)
    return marks


def asks_for_summary(history: Sequence[Message]) -> bool:
    last = next((message for message in reversed(history) if not isinstance(message, System)), None)
    return isinstance(last, User) and bool(ASKS_FOR_SUMMARY.search(last.text))


def _lines(text: str) -> list[str]:
    """Hosts put words of their own around a summary, and take its tags away."""
    return [line for line in map(str.strip, re.sub(r"</?\w+>", "\n", text).splitlines()) if line]


def summary_alias(summary: str) -> str | None:
    """Stands for a summary's last lines, if they say enough to belong to one conversation."""
    end = _lines(summary)[-SUMMARY_LINES:]
    return SUMMARY + digest(*end) if len("".join(end)) >= SUMMARY_CHARACTERS else None


def sealed_alias(summary: str) -> str:
    """Stands for a summary that comes back exactly, because the client cannot read it."""
    return digest("sealed", summary)


def summary_aliases(history: Sequence[Message]) -> Iterator[str]:
    """Every alias that a summary in the user's messages could have."""
    for message in reversed(history):
        if isinstance(message, User):
            lines = _lines(message.text)
            for end in range(len(lines), 0, -1):
                for start in range(max(0, end - SUMMARY_LINES), end):
                    yield SUMMARY + digest(*lines[start:end])

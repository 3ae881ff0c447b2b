"""Digests by which a client's history is known again. They leave out what clients change from request to request:
the system prompt, the tools, cache markers, the spelling of content, and white space in what the model said."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from prime_context.output import encode
from prime_context.wire.content import arguments_object
from prime_context.wire.records import Assistant, Message, System, ToolCall, ToolResult, User

RANDOM_ID = re.compile(r"[A-Za-z0-9-]{20}")
"""Hosted providers make up call ids that no other conversation has. Local servers may simply count."""


@dataclass(slots=True)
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


def mark_history(history: Sequence[Message], earlier: Sequence[Mark]) -> list[Mark]:
    """The marks of what came earlier, then one for each of these messages."""
    marks, last = list(earlier), earlier[-1] if earlier else Mark("")
    for message in history:
        match message:
            case Assistant():
                last = mark_reply(last.key, message)
            case System():
                last = Mark(last.key)
            case User(text):
                last = Mark(digest(last.key, "user", text.strip()))
            case ToolResult(call_id, text):
                # Results are most of a request, and a random id says enough.
                last = Mark(digest(last.key, "result", call_id, "" if RANDOM_ID.search(call_id) else text.strip()))
        marks.append(last)
    return marks

"""Digests by which a client's history is known again. They leave out what clients change from request to request:
the system prompt, the tools, cache markers, the spelling of content, and white space in what the model said."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from prime_context.archive.output import encode
from prime_context.wire.content import arguments_object
from prime_context.wire.records import Assistant, Message, System, ToolCall, ToolResult, User

LONG_ID = re.compile(r"[A-Za-z0-9-]{20}")
PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
LEAST_PIECES = 5


@dataclass(slots=True)
class Mark:
    key: str
    """Stands for a message and all before it. A long call id stands in for that call's arguments and result."""
    alias: str | None = None
    """Stands for a reply wherever it is, so that it is found after the client has cut or edited what came before."""
    exact: str = ""
    """Like `key`, with every argument, result and image. The two are equal if `key` leaves none out."""


@dataclass(frozen=True, slots=True)
class Sender:
    """Digests of what a request has besides its history. Both may change in the course of a conversation."""

    account: str
    """Its credentials and the proxy's working directory."""
    system: str

    @classmethod
    def of(cls, account: str, history: Sequence[Message]) -> "Sender":
        return cls(account, digest(*(message.text for message in history if isinstance(message, System))))


def digest(*parts: str) -> str:
    return hashlib.sha256(encode("\0".join(parts))).hexdigest()[:32]


def _has_random_id(call: ToolCall) -> bool:
    """A random id keeps changing between letters and digits. A counted one may be long too, by a name or by zeros."""
    runs = re.findall(r"[A-Za-z0-9-]{20,}", call.id.replace(call.name, ":") if len(call.name) > 3 else call.id)
    return any(len(PIECE.findall(run)) >= LEAST_PIECES for run in runs)


def _spell(call: ToolCall) -> str:
    return json.dumps([call.id, call.name, arguments_object(call.arguments)], sort_keys=True)


def _after(before: Mark, *parts: str) -> Mark:
    return Mark(digest(before.key, *parts), exact=digest(before.exact, *parts))


def mark_reply(before: Mark, reply: Assistant) -> Mark:
    if not reply.calls:
        return _after(before, "said", "".join(reply.text.split()))
    # Clients tidy up arguments.
    calls = [call.id if LONG_ID.search(call.id) else _spell(call) for call in reply.calls]
    alias = digest(*calls) if _has_random_id(reply.calls[0]) else None
    return Mark(digest(before.key, "called", *calls), alias, digest(before.exact, "called", *map(_spell, reply.calls)))


def _mark_result(before: Mark, result: ToolResult) -> Mark:
    text = result.text.strip()
    key = digest(before.key, "result", result.call_id, "" if LONG_ID.search(result.call_id) else text)
    images = (image.data for image in result.images)
    return Mark(key, exact=digest(before.exact, "result", result.call_id, text, *images))


def mark_history(history: Sequence[Message], earlier: Sequence[Mark]) -> list[Mark]:
    """The marks of what came earlier, then one for each of these messages."""
    marks, last = list(earlier), earlier[-1] if earlier else Mark("")
    for message in history:
        match message:
            case Assistant():
                last = mark_reply(last, message)
            case System():
                last = Mark(last.key, exact=last.exact)
            case User(text):
                last = _after(last, "user", text.strip())
            case ToolResult():
                last = _mark_result(last, message)
        marks.append(last)
    return marks

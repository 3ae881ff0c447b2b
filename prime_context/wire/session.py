"""Transcripts in the version 3 JSONL format of pi and Prime Agent: a header, then entries linked into a tree."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from prime_context.wire.content import WireError, arguments_object, text_of
from prime_context.wire.records import Assistant, Json, Message, Reply, ToolCall, ToolResult, User

VERSION = 3
API_NAMES = {"chat": "openai-completions", "responses": "openai-responses", "messages": "anthropic-messages"}


@dataclass(frozen=True, slots=True)
class Summary:
    """A compaction."""

    text: str


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text else []


def write_user(message: User) -> Json:
    return {"role": "user", "content": _text(message.text)}


def write_result(result: ToolResult, tool: str) -> Json:
    fields = {"toolCallId": result.call_id, "toolName": tool, "isError": result.is_error}
    return {"role": "toolResult", "content": _text(result.text), **fields}


def write_reply(reply: Reply, api: str, provider: str, model: str) -> Json:
    said, usage = reply.message, reply.usage
    calls = [
        {"type": "toolCall", "id": call.id, "name": call.name, "arguments": arguments_object(call.arguments)}
        for call in said.calls
    ]
    message: Json = {"role": "assistant", "content": _text(said.text) + calls}
    message |= {"api": API_NAMES[api], "provider": provider, "model": model}
    message["stopReason"] = "length" if reply.stop == "length" else "toolUse" if calls else "stop"
    if usage:
        cache = {"cacheRead": usage.cache_read, "cacheWrite": usage.cache_write}
        message["usage"] = {"input": usage.input, "output": usage.output, **cache, "totalTokens": usage.total}
    if said.native:
        message["native"] = list(said.native)
    return message


def read_messages(path: Path) -> Iterator[Message | Summary]:
    """What the user, the model and the tools said, and the summaries of it, in the order of the file."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                entry = json.loads(line)
                message: Message | Summary | None = None
                if entry["type"] == "message":
                    message = _read_message(entry["message"])
                elif entry["type"] == "compaction":
                    message = Summary(entry["summary"])
            except (ValueError, KeyError, TypeError) as error:
                raise WireError(f"{path}:{number}: not a transcript entry") from error
            if message:
                yield message


def _read_message(message: Json) -> Message | None:
    match message["role"]:
        case "user":
            return User(text_of(message["content"]))
        case "toolResult":
            return ToolResult(message["toolCallId"], text_of(message["content"]), message["isError"])
        case "assistant":
            calls = (
                ToolCall(block["id"], block["name"], json.dumps(block["arguments"], ensure_ascii=False))
                for block in message["content"]
                if block["type"] == "toolCall"
            )
            return Assistant(text_of(message["content"]), tuple(calls), tuple(message.get("native", ())))
    return None

"""The entries and messages of pi's and Prime Agent's transcripts, as records. `tree` reads a whole file."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from prime_context.wire.content import MALFORMED, WireError, are_counts, arguments_object, text_of
from prime_context.wire.records import Assistant, Image, Json, Message, Reply, ToolCall, ToolResult, Usage, User

VERSION = 3
API_NAMES = {"chat": "openai-completions", "responses": "openai-responses", "messages": "anthropic-messages"}
COMPACTED = (
    "The conversation history before this point was compacted into the following summary:\n\n<summary>\n{}\n</summary>"
)
BRANCHED = "The following is a summary of a branch that this conversation came back from:\n\n<summary>\n{}</summary>"
NO_RESULT = "No result: the call was interrupted. It may have run in part or in whole."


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
    images = [{"type": "image", "data": image.data, "mimeType": image.media_type} for image in result.images]
    return {"role": "toolResult", "content": _text(result.text) + images, **fields}


def write_reply(reply: Reply, api: str, provider: str, model: str) -> Json:
    said, usage = reply.message, reply.usage or Usage()
    calls = [
        {"type": "toolCall", "id": call.id, "name": call.name, "arguments": arguments_object(call.arguments)}
        for call in said.calls
    ]
    message: Json = {"role": "assistant", "content": _text(said.text) + calls}
    message |= {"api": API_NAMES[api], "provider": provider, "model": model}
    message["stopReason"] = "length" if reply.stop == "length" else "toolUse" if calls else "stop"
    # pi cannot total a transcript that lacks any of these, and itself writes 0 for what it does not know.
    counts = {"input": usage.input, "output": usage.output}
    counts |= {"cacheRead": usage.cache_read, "cacheWrite": usage.cache_write}
    message["usage"] = {**counts, "totalTokens": usage.total, "cost": dict.fromkeys([*counts, "total"], 0)}
    if said.native:
        message["native"] = list(said.native)
    return message


def read_message(message: Json) -> Message | None:
    """One of pi's messages as its model is sent it. None for one that it is not sent, and for the system prompt."""
    content = message.get("content")
    blocks = content if isinstance(content, list) else []
    match message["role"]:
        case "user" | "custom" | "hookMessage":
            return User(text_of(content))
        case "toolResult":
            images = tuple(Image(block["mimeType"], block["data"]) for block in blocks if block["type"] == "image")
            return ToolResult(message["toolCallId"], text_of(content), bool(message.get("isError")), images)
        case "assistant" if message.get("stopReason") not in ("aborted", "error"):
            calls = tuple(_read_call(block) for block in blocks if block["type"] == "toolCall")
            return Assistant(text_of(content), calls, tuple(message.get("native", ())))
        case "bashExecution" if not message.get("excludeFromContext"):
            return User(_describe_command(message))
        case "compactionSummary":
            return User(COMPACTED.format(message["summary"]))
        case "branchSummary":
            return User(BRANCHED.format(message["summary"]))
    return None


def _read_call(block: Json) -> ToolCall:
    return ToolCall(block["id"], block["name"], json.dumps(block["arguments"], ensure_ascii=False))


def _describe_command(ran: Json) -> str:
    """A shell command that the user ran, in pi's words."""
    parts = [f"Ran `{ran['command']}`\n" + (f"```\n{ran['output']}\n```" if ran.get("output") else "(no output)")]
    if ran.get("cancelled"):
        parts.append("(command cancelled)")
    elif ran.get("exitCode"):
        parts.append(f"Command exited with code {ran['exitCode']}")
    if ran.get("truncated"):
        path = ran.get("fullOutputPath")
        parts.append(f"[Output truncated. Full output: {path}]" if path else "[Output truncated]")
    return "\n\n".join(parts)


def read_usage(holder: Json) -> Usage | None:
    """What the host recorded for a reply, a compaction or a branch summary."""
    usage = holder.get("usage") or {}
    counts = [usage.get(key, 0) for key in ("input", "cacheRead", "cacheWrite", "output")]
    return Usage(*counts) if are_counts(*counts) and any(counts) else None


def read_entry(entry: Json) -> Message | None:
    """What an entry adds to the model's history, if anything."""
    match entry["type"]:
        case "message":
            return read_message(entry["message"])
        case "custom_message":
            return User(text_of(entry.get("content")))
        case "compaction":
            return User(COMPACTED.format(entry["summary"]))
        case "branch_summary" if entry.get("summary"):
            return User(BRANCHED.format(entry["summary"]))
    return None


def paired(history: Iterable[tuple[str, Message]]) -> Iterator[tuple[str, Message]]:
    """A history, by entry id, in which each call has one result and each result a call, as providers require."""
    waiting: list[str] = []
    last = ""
    for key, message in history:
        if not isinstance(message, ToolResult):
            yield from ((last, ToolResult(call_id, NO_RESULT, True)) for call_id in waiting)
            waiting = [call.id for call in message.calls] if isinstance(message, Assistant) else []
        elif message.call_id in waiting:
            waiting.remove(message.call_id)
        else:
            continue
        last = key
        yield key, message
    yield from ((last, ToolResult(call_id, NO_RESULT, True)) for call_id in waiting)


def read_messages(path: Path) -> Iterator[Message | Summary]:
    """What the user, the model and the tools said, and the summaries of it, in the order of the file."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                entry = json.loads(line)
                message: Message | Summary | None = None
                if entry["type"] == "message":
                    message = read_message(entry["message"])
                elif entry["type"] == "compaction":
                    message = Summary(entry["summary"])
            except MALFORMED as error:
                raise WireError(f"{path}:{number}: not a transcript entry") from error
            if message:
                yield message

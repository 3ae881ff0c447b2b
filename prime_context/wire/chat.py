"""OpenAI Chat Completions."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby

from prime_context.wire import claude
from prime_context.wire.chat_stream import extend, numbered
from prime_context.wire.content import (
    WireError,
    inclusive_usage,
    read_data_url,
    text_of,
    write_data_url,
    write_inclusive_usage,
)
from prime_context.wire.dropping import is_compaction
from prime_context.wire.errors import describe_refusal
from prime_context.wire.places import Parts, Placed
from prime_context.wire.records import (
    Assistant,
    Json,
    Message,
    Reply,
    Request,
    System,
    Tool,
    ToolCall,
    ToolResult,
    Usage,
    User,
)

PATH = "/chat/completions"

ABORTED = ("error", "aborted", "insufficient_system_resource")
REFUSED = ("content_filter", "refusal")
# Providers that add these to a reply want them back.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")

PARTS = Parts(
    "text",
    lambda part: read_data_url(url.get("url")) if isinstance(url := part.get("image_url"), dict) else None,
    lambda image: {"type": "image_url", "image_url": {"url": write_data_url(image)}},
)


def read_message(message: Json) -> Message:
    text = text_of(message.get("content"))
    match message["role"]:
        case "system" | "developer":
            return System(text)
        case "tool":
            return ToolResult(message["tool_call_id"], text, images=PARTS.images(message.get("content")))
        case "assistant":
            calls = tuple(map(_read_call, message.get("tool_calls") or ()))
            return Assistant(text, calls, compacted=_is_compacted(message))
        case _:
            return User(text)


def _is_compacted(message: Json) -> bool:
    """A gateway to Claude gives its compaction block as a part or, like LiteLLM, in a field of its own."""
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    blocks = (message.get("provider_specific_fields") or {}).get("compaction_blocks")
    return bool(blocks) or any(map(is_compaction, parts))


def _read_call(call: Json) -> ToolCall:
    tool = call.get("function") or call["custom"]
    arguments = tool.get("arguments") or tool.get("input") or ""
    # Some local servers give an object.
    return ToolCall(call["id"], tool["name"], arguments if isinstance(arguments, str) else json.dumps(arguments))


def write_message(message: Message) -> Json:
    match message:
        case System(text):
            return {"role": "system", "content": text}
        case User(text):
            return {"role": "user", "content": text}
        case ToolResult(call_id, text):
            return {"role": "tool", "tool_call_id": call_id, "content": text}
        case Assistant(native=(native,)):
            return native
        case Assistant(text, ()):
            return {"role": "assistant", "content": text}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    return {"role": "assistant", "content": message.text or None, "tool_calls": calls}


def write_history(messages: Iterable[Message]) -> list[Json]:
    """A tool message cannot hold an image, so a turn's images follow its results in a user message."""
    written: list[Json] = []
    for _, group in groupby(messages, type):
        run = list(group)
        written += map(write_message, run)
        if images := [image for message in run if isinstance(message, ToolResult) for image in message.images]:
            written.append(
                {"role": "user", "content": PARTS.spell("<note>Images from the results above</note>", images)}
            )
    return written


def place(index: int, record: Message) -> Placed:
    return Placed(record, ("messages", index, "content"), PARTS.write)


def locate(body: Json) -> list[Placed]:
    return [place(index, read_message(message)) for index, message in enumerate(body["messages"])]


def with_system(body: Json, text: str) -> Json:
    return {**body, "messages": [write_message(System(text)), *body["messages"]]}


def write_tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def tool_definitions(body: Json) -> list[Json]:
    return [tool["function"] for tool in body.get("tools") or () if "function" in tool]


def read_request(body: Json) -> Request:
    tools = (Tool(t["name"], t.get("description", ""), t.get("parameters", {})) for t in tool_definitions(body))
    return Request(body["model"], tuple(map(read_message, body["messages"])), tuple(tools))


def write_request(request: Request) -> Json:
    body: Json = {"model": request.model, "messages": write_history(request.messages)}
    if request.tools:
        body["tools"] = list(map(write_tool, request.tools))
        if claude.is_routed(request.model):
            body["messages"] = _with_cache_marks(body["messages"])
    if not request.allow_calls:
        body["tool_choice"] = "none"
    if request.effort:
        body["reasoning_effort"] = request.effort
    return body


def _with_cache_marks(messages: list[Json]) -> list[Json]:
    """Marks the system prompt, this request's end and the last request's end, as `messages.write_request` does."""
    marked = list(map(_in_parts, messages))
    turns = groupby(marked, lambda message: message["role"] == "assistant")
    asked = [list(turn) for from_model, turn in turns if not from_model]
    system = [message for message in marked if message["role"] == "system"]
    for turn in [system, *asked[-2:]]:
        if contents := [message["content"] for message in turn if isinstance(message["content"], list)]:
            contents[-1][-1] = contents[-1][-1] | claude.CACHE
    return marked


def _in_parts(message: Json) -> Json:
    """Only a part can hold a mark, and Claude refuses a blank one."""
    text = message["content"]
    if message["role"] == "assistant" or not isinstance(text, str) or not text.strip():
        return message
    return {**message, "content": [{"type": "text", "text": text}]}


def read_usage(body: Json) -> Usage | None:
    return inclusive_usage(body, "prompt_tokens", "completion_tokens")


def reasoning_of(said: Json) -> Json:
    """The fields to hand back. DeepSeek wants its own even when it is empty."""
    empty = {"reasoning_content": ""} if said.get("reasoning_content") == "" else {}
    return empty | {field: said[field] for field in REASONING_FIELDS if said.get(field)}


def _refusal(choice: Json) -> str | None:
    # OpenRouter passes Claude's own stop reason on beside the usual one.
    stops = [stop for stop in REFUSED if stop in (choice.get("finish_reason"), choice.get("native_finish_reason"))]
    words = choice["message"].get("refusal")
    return describe_refusal(*stops, words) if stops or words else None


def read_reply(body: Json) -> Reply:
    choice = body["choices"][0]
    if choice.get("finish_reason") in ABORTED:
        raise WireError(f"the provider gave up: {choice['finish_reason']}")
    said = choice["message"]
    text = text_of(said.get("content") or said.get("refusal"))
    if refusal := _refusal(choice):
        return Reply(Assistant(text), read_usage(body), refusal=refusal)
    calls, reasoning = said.get("tool_calls") or (), reasoning_of(said)
    native: tuple[Json, ...] = ()
    # Gemini signs its reasoning inside each call.
    if reasoning or any("extra_content" in call for call in calls):
        spoken = {"content": text or None, "tool_calls": calls} if calls else {"content": text}
        native = ({"role": "assistant", **spoken, **reasoning},)
    message = Assistant(text, tuple(map(_read_call, calls)), native)
    return Reply(message, read_usage(body), "length" if choice.get("finish_reason") == "length" else "done")


def has_content(event: Json) -> bool:
    deltas = (choice.get("delta") or {} for choice in event.get("choices") or ())
    return any(value for delta in deltas for key, value in delta.items() if key != "role")


def write_reply(reply: Reply, model: str, reply_id: str) -> Json:
    finish = "tool_calls" if reply.message.calls else "stop"
    return {
        "id": reply_id,
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": write_message(reply.message), "finish_reason": finish}],
        "usage": write_inclusive_usage(reply.usage, "prompt_tokens", "completion_tokens"),
    }


def stream(body: Json) -> Iterator[Json]:
    choice = body["choices"][0]
    delta = dict(choice["message"])
    if "tool_calls" in delta:
        delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(delta["tool_calls"])]
    chunk = {**body, "object": "chat.completion.chunk", "usage": None}
    yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield {**chunk, "choices": [], "usage": body["usage"]}


def assemble(events: Iterable[Json]) -> Json:
    body: Json = {}
    message: Json = {}
    calls: dict[int, Json] = {}
    ending: Json = {"finish_reason": None}
    for chunk in numbered(events):
        body |= {key: value for key, value in chunk.items() if value is not None}
        for choice in chunk.get("choices") or ():
            if choice.get("index"):
                continue
            delta = dict(choice.get("delta") or {})
            for call in delta.pop("tool_calls", None) or ():
                extend(calls.setdefault(call["index"], {}), call)
            extend(message, delta)
            ending |= {key: choice[key] for key in ("finish_reason", "native_finish_reason") if choice.get(key)}
    if ending["finish_reason"] is None and "error" not in body:
        raise WireError("the stream ended before the reply did")
    message["tool_calls"] = [{key: call[key] for key in call if key != "index"} for call in calls.values()]
    return {**body, "choices": [{"index": 0, "message": message, **ending}]}

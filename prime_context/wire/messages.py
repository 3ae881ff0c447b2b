"""Anthropic Messages."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from prime_context.wire import claude
from prime_context.wire.content import WireError, are_counts, arguments_object, text_of
from prime_context.wire.dropping import is_compaction
from prime_context.wire.errors import describe_refusal
from prime_context.wire.places import Parts, Placed
from prime_context.wire.records import (
    Assistant,
    Image,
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

PATH = "/messages"

# The API requires a bound. Every current model accepts this one.
MAX_TOKENS = 32_000
THINKING_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_000, "max": 24_000}
BUCKETS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_spell = json.JSONEncoder(ensure_ascii=False).encode


def _read_image(block: Json) -> Image | None:
    if block.get("type") != "image" or block["source"].get("type") != "base64":
        return None
    return Image(block["source"]["media_type"], block["source"]["data"])


def _write_image(image: Image) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}}


PARTS = Parts("text", _read_image, _write_image)


def is_thinking(block: Json) -> bool:
    return block.get("type") in ("thinking", "redacted_thinking")


def is_blank(block: Json) -> bool:
    """The API sends blank text blocks, and refuses them when they come back."""
    return block["type"] == "text" and not block["text"].strip()


def _is_bound(native: Json) -> bool:
    # Over Chat Completions, OpenRouter says whose reasoning it is.
    formats = (str(block.get("format")) for block in native.get("reasoning_details") or ())
    return is_thinking(native) or any(name.startswith("anthropic") for name in formats)


def unbound(message: Message) -> Message:
    """Without its signed thinking, which is refused once anything before it has changed. Other reasoning stays."""
    if isinstance(message, Assistant) and any(map(_is_bound, message.native)):
        return replace(message, native=())
    return message


def _read_assistant(blocks: list[Json]) -> Assistant:
    calls = [ToolCall(b["id"], b["name"], _spell(b["input"])) for b in blocks if b["type"] == "tool_use"]
    native = [block for block in blocks if not is_blank(block)]
    # The API refuses a turn that ends in thinking, as one that was cut off may.
    while native and is_thinking(native[-1]):
        native.pop()
    kept = tuple(native) if any(map(is_thinking, native)) else ()
    return Assistant(text_of(blocks), tuple(calls), kept, any(map(is_compaction, blocks)))


def _place_turn(index: int, turn: Json) -> Iterator[Placed]:
    path, content = ("messages", index, "content"), turn["content"]
    speaker = System if turn["role"] == "system" else User
    if turn["role"] == "assistant":
        yield Placed(Assistant(content) if isinstance(content, str) else _read_assistant(content), path)
    elif isinstance(content, str):
        yield Placed(speaker(content), path, PARTS.write)
    else:
        for at, block in enumerate(content):
            if block["type"] == "tool_result":
                inner = block.get("content")
                result = ToolResult(
                    block["tool_use_id"], text_of(inner), bool(block.get("is_error")), PARTS.images(inner)
                )
                # What tool search found may not be mixed with text.
                loads = isinstance(inner, list) and any(part.get("type") == "tool_reference" for part in inner)
                yield Placed(result, (*path, at, "content"), None if loads else PARTS.write)
            elif block["type"] == "text":
                # Text is added inside the block: a client spells a turn as a block only while it holds a cache marker.
                yield Placed(speaker(block["text"]), (*path, at, "text"), PARTS.write)


def write_blocks(message: Message) -> list[Json]:
    if isinstance(message, ToolResult):
        content = PARTS.spell(message.text, message.images)
        return [
            {"type": "tool_result", "tool_use_id": message.call_id, "content": content, "is_error": message.is_error}
        ]
    # The API refuses a blank text block.
    said: list[Json] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    if not isinstance(message, Assistant):
        return said
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_object(call.arguments)}
        for call in message.calls
    ]
    return list(message.native) or said + calls


def write_tool(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def tool_definitions(body: Json) -> list[Json]:
    return [tool for tool in body.get("tools") or () if "input_schema" in tool]


def locate(body: Json) -> list[Placed]:
    system = [Placed(System(text_of(body["system"])), ("system",), PARTS.write)] if body.get("system") else []
    return [*system, *(place for index, turn in enumerate(body["messages"]) for place in _place_turn(index, turn))]


def with_system(body: Json, text: str) -> Json:
    return {**body, "system": text}


def read_request(body: Json) -> Request:
    tools = (Tool(t["name"], t.get("description", ""), t["input_schema"]) for t in tool_definitions(body))
    return Request(body["model"], tuple(place.record for place in locate(body)), tuple(tools))


def write_request(request: Request) -> Json:
    system: list[Json] = []
    turns: list[Json] = []
    for message in request.messages:
        role = "assistant" if isinstance(message, Assistant) else "user"
        blocks = write_blocks(message)
        if isinstance(message, System):
            system += blocks
        elif turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    # Mark the system prompt, which outlives compaction; this request's end; and the last request's end,
    # which many parallel calls could push out of the provider's twenty-block look-back.
    for blocks in [system, *[turn["content"] for turn in turns if turn["role"] == "user"][-2:]]:
        if blocks:
            blocks[-1] = blocks[-1] | claude.CACHE
    body: Json = {
        "model": request.model,
        "max_tokens": MAX_TOKENS,
        "system": system,
        "messages": turns,
        "tools": list(map(write_tool, request.tools)),
    }
    if not request.allow_calls:
        body["tool_choice"] = {"type": "none"}
    if request.effort and claude.needs_thinking_budget(request.model):
        body["thinking"] = {"type": "enabled", "budget_tokens": THINKING_BUDGETS[request.effort]}
    elif request.effort:
        body |= {"thinking": {"type": "adaptive"}, "output_config": {"effort": request.effort}}
    return body


def read_usage(body: Json) -> Usage | None:
    usage = body.get("usage") or {}
    if not are_counts(usage.get("input_tokens"), usage.get("output_tokens")):
        return None
    if body.get("stop_reason") == "refusal" and body.get("content") == []:
        # Its tokens are counted, but not billed.
        return Usage()
    steps = usage.get("iterations") or ()
    # The totals leave out what the server spent on compacting and on advisors.
    own = _summed([usage, *(step for step in steps if step.get("type") == "compaction")])
    advice = [step for step in steps if step.get("type") == "advisor_message"]
    advisors = tuple((step.get("model") or "", _summed([step])) for step in advice)
    terms: Json = {key: usage.get(key) for key in ("service_tier", "speed", "inference_geo")}
    searches = (usage.get("server_tool_use") or {}).get("web_search_requests") or 0
    return replace(own, web_searches=searches, advisors=advisors, **terms)


def _summed(parts: list[Json]) -> Usage:
    fresh, read, written, output = (sum(part.get(key) or 0 for part in parts) for key in BUCKETS)
    long = sum((part.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0 for part in parts)
    return Usage(fresh, read, written, output, long)


def read_reply(body: Json) -> Reply:
    if body.get("stop_reason") == "refusal":
        details = body.get("stop_details") or {}
        refusal = describe_refusal(details.get("category"), details.get("explanation"))
        return Reply(Assistant(text_of(body["content"])), read_usage(body), refusal=refusal)
    cut = body.get("stop_reason") in ("max_tokens", "model_context_window_exceeded")
    return Reply(_read_assistant(body["content"]), read_usage(body), "length" if cut else "done")


def has_content(event: Json) -> bool:
    return event.get("type") == "content_block_start"


def write_reply(reply: Reply, model: str, reply_id: str) -> Json:
    used = reply.usage
    return {
        "id": reply_id,
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": write_blocks(reply.message),
        "stop_reason": "tool_use" if reply.message.calls else "end_turn",
        "stop_sequence": None,
        "usage": used and dict(zip(BUCKETS, (used.input, used.cache_read, used.cache_write, used.output), strict=True)),
    }


def stream(body: Json) -> Iterator[Json]:
    usage = body["usage"] or {}
    opening: Json = {**body, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 0}}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(body["content"]):
        start, deltas = block, []
        if block["type"] == "text":
            start, deltas = {**block, "text": ""}, [{"type": "text_delta", "text": block["text"]}]
        elif block["type"] == "tool_use":
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}


def assemble(events: Iterable[Json]) -> Json:
    body: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                body = dict(event["message"])
            case "content_block_start":
                blocks[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                block = blocks[event["index"]]
                if "citation" in event["delta"]:
                    block["citations"] = [*(block.get("citations") or ()), event["delta"]["citation"]]
                for key in ("text", "thinking", "signature", "partial_json", "content", "encrypted_content"):
                    if isinstance(event["delta"].get(key), str):
                        block[key] = (block.get(key) or "") + event["delta"][key]
            case "message_delta":
                # These counts are cumulative: they replace the opening ones.
                counts = {key: value for key, value in (event.get("usage") or {}).items() if value is not None}
                body |= {**event["delta"], "usage": (body.get("usage") or {}) | counts}
            case "message_stop":
                for block in blocks.values():
                    if arguments := block.pop("partial_json", None):
                        block["input"] = arguments_object(arguments)
                return {**body, "content": list(blocks.values())}
            case "error":
                # Whatever usage came before is a placeholder.
                return {"error": event["error"]}
    raise WireError("the stream ended before the reply did")

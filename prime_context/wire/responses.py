"""OpenAI Responses, with the history held by the client."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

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

PATH = "/responses"

RESULTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "apply_patch_call_output")
SUMMARY = Assistant(compacted=True)
"""A compaction item. It is no message of its own, and marks the reply that it follows, or else the next one."""
PARTS = Parts(
    "input_text",
    lambda part: read_data_url(part.get("image_url")),
    lambda image: {"type": "input_image", "image_url": write_data_url(image), "detail": "auto"},
)


def _read_call(item: Json) -> ToolCall | None:
    """The tools that the API defines for a client to run are named after their items."""
    match item.get("type"):
        case "function_call":
            return ToolCall(item["call_id"], item["name"], item["arguments"])
        case "custom_tool_call":
            return ToolCall(item["call_id"], item["name"], item["input"])
        case "shell_call":
            name, arguments = "shell", {"command": "\n".join(item["action"]["commands"])}
        case "local_shell_call":
            name, arguments = "local_shell", {"command": item["action"]["command"]}
        case "apply_patch_call":
            name, arguments = "apply_patch", item["operation"]
        case _:
            return None
    return ToolCall(item["call_id"], name, json.dumps(arguments, ensure_ascii=False, sort_keys=True))


def _read_shell_output(item: Json) -> ToolResult:
    text = "\n".join(run[pipe] for run in item["output"] for pipe in ("stdout", "stderr") if run.get(pipe))
    return ToolResult(item["call_id"], text, any(run["outcome"].get("exit_code") != 0 for run in item["output"]))


def _write_shell_output(runs: list[Json], before: Message, after: Message) -> list[Json]:
    """Each command keeps its outcome. New text goes to the last one."""
    if not runs:
        return runs
    if after.text.startswith(before.text):
        return [*runs[:-1], {**runs[-1], "stdout": runs[-1]["stdout"] + after.text[len(before.text) :]}]
    *earlier, last = ({**run, "stdout": "", "stderr": ""} for run in runs)
    return [*earlier, {**last, "stdout": after.text}]


def _place_items(items: Iterable[Json]) -> Iterator[Placed]:
    for index, item in enumerate(items):
        kind = item.get("type")
        if call := _read_call(item):
            yield Placed(Assistant(calls=(call,)), ("input", index))
        elif kind == "shell_call_output":
            yield Placed(_read_shell_output(item), ("input", index, "output"), _write_shell_output)
        elif kind in RESULTS:
            # A local shell's result names its call in `id`, though Codex writes `call_id`.
            call_id, output = item.get("call_id") or item["id"], item.get("output")
            result = ToolResult(call_id, text_of(output), item.get("status") == "failed", PARTS.images(output))
            yield Placed(result, ("input", index, "output"), PARTS.write)
        elif is_compaction(item):
            yield Placed(SUMMARY, ("input", index))
        elif item.get("role") == "assistant":
            yield Placed(Assistant(text_of(item["content"])), ("input", index))
        elif "role" in item and "content" in item:
            said = (User if item["role"] == "user" else System)(text_of(item["content"]))
            yield Placed(said, ("input", index, "content"), PARTS.write)


def _place_messages(items: Iterable[Json]) -> list[Placed]:
    """The API splits one reply into several items; this joins them again."""
    placed: list[Placed] = []
    compacted = False
    for item in _place_items(items):
        if isinstance(more := item.record, Assistant) and placed and isinstance(last := placed[-1].record, Assistant):
            text, calls = "\n".join(filter(None, (last.text, more.text))), last.calls + more.calls
            placed[-1] = replace(placed[-1], record=Assistant(text, calls, compacted=last.compacted or more.compacted))
        elif more is SUMMARY:
            compacted = True
        elif compacted and isinstance(more, Assistant):
            placed.append(replace(item, record=replace(more, compacted=True)))
            compacted = False
        else:
            placed.append(item)
    return placed


def _write_call(call: ToolCall) -> Json:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def write_items(message: Message) -> list[Json]:
    match message:
        case System(text):
            return [{"role": "developer", "content": text}]
        case User(text):
            return [{"role": "user", "content": text}]
        case ToolResult(call_id, text, images=images):
            return [{"type": "function_call_output", "call_id": call_id, "output": PARTS.spell(text, images)}]
    # OpenAI takes it without the type, but llama.cpp does not.
    said = [{"type": "message", "role": "assistant", "content": message.text}] if message.text else []
    return list(message.native) or [*said, *map(_write_call, message.calls)]


def write_tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    # Strict mode, the default here, would make every optional argument required.
    return {"type": "function", **function, "strict": False}


def tool_definitions(body: Json) -> list[Json]:
    return [tool for tool in body.get("tools") or () if tool.get("type") == "function"]


def locate(body: Json) -> list[Placed]:
    system = [Placed(System(text), ("instructions",), PARTS.write)] if (text := body.get("instructions")) else []
    if isinstance(body["input"], str):
        return [*system, Placed(User(body["input"]), ("input",), PARTS.write)]
    return [*system, *_place_messages(body["input"])]


def with_system(body: Json, text: str) -> Json:
    return {**body, "instructions": text}


def read_request(body: Json) -> Request:
    tools = (Tool(t["name"], t.get("description", ""), t.get("parameters", {})) for t in tool_definitions(body))
    return Request(body["model"], tuple(place.record for place in locate(body)), tuple(tools))


def write_request(request: Request) -> Json:
    body: Json = {
        "model": request.model,
        "input": [item for message in request.messages for item in write_items(message)],
        "tools": list(map(write_tool, request.tools)),
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if not request.allow_calls:
        body["tool_choice"] = "none"
    if request.effort:
        body["reasoning"] = {"effort": request.effort}
    return body


def read_usage(body: Json) -> Usage | None:
    usage = inclusive_usage(body, "input_tokens", "output_tokens")
    actions = (item.get("action") or {} for item in body.get("output") or () if item.get("type") == "web_search_call")
    # Opening a page and finding text in it are free.
    return usage and replace(usage, web_searches=sum(action.get("type", "search") == "search" for action in actions))


def _refusal(body: Json) -> str | None:
    if (body.get("incomplete_details") or {}).get("reason") == "content_filter":
        return describe_refusal("content_filter")
    contents = (item["content"] for item in body["output"] if isinstance(item.get("content"), list))
    words = [part["refusal"] for parts in contents for part in parts if part.get("type") == "refusal"]
    return describe_refusal(*words) if words else None


def read_reply(body: Json) -> Reply:
    output = body["output"]
    said = next((p.record for p in _place_messages(output) if isinstance(p.record, Assistant)), Assistant())
    if refusal := _refusal(body):
        return Reply(Assistant(said.text), read_usage(body), refusal=refusal)
    # The API wants reasoning and a message's phase back, but refuses reasoning without the item that followed it.
    kept = (said.text or said.calls) and any(item["type"] == "reasoning" or item.get("phase") for item in output)
    message = Assistant(said.text, said.calls, tuple(output) if kept else ())
    return Reply(message, read_usage(body), "length" if body.get("status") == "incomplete" else "done")


def has_content(event: Json) -> bool:
    return "output_index" in event or "item" in event or bool((event.get("response") or {}).get("output"))


def write_reply(reply: Reply, model: str, reply_id: str) -> Json:
    text = [{"type": "output_text", "text": reply.message.text, "annotations": []}]
    said = [{"type": "message", "role": "assistant", "content": text}] if reply.message.text else []
    items = reply.message.native or [*said, *map(_write_call, reply.message.calls)]
    return {
        "id": reply_id,
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "completed",
        "output": [{"id": f"{reply_id}_{n}", "status": "completed", **item} for n, item in enumerate(items)],
        "usage": write_inclusive_usage(reply.usage, "input_tokens", "output_tokens"),
    }


def stream(body: Json) -> Iterator[Json]:
    yield {"type": "response.created", "response": {**body, "status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(body["output"]):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": body}


def assemble(events: Iterable[Json]) -> Json:
    items: list[Json] = []
    for event in events:
        match event.get("type"):
            case "response.output_item.done":
                # Only this event is sure to carry a reasoning item's encrypted content.
                items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                return {**event["response"], "output": items or event["response"].get("output", [])}
            case "error":
                return {"error": event.get("error") or event}
    raise WireError("the stream ended before the reply did")

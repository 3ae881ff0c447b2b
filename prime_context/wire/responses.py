"""OpenAI Responses, with the history held by the client."""

from collections.abc import Iterable, Iterator

from prime_context.wire.content import WireError, inclusive_usage, text_of, write_inclusive_usage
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


def _read_items(items: Iterable[Json]) -> Iterator[Message]:
    for item in items:
        if item.get("type") == "function_call":
            yield Assistant(calls=(ToolCall(item["call_id"], item["name"], item["arguments"]),))
        elif item.get("type") == "function_call_output":
            yield ToolResult(item["call_id"], text_of(item["output"]))
        elif item.get("role") == "assistant":
            yield Assistant(text_of(item["content"]))
        elif "role" in item:
            yield (User if item["role"] == "user" else System)(text_of(item["content"]))


def _read_messages(items: Iterable[Json]) -> list[Message]:
    """The API splits one reply into several items; this joins them again."""
    messages: list[Message] = []
    for message in _read_items(items):
        if isinstance(message, Assistant) and messages and isinstance(last := messages[-1], Assistant):
            messages[-1] = Assistant("\n".join(filter(None, (last.text, message.text))), last.calls + message.calls)
        else:
            messages.append(message)
    return messages


def _write_call(call: ToolCall) -> Json:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def _write_items(message: Message) -> list[Json]:
    match message:
        case System(text):
            return [{"role": "developer", "content": text}]
        case User(text):
            return [{"role": "user", "content": text}]
        case ToolResult(call_id, text):
            return [{"type": "function_call_output", "call_id": call_id, "output": text}]
    said = [{"role": "assistant", "content": message.text}] if message.text else []
    return list(message.native) or [*said, *map(_write_call, message.calls)]


def tool_definitions(body: Json) -> list[Json]:
    return [tool for tool in body.get("tools") or () if tool.get("type") == "function"]


def read_request(body: Json) -> Request:
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    system = [System(body["instructions"])] if body.get("instructions") else []
    tools = (Tool(t["name"], t.get("description", ""), t.get("parameters", {})) for t in tool_definitions(body))
    return Request(body["model"], (*system, *_read_messages(items)), tuple(tools))


def write_request(request: Request) -> Json:
    body: Json = {
        "model": request.model,
        "input": [item for message in request.messages for item in _write_items(message)],
        "tools": [
            # Strict mode, the default here, would make every optional argument required.
            {"type": "function", "name": t.name, "description": t.description, "parameters": t.parameters}
            | {"strict": False}
            for t in request.tools
        ],
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if not request.allow_calls:
        body["tool_choice"] = "none"
    if request.effort:
        body["reasoning"] = {"effort": request.effort}
    return body


def read_usage(body: Json) -> Usage | None:
    return inclusive_usage(body, "input_tokens", "output_tokens")


def read_reply(body: Json) -> Reply:
    output = body["output"]
    said = next((m for m in _read_messages(output) if isinstance(m, Assistant)), Assistant())
    # The API refuses reasoning that is handed back without the item that followed it.
    reasoned = (said.text or said.calls) and any(item["type"] == "reasoning" for item in output)
    message = Assistant(said.text, said.calls, tuple(output) if reasoned else ())
    return Reply(message, read_usage(body), "length" if body.get("status") == "incomplete" else "done")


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

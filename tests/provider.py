"""A provider on loopback. It spells each API by itself, so that it can disagree with `prime_context.wire`."""

import asyncio
import contextlib
import json
import uuid
from dataclasses import dataclass, field, replace

from aiohttp import web

from tests import strict


@dataclass
class Say:
    """A reply. `usage` is uncached input, cache read, cache write and output."""

    text: str = ""
    commands: tuple = ()
    usage: tuple | None = (100, 0, 0, 10)
    reasoning: str = ""
    raw_calls: tuple = ()
    """Pairs of a tool's name and its arguments as text."""
    items: tuple = ()
    """More output of Responses, as it is spelled."""
    cut_off: bool = False
    drop: bool = False
    """End the stream before its last events."""
    error_inside: dict | None = None
    events_before_break: int = 0
    """How many come between the opening one and a drop or an error."""
    wait_for: asyncio.Event | None = None
    pause_for: asyncio.Event | None = None
    """Stop after the first half of the text until this is set."""
    extra_usage: dict = field(default_factory=dict)

    def calls(self, number):
        pairs = [*(("bash", json.dumps({"command": command})) for command in self.commands), *self.raw_calls]
        return [(f"call_{number}_{index}", name, arguments) for index, (name, arguments) in enumerate(pairs)]


def run(*commands, **keywords):
    return Say(commands=commands, **keywords)


@dataclass
class Refuse:
    status: int
    error: dict = field(default_factory=lambda: {"message": "no"})
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


@dataclass
class Stream:
    """A reply as its events, for what `Say` cannot spell."""

    events: list


def event_lines(events):
    return [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def openai_usage(say, prompt, output):
    fresh, read, written, produced = say.usage
    details = {"cached_tokens": read, "cache_write_tokens": written}
    return {prompt: fresh + read + written, f"{prompt}_details": details, output: produced} | say.extra_usage


def chat(say, number, body):
    calls = say.calls(number)
    deltas = [{"role": "assistant", "content": None}, *({"content": part} for part in halves(say.text))]
    if say.reasoning.startswith("signed-"):
        deltas.append({"reasoning_details": [{"index": 0, "type": "reasoning.text", "signature": say.reasoning}]})
    else:
        deltas += [{"reasoning_content": part} for part in halves(say.reasoning)]
    for index, (call_id, name, arguments) in enumerate(calls):
        first, second = halves(arguments)
        function = {"name": name, "arguments": first}
        deltas.append({"tool_calls": [{"index": index, "id": call_id, "type": "function", "function": function}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": second}}]})
    reason = "length" if say.cut_off else "tool_calls" if calls else "stop"
    events = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    if say.usage and (body.get("stream_options", {}).get("include_usage") or not body.get("stream")):
        events.append({"choices": [], "usage": openai_usage(say, "prompt_tokens", "completion_tokens")})
    return [{"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 0} | event for event in events]


def whole_chat(say, number, events):
    message = {"role": "assistant", "content": say.text or None}
    for event in events:
        message |= next((c["delta"] for c in event["choices"] if "reasoning_details" in c["delta"]), {})
    if calls := say.calls(number):
        message["tool_calls"] = [
            {"id": i, "type": "function", "function": {"name": n, "arguments": a}} for i, n, a in calls
        ]
    reason = [choice for event in events for choice in event["choices"]][-1]["finish_reason"]
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    return events[-1] | {"object": "chat.completion", "choices": choices}


def item_events(index, item):
    place = {"output_index": index, "item_id": item["id"]}
    empty, events = {"encrypted_content": None}, []
    if item["type"] == "message":
        empty, (part,), place = {"content": []}, item["content"], place | {"content_index": 0}
        events = [{"type": "response.content_part.added", "part": part | {"text": ""}}]
        events += [
            {"type": "response.output_text.delta", "delta": half, "logprobs": []} for half in halves(part["text"])
        ]
    elif item["type"] == "function_call":
        empty = {"arguments": ""}
        events = [
            {"type": "response.function_call_arguments.delta", "delta": half} for half in halves(item["arguments"])
        ]
    yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
    yield from (event | place for event in events)
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def responses(say, number, body):
    items = [{"type": "reasoning", "id": f"rs_{number}", "summary": []}] if say.reasoning else []
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        items.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    for call_id, name, arguments in say.calls(number):
        items.append(
            {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name, "arguments": arguments}
        )
    items += say.items
    done = [item | {"encrypted_content": say.reasoning} if item["type"] == "reasoning" else item for item in items]
    usage = say.usage and openai_usage(say, "input_tokens", "output_tokens") | {"total_tokens": sum(say.usage)}
    status = "incomplete" if say.cut_off else "completed"
    response = {"id": f"resp_{number}", "object": "response", "tools": body.get("tools", [])}
    output = done if say.reasoning.startswith("signed-") else items
    events = [
        {"type": "response.created", "response": response | {"status": "in_progress", "output": []}},
        *(event for index, item in enumerate(done) for event in item_events(index, item)),
        {"type": f"response.{status}", "response": response | {"status": status, "output": output, "usage": usage}},
    ]
    return [event | {"sequence_number": n} for n, event in enumerate(events)]


def whole_response(say, number, events):
    return events[-1]["response"]


def messages(say, number, body):
    fresh, read, written, produced = say.usage
    usage = {"input_tokens": fresh, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    blocks = []
    if say.reasoning:
        signature = {"type": "signature_delta", "signature": say.reasoning}
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, [signature]))
    if say.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in halves(say.text)]))
    for call_id, name, arguments in say.calls(number):
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in halves(arguments)]
        blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas))
    opening = {"role": "assistant", "content": [], "usage": usage | {"output_tokens": 1} | say.extra_usage}
    opening |= {"id": f"msg_{number}", "type": "message", "model": body.get("model")}
    events = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    reason = "max_tokens" if say.cut_off else "tool_use" if say.calls(number) else "end_turn"
    closing = {"input_tokens": None, "output_tokens": produced}
    return [
        *events,
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": closing},
        {"type": "message_stop"},
    ]


def whole_message(say, number, events):
    content = [{"type": "thinking", "thinking": "", "signature": say.reasoning}] if say.reasoning else []
    content += [{"type": "text", "text": say.text}] if say.text else []
    content += [{"type": "tool_use", "id": i, "name": n, "input": json.loads(a)} for i, n, a in say.calls(number)]
    opening = events[0]["message"]
    return (
        opening
        | events[-2]["delta"]
        | {"content": content, "usage": opening["usage"] | {"output_tokens": say.usage[3]}}
    )


SPELLINGS = {
    "completions": (chat, whole_chat),
    "responses": (responses, whole_response),
    "messages": (messages, whole_message),
}


@dataclass
class Provider:
    script: object
    """The replies in order, or a function from a request's body to its reply."""
    strict: bool = False
    """Sign each reply, refuse broken pairing and any edit to what was signed, and stream only when asked to."""
    random_ids: bool = False
    numbered_by_turn: bool = False
    """Give the same ids in every conversation, as some local servers do."""
    url: str = ""
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)
    refused: list = field(default_factory=list)
    """Why, for each request that `strict` refused. Those are not among `requests`."""
    hung_up: asyncio.Event = field(default_factory=asyncio.Event)

    async def answer(self, request):
        body, number = await request.json(), len(self.requests)
        if self.strict and (fault := strict.fault(body)):
            self.refused.append(fault)
            error = {"type": "invalid_request_error", "message": fault}
            return web.json_response({"type": "error", "error": error}, status=400)
        self.requests.append(body)
        self.headers.append(request.headers)
        reply = self.script(body) if callable(self.script) else self.script[number]
        if isinstance(reply, Refuse):
            return web.json_response({"error": reply.error}, status=reply.status, headers=reply.headers)
        if isinstance(reply, Stream):
            return web.Response(text="".join(event_lines(reply.events)), content_type="text/event-stream")
        if reply.wait_for:
            await reply.wait_for.wait()
        reply = replace(reply, reasoning=strict.signature(body)) if self.strict else reply
        number = uuid.uuid4().hex if self.random_ids else len(body["messages"]) if self.numbered_by_turn else number
        spell, whole = SPELLINGS[request.path.rpartition("/")[2]]
        events = spell(reply, number, body)
        if self.strict and not body.get("stream"):
            return web.json_response(whole(reply, number, events), headers={"request-id": f"req_{number}"})
        if reply.drop or reply.error_inside:
            events = events[: 1 + reply.events_before_break]
        if reply.error_inside:
            events.append({"type": "error", "error": reply.error_inside})
        lines = [("" if spell is chat else f"event: {e['type']}\n") + f"data: {json.dumps(e)}\n\n" for e in events]
        lines += ["data: [DONE]\n\n"] if self.strict and spell is chat and not reply.drop else []
        if reply.pause_for:
            return await self.pause(request, lines, reply)
        return web.Response(text=": comment\n\n" + "".join(lines), content_type="text/event-stream")

    async def pause(self, request, lines, reply):
        half = 1 + next(at for at, line in enumerate(lines) if json.dumps(halves(reply.text)[0]) in line)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write("".join(lines[:half]).encode())
        while not reply.pause_for.is_set():
            if request.transport is None:
                self.hung_up.set()
                return response
            await asyncio.sleep(0.01)
        await response.write("".join(lines[half:]).encode())
        return response


@contextlib.asynccontextmanager
async def provider(script, *routes, **options):
    served = Provider(script, **options)
    app = web.Application(client_max_size=2**26)
    app.add_routes(web.post(f"/v1/{path}", served.answer) for path in ("chat/completions", "responses", "messages"))
    app.add_routes(routes)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    served.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    try:
        yield served
    finally:
        await runner.cleanup()

"""A provider on loopback. It spells each API by itself, so that it can disagree with `prime_context.wire`."""

import asyncio
import contextlib
import json
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Say:
    """A reply. `usage` is uncached input, cache read, cache write and output."""

    text: str = ""
    commands: tuple = ()
    usage: tuple | None = (100, 0, 0, 10)
    reasoning: str = ""
    raw_calls: tuple = ()
    """Pairs of a tool's name and its arguments as text."""
    cut_off: bool = False
    drop: bool = False
    """End the stream before its last events."""
    error_inside: dict | None = None
    wait_for: asyncio.Event | None = None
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


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def openai_usage(say, prompt, output):
    fresh, read, written, produced = say.usage
    details = {"cached_tokens": read, "cache_write_tokens": written}
    return {prompt: fresh + read + written, f"{prompt}_details": details, output: produced} | say.extra_usage


def chat(say, number, body):
    calls = say.calls(number)
    deltas = [{"role": "assistant", "content": None}, *({"content": part} for part in halves(say.text))]
    deltas += [{"reasoning_content": part} for part in halves(say.reasoning)]
    for index, (call_id, name, arguments) in enumerate(calls):
        first, second = halves(arguments)
        function = {"name": name, "arguments": first}
        deltas.append({"tool_calls": [{"index": index, "id": call_id, "type": "function", "function": function}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": second}}]})
    reason = "length" if say.cut_off else "tool_calls" if calls else "stop"
    events = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    if say.usage and body.get("stream_options", {}).get("include_usage"):
        events.append({"choices": [], "usage": openai_usage(say, "prompt_tokens", "completion_tokens")})
    return events


def responses(say, number, body):
    items = [{"type": "reasoning", "id": f"rs_{number}", "summary": []}] if say.reasoning else []
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        items.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    for call_id, name, arguments in say.calls(number):
        items.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments})
    done = [item | {"encrypted_content": say.reasoning} if item["type"] == "reasoning" else item for item in items]
    usage = say.usage and openai_usage(say, "input_tokens", "output_tokens")
    status = "incomplete" if say.cut_off else "completed"
    return [
        {"type": "response.created", "response": {"status": "in_progress", "output": []}},
        *({"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(done)),
        {"type": f"response.{status}", "response": {"status": status, "output": items, "usage": usage}},
    ]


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


@dataclass
class Provider:
    script: object
    """The replies in order, or a function from a request's body to its reply."""
    url: str = ""
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)

    async def answer(self, request):
        body, number = await request.json(), len(self.requests)
        self.requests.append(body)
        self.headers.append(request.headers)
        reply = self.script(body) if callable(self.script) else self.script[number]
        if isinstance(reply, Refuse):
            return web.json_response({"error": reply.error}, status=reply.status, headers=reply.headers)
        if reply.wait_for:
            await reply.wait_for.wait()
        spell = {"completions": chat, "responses": responses, "messages": messages}[request.path.rpartition("/")[2]]
        events = spell(reply, number, body)
        if reply.drop or reply.error_inside:
            events = events[:1]
        if reply.error_inside:
            events.append({"type": "error", "error": reply.error_inside})
        lines = [("" if spell is chat else f"event: {e['type']}\n") + f"data: {json.dumps(e)}\n\n" for e in events]
        return web.Response(text=": comment\n\n" + "".join(lines), content_type="text/event-stream")


@contextlib.asynccontextmanager
async def provider(script):
    served = Provider(script)
    app = web.Application(client_max_size=2**26)
    app.add_routes(web.post(f"/v1/{path}", served.answer) for path in ("chat/completions", "responses", "messages"))
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    served.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    try:
        yield served
    finally:
        await runner.cleanup()

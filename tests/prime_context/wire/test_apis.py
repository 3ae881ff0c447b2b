import json

import anthropic
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prime_context.wire.apis import APIS
from prime_context.wire.content import WireError
from prime_context.wire.records import Assistant, Reply, Request, System, Tool, ToolCall, ToolResult, Usage, User
from prime_context.wire.sse import read_events, write_events

texts = st.text(min_size=1).filter(str.strip)
calls = st.lists(texts, max_size=3).map(
    lambda commands: tuple(
        ToolCall(f"c{n}", "bash", json.dumps({"command": command}, ensure_ascii=False))
        for n, command in enumerate(commands)
    )
)
counts = st.integers(0, 10**6)
quick = settings(derandomize=True, deadline=None, max_examples=30)


@pytest.mark.parametrize("api", APIS.values(), ids=APIS)
@quick
@given(st.builds(Assistant, texts, calls), st.builds(Usage, counts, counts, counts, counts))
def test_a_reply_survives_a_stream_and_any_cut_is_noticed(api, message, usage):
    reply = Reply(message, usage)
    body = api.write_reply(reply, "m", "id")
    stream = write_events(api.stream(body))
    assert api.read_reply(body) == reply
    assert api.read_reply(api.assemble(read_events(stream))) == reply
    with pytest.raises(WireError):
        api.assemble(read_events(stream[: stream.index(b"\n\n") + 20]))


@pytest.mark.parametrize("api", APIS.values(), ids=APIS)
@quick
@given(texts, st.builds(Assistant, texts, calls))
def test_a_request_survives(api, text, said):
    results = [ToolResult(call.id, text) for call in said.calls]
    request = Request(
        "m", (System(text), User(text), said, *results, User(text)), (Tool("t", "d", {"type": "object"}),)
    )
    assert api.read_request(api.write_request(request)) == request


@pytest.mark.parametrize(
    ("name", "model"), [("chat", openai.types.chat.ChatCompletion), ("messages", anthropic.types.Message)]
)
def test_the_official_types_accept_our_replies(name, model):
    reply = Reply(Assistant("Hi.", (ToolCall("c", "bash", "{}"),)), Usage(1, 2, 3, 4))
    assert model.model_validate(APIS[name].write_reply(reply, "m", "id")).usage is not None


@pytest.mark.parametrize(
    ("name", "usage", "expected"),
    [
        ("chat", {"prompt_tokens": 10, "completion_tokens": 1, "prompt_cache_hit_tokens": 6}, Usage(4, 6, 0, 1)),
        (
            "chat",
            {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25, "is_byok": True}
            | {"cost_details": {"upstream_inference_cost": 1}},
            Usage(1, 0, 0, 1, billed_usd=1.25),
        ),
        ("chat", {"prompt_tokens": 1, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 5}}, None),
        ("responses", {"input_tokens": 5}, None),
        (
            "messages",
            {"input_tokens": 1, "output_tokens": 2}
            | {
                "iterations": [{"type": t, "input_tokens": 100, "output_tokens": 10} for t in ("compaction", "message")]
            },
            Usage(101, 0, 0, 12),
        ),
    ],
)
def test_usage_in_each_dialect(name, usage, expected):
    assert APIS[name].read_usage({"usage": usage}) == expected

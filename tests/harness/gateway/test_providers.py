"""Where real providers differ: the built-in agent, through the gateway, against a server that behaves as they do."""

import contextlib
import json
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import aiohttp
import pytest

from arms.agent.client import Client, ModelError
from arms.agent.extension import AgentTool, Extension, Output
from arms.agent.loop import Agent
from arms.agent.transcript import Transcript
from harness.attempt.outcome import decide
from harness.gateway.accounts import Account, Budget
from harness.gateway.prices import ListPrices
from harness.gateway.server import Gateway
from harness.gateway.waits import advised_wait
from prime_context.wire.messages import unbound
from prime_context.wire.records import Tool
from prime_context.wire.sse import read_events
from reports.data.schema import AttemptKey
from tests import streams
from tests.provider import Refuse, Say, provider, run
from tests.streams import LIST, blocks, chunks, function_call, items, piece, tool_use
from tests.support import caps, live_model

DONE = Say("Done.")
CALL = piece(LIST, "bash", id="a", index=0)
THINKING = {"type": "thinking", "thinking": "", "signature": "s"}
TWO_CALLS = streams.two_calls(("bash", '{"command": "one"}'), ("bash", '{"command": "two"}'))


class Notebook(Extension):
    """A bash tool that only notes its commands."""

    def __init__(self):
        self.commands_run = []

    def tools(self):
        return [AgentTool(Tool("bash", "Runs.", {"type": "object"}), self.note)]

    async def note(self, arguments):
        self.commands_run.append(arguments["command"])
        return Output("ok")


@pytest.fixture
def session(tmp_path):
    @contextlib.asynccontextmanager
    async def session(script, api="chat", **changes):
        async with provider(script) as served, Gateway.start() as gateway:
            model, key = replace(live_model(served, api), **changes), AttemptKey(task="t", arm="a", repeat=1, attempt=1)
            account, notebook = Account(key, model, Budget(caps()), tmp_path), Notebook()
            async with gateway.admit(account, model.upstream) as admission, contextlib.AsyncExitStack() as stack:
                access = admission.access
                transcript = Transcript(tmp_path / "transcript.jsonl", access)
                agent = Agent(Client(access), transcript, [notebook], "Be good.")
                stack.push_async_callback(agent.close)
                yield SimpleNamespace(
                    agent=agent,
                    account=account,
                    admission=admission,
                    stop=lambda: next(iter(admission.stops), None),
                    url=gateway.url,
                    sent=served.requests,
                    ran=notebook.commands_run,
                )

    return session


@pytest.fixture
def converse(session):
    async def converse(script, api="chat", **changes):
        async with session(script, api, **changes) as talk:
            with contextlib.suppress(ModelError):
                await talk.agent.prompt("Go.")
        return talk

    return converse


async def test_fragments_of_reasoning_go_back_whole_until_the_history_changes(converse):
    sealed = [{"index": 1, "type": "reasoning.encrypted", "data": data} for data in "xy"]
    talk = await converse([chunks(*streams.FRAGMENTS, {"reasoning_details": sealed}, CALL), DONE])
    assert talk.sent[1]["messages"][2]["reasoning_details"] == [*streams.WHOLE_REASONING, *sealed]
    assert unbound(talk.agent.session.transcript.history[1]).native == ()


@pytest.mark.parametrize(("name", "marks"), [("anthropic/claude-sonnet-5", [0, 3, 6]), ("openai/gpt-5.6-sol", [])])
async def test_claude_behind_a_router_gets_cache_marks(converse, name, marks):
    talk = await converse([run("a"), run("b", "c"), DONE], name=name)
    messages = talk.sent[-1]["messages"]
    assert [at for at, message in enumerate(messages) if "cache_control" in json.dumps(message)] == marks


async def test_empty_reasoning_content_goes_back(converse):
    talk = await converse([chunks({"reasoning_content": ""}, {"reasoning_content": None}, CALL), chunks(CALL), DONE])
    first, second = (message for message in talk.sent[2]["messages"] if message["role"] == "assistant")
    assert (first["reasoning_content"], "reasoning_content" in second) == ("", False)


@pytest.mark.parametrize("reply", TWO_CALLS.values(), ids=TWO_CALLS)
async def test_parallel_calls_are_told_apart_for_any_agent(session, reply):
    async with session([reply, DONE, reply]) as talk, aiohttp.ClientSession() as http:
        await talk.agent.prompt("Go.")
        body, key = {"model": "model-1", "messages": [], "stream": True}, {"x-api-key": talk.admission.access.token}
        async with http.post(f"{talk.url}/v1/chat/completions", json=body, headers=key) as response:
            deltas = [event["choices"][0]["delta"] for event in read_events(await response.read())]
    assert talk.ran == ["one", "two"]
    assert sorted(call["index"] for delta in deltas for call in delta.get("tool_calls", ())) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("read", "extra", "buckets"),
    [
        (0, {"total_tokens": 110, "completion_tokens_details": {"reasoning_tokens": 8}}, (100, 0, 10)),
        (0, {"total_tokens": 1010}, (100, 0, 910)),
        (0, {"total_tokens": 115, "completion_tokens_details": {"reasoning_tokens": 5}}, (100, 0, 15)),
        (0, {"completion_tokens_details": {"reasoning_tokens": 900}}, (100, 0, 910)),
        (50, {"total_tokens": 210, "completion_tokens_details": {"reasoning_tokens": 50}}, (100, 50, 60)),
        (900, {"prompt_tokens": 100, "total_tokens": 1010}, (100, 900, 10)),
        (0, {"total_tokens": 0}, (100, 0, 10)),
    ],
)
async def test_no_token_of_the_providers_total_goes_unbilled(converse, read, extra, buckets):
    [call] = (await converse([Say("Done.", usage=(100, read, 0, 10), extra_usage=extra)])).account.calls
    assert (call.input_tokens, call.cache_read_tokens, call.output_tokens) == buckets
    assert call.cost_usd == pytest.approx((5 * buckets[0] + 0.5 * buckets[1] + 30 * buckets[2]) / 1e6)


async def test_a_rate_limit_inside_a_stream_is_waited_out_as_its_message_says(converse):
    error = {"code": "rate_limit_exceeded", "message": "Limit 30000 on tokens per min. Please try again in 125ms."}
    account = (await converse([items(status="failed", usage=None, error=error), DONE], "responses")).account
    assert [(call.refusals, call.error) for call in account.calls] == [(1, None)]
    assert account.waited >= 0.125


@pytest.mark.parametrize(
    ("headers", "message", "seconds"),
    [
        ({}, "Please try again in 39.9s.", 39.9),
        ({}, "Please try again in 1m12.5s. Visit 3 sites.", 72.5),
        ({}, "Please try again in 125ms.", 0.125),
        ({}, "Please retry after 20 seconds.", 20),
        ({}, "Try again in 2h.", 120),
        ({}, "Try again in a while.", 0),
        ({"retry-after": "7"}, "Try again in 1s.", 7),
    ],
)
def test_the_wait_that_a_provider_asks_for(headers, message, seconds):
    assert advised_wait(headers, message) == pytest.approx(seconds)


@pytest.mark.parametrize("whose", ["", "workspace "])
async def test_a_spend_limit_is_an_error_and_no_failure(converse, whose):
    limit = {"type": "invalid_request_error", "message": f"You have reached your specified {whose}API usage limits."}
    stop = (await converse([run("a"), Refuse(400, limit)], "messages")).stop()
    assert (decide([stop])[0], stop.reason.startswith("the provider failed: HTTP 400: You have")) == ("error", True)


CYBER = {"stop": "refusal", "stop_details": {"type": "refusal", "category": "cyber"}}
MISALIGNED = {"code": "misalignment_policy_violation", "message": "Blocked."}


@pytest.mark.parametrize(
    ("api", "reply", "named", "dollars"),
    [
        ("messages", blocks(**CYBER), "cyber", 0),
        ("messages", blocks(tool_use(), **CYBER), "cyber", 0.0008),
        ("chat", chunks(CALL, finish="content_filter"), "content_filter", 0.0008),
        ("chat", chunks(CALL, finish="stop", native_finish_reason="refusal"), "refusal", 0.0008),
        ("chat", Refuse(400, {"code": "content_filter", "message": "Filtered."}), "content_filter", 0),
        (
            "responses",
            items(function_call(), status="incomplete", incomplete_details={"reason": "content_filter"}),
            "content_filter",
            0.0008,
        ),
        ("responses", items(status="failed", error=MISALIGNED), "misalignment_policy_violation", 0.0008),
    ],
)
async def test_a_refusal_is_named_and_neither_run_nor_retried(converse, api, reply, named, dollars):
    talk = await converse([reply], api)
    stop, calls = talk.stop(), talk.account.calls
    assert (talk.ran, len(talk.sent), decide([stop])[0]) == ([], 1, "fail")
    assert "refusal" in stop.reason and stop.reason.count(named)
    assert sum(call.cost_usd for call in calls) == pytest.approx(dollars)
    assert not any(call.error for call in calls)


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_an_error_before_any_content_is_free(converse, api):
    busy = Say(error_inside={"type": "overloaded_error", "message": "Overloaded. Try again in 1ms."})
    [call] = (await converse([busy, DONE], api)).account.calls
    assert (call.refusals, call.cost_usd, call.error) == (1, pytest.approx(0.0008), None)


@pytest.mark.parametrize("blank", ["", "\n\n"])
async def test_a_blank_text_block_is_not_sent_back(converse, blank):
    talk = await converse([blocks(THINKING, {"type": "text", "text": blank}, tool_use()), DONE], "messages")
    assert talk.sent[1]["messages"][1]["content"] == [THINKING, tool_use()]


@pytest.mark.parametrize(
    ("extras", "dollars"),
    [
        ({"speed": "standard", "inference_geo": "global"}, 0.0006),
        ({"speed": "fast"}, 0.0012),
        ({"inference_geo": "us"}, 0.00066),
        ({"speed": "fast", "inference_geo": "us", "server_tool_use": {"web_search_requests": 3}}, 0.00132 + 0.03),
    ],
)
async def test_extras_are_priced(converse, extras, dollars):
    prices = ListPrices("anthropic", "claude-opus-5-5", datetime(2026, 12, 31, tzinfo=UTC))
    [call] = (await converse([Say("Done.", extra_usage=extras)], "messages", prices=prices)).account.calls
    assert call.cost_usd == pytest.approx(dollars)


@pytest.mark.parametrize(("advisor", "dollars"), [("claude-sonnet-4-5", 0.0006 + 0.003 + 0.0015), ("unlisted", None)])
async def test_an_advisor_is_counted_and_priced_as_its_own_model(converse, advisor, dollars):
    prices = ListPrices("anthropic", "claude-opus-5-5", datetime(2026, 12, 31, tzinfo=UTC))
    advice = {"type": "advisor_message", "model": advisor, "input_tokens": 1000, "output_tokens": 100}
    said = Say("Done.", usage=(100, 0, 0, 10), extra_usage={"iterations": [advice]})
    [call] = (await converse([said], "messages", prices=prices)).account.calls
    assert (call.input_tokens, call.output_tokens, call.cost_usd) == (1100, 110, pytest.approx(dollars))


async def test_openais_web_searches_are_priced(converse):
    used = [{"type": "web_search_call", "id": kind, "action": {"type": kind}} for kind in ("search", "open_page")]
    [call] = (await converse([Say("Done.", items=used)], "responses")).account.calls
    assert call.cost_usd == pytest.approx(0.0108)


async def test_a_messages_phase_goes_back(converse):
    talk = await converse([items(streams.commentary(), function_call()), DONE], "responses")
    assert talk.sent[1]["input"][2] == streams.commentary()


@pytest.mark.parametrize(
    "message",
    [
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
        "Input is too long for requested model.",
    ],
)
async def test_each_wording_of_an_overflow_leads_to_compaction(converse, message):
    talk = await converse([run("a"), Refuse(400, {"message": message}), Say("The gist."), DONE])
    assert ([call.purpose for call in talk.account.calls], talk.stop()) == (
        ["solve", "compaction", "solve"],
        None,
    )


@pytest.mark.parametrize(("name", "effort"), [("claude-sonnet-5", {"effort": "low"}), ("claude-opus-4-8", None)])
async def test_a_side_call_thinks_little_and_its_failure_stops_nothing(session, name, effort):
    async with session([Say(reasoning="s", cut_off=True), blocks(**CYBER)], "messages", name=name) as talk:
        for problem in ("cut off", "refusal: cyber"):
            with pytest.raises(ModelError, match=problem):
                await talk.agent.session.ask("hint", "Help.", "How?", 4600)
    assert (talk.sent[0].get("output_config"), talk.sent[0]["max_tokens"], talk.stop()) == (effort, 4600, None)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("claude-haiku-4-5-20251001", "enabled"),
        ("claude-sonnet-4-20250514", "enabled"),
        ("claude-sonnet-4-6", "adaptive"),
        ("claude-haiku-5-5", "adaptive"),
    ],
)
async def test_an_effort_is_spelled_as_each_claude_takes_it(converse, name, kind):
    [body] = (await converse([DONE], "messages", name=name, effort="medium")).sent
    assert (body["thinking"]["type"], "output_config" in body) == (kind, kind == "adaptive")


@pytest.mark.parametrize(
    ("message", "option"),
    [
        ("Function tools with reasoning_effort are not supported in /v1/chat/completions.", "--api responses"),
        ("adaptive thinking is not supported on this model", "--effort default"),
        ("Unsupported parameter: 'reasoning.effort'", "--effort default"),
    ],
)
async def test_a_refused_setting_is_an_error_that_names_the_option(converse, message, option):
    stop = (await converse([Refuse(400, {"message": message})])).stop()
    assert decide([stop])[0] == "error"
    assert stop.reason.startswith(f"the provider failed: HTTP 400: {message}") and option in stop.reason

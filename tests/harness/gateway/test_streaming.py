"""An outside agent gets its stream as it arrives, and loses none of what the gateway guarantees."""

import asyncio
import json

import openai
import pytest
from aiohttp import web

from harness.attempt.outcome import decide
from harness.stops import Stop
from prime_context.wire.apis import APIS
from prime_context.wire.sse import read_events, write_event
from tests import provider as spelling
from tests.provider import Say, Stream, run
from tests.support import KEY, until

every_api = pytest.mark.parametrize("api", APIS)
BUSY = {"type": "overloaded_error", "message": "busy"}
BREAKING = Say("Well, now.", drop=True, events_before_break=3)


def reply_in(api, stream):
    return APIS[api].read_reply(APIS[api].assemble(read_events(stream))).message


@every_api
async def test_text_arrives_before_the_reply_ends(outside, api):
    go_on = asyncio.Event()
    async with (
        outside([run("ls", text=f"{KEY} first, " + "and the rest " * 5, pause_for=go_on)], api=api) as (
            _,
            admit,
        ),
        admit() as agent,
        agent.post() as response,
        asyncio.timeout(30),
    ):
        early = await response.content.readuntil(b"first")
        go_on.set()
        said = reply_in(api, early + await response.content.read())
    assert (said.text, len(said.calls)) == ("[key] first, " + "and the rest " * 5, 1)
    assert [call.cost_usd for call in agent.calls] == [pytest.approx(0.0008)]


@pytest.mark.parametrize("heard", [{"type": "ping"}, {"type": "message_start", "message": {}}])
async def test_an_agent_hears_pings_while_there_is_no_content(outside, monkeypatch, heard):
    monkeypatch.setattr("harness.gateway.relay.QUIET_SECONDS", 0)
    go_on = asyncio.Event()

    async def think(provider, request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(write_event(heard))
        await go_on.wait()
        await response.write(b"".join(map(write_event, spelling.messages(Say("Done."), 0, {}))))
        return response

    monkeypatch.setattr(spelling.Provider, "answer", think)
    async with (
        outside([], api="messages") as (_, admit),
        admit() as agent,
        asyncio.timeout(30),
        agent.post() as response,
    ):
        assert await response.content.readuntil(b"\n\n") == write_event({"type": "ping"})
        go_on.set()
        assert reply_in("messages", await response.content.read()).text == "Done."


async def test_a_call_is_metered_though_its_caller_hangs_up(outside):
    go_on = asyncio.Event()
    async with outside([Say("First half, second.", pause_for=go_on)]) as (_, admit), admit() as agent:
        async with agent.post() as response:
            await response.content.readuntil(b"First")
            response.close()
        go_on.set()
        await until(lambda: agent.calls)
    assert ([call.output_tokens for call in agent.calls], agent.admission.stops) == ([10], [])


@every_api
async def test_an_error_before_any_content_is_retried_unseen_and_free(outside, api):
    async with outside([Say(error_inside=BUSY), Say("Done.")], api=api) as (_, admit), admit() as agent:
        _, said = await agent.ask()
    assert (reply_in(api, said).text, b"busy" in said, said.count(b"event: message_start") < 2) == (
        "Done.",
        False,
        True,
    )
    assert [(call.refusals, call.error) for call in agent.calls] == [(1, None)]


@every_api
async def test_a_stream_that_breaks_later_is_an_error_and_not_the_arms_time(outside, api):
    async with outside([BREAKING], api=api) as (served, admit), admit() as agent:
        _, said = await agent.ask()
    [call] = agent.calls
    assert APIS[api].assemble(read_events(said))["error"]["message"] in call.error
    assert (len(served.requests), agent.admission.account.waited) == (1, pytest.approx(call.seconds))
    assert decide([Stop("arm", "it crashed"), *agent.admission.stops])[0] == "error"


async def test_an_agent_that_asks_again_after_a_break_goes_on(outside):
    async with outside([BREAKING, Say("Done.")]) as (_, admit), admit() as agent:
        await agent.ask()
        await agent.ask()
    assert ([call.error is None for call in agent.calls], agent.admission.stops) == ([False, True], [])


def refused_after_a_call(api):
    say = run("rm -r data", text="Well.")
    if api == "chat":
        return json.loads(json.dumps(spelling.chat(say, 0, {})).replace('"tool_calls"}', '"content_filter"}'))
    if api == "messages":
        return json.loads(json.dumps(spelling.messages(say, 0, {})).replace('"tool_use"}', '"refusal"}'))
    events = spelling.responses(say, 0, {})
    events[-1]["response"]["incomplete_details"] = {"reason": "content_filter"}
    return events


@every_api
async def test_a_refusals_call_never_reaches_the_agent_whole_and_is_not_paid_for_twice(outside, api):
    async with outside([Stream(refused_after_a_call(api))], api=api) as (_, admit), admit() as agent:
        _, said = await agent.ask()
        assert (await agent.ask())[0] == 402
    events = list(read_events(said))
    ends = [event for event in events if event.get("type") in ("content_block_stop", "response.output_item.done")]
    assert (len(ends), b"tool_calls" in said) == (0 if api == "chat" else 1, False)
    assert "refusal" in APIS[api].assemble(events)["error"]["message"]
    assert (decide(agent.admission.stops)[0], agent.observed("tool")) == ("fail", [])


async def test_calls_that_share_an_index_are_numbered(outside):
    events = json.loads(
        json.dumps(spelling.chat(run("one", "two", text="Well."), 0, {})).replace('"index": 1', '"index": 0')
    )
    async with outside([Stream(events)]) as (_, admit), admit() as agent:
        _, said = await agent.ask()
    deltas = [choice["delta"] for event in read_events(said) for choice in event["choices"]]
    assert [piece["index"] for delta in deltas for piece in delta.get("tool_calls", ())] == [0, 0, 1, 1]


async def test_openais_sdk_reads_a_stream_with_an_early_keepalive(outside):
    opening, *rest = spelling.responses(Say("Done."), 0, {})
    script = [Stream([opening, {"type": "keepalive"}, *rest])]
    async with outside(script, api="responses") as (_, admit), admit() as agent:
        access = agent.admission.access
        async with (
            openai.AsyncOpenAI(base_url=f"{access.url}/v1", api_key=access.token) as client,
            client.responses.stream(model=access.model, input="Go.") as stream,
        ):
            assert (await stream.get_final_response()).output_text == "Done."


async def test_calls_that_wait_side_by_side_lose_the_time_once(outside):
    async with outside([]) as (_, admit), admit() as agent:
        account = agent.admission.account
    for wait in (0, 4), (10, 11), (2, 3), (6, 8), (3, 7):
        account.note_wait(*wait)
    assert account.waited == 9

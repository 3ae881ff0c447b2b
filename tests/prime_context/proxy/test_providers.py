"""Where real providers differ: what the proxy sends back in a round that the client does not see."""

import json

import pytest

from tests import streams
from tests.prime_context.proxy.clients import ERRORS, Chat, Messages, Responses, hidden_line, proxied
from tests.provider import Say, provider, run
from tests.streams import blocks, chunks, function_call, items, piece, tool_use

RECOVER = ("prime_context", json.dumps({"action": "read", "id": "obs_1", "startLine": 500, "endLine": 500}))
RECOVERY = piece(RECOVER[1], RECOVER[0], id="r", index=0)
TWO_CALLS = streams.two_calls(RECOVER, ("bash", '{"command": "b"}'))


async def converse(home, agent, reply, **usage):
    """The model runs a command, gives `reply`, and ends. Returns its requests and the proxy's totals."""
    script = [run("a"), reply, Say("Done.", extra_usage=usage)]
    async with provider(script) as model, proxied(home, model.url, agent) as proxy:
        await agent.ask("Go.")
    return model.requests, proxy.totals


async def test_fragments_of_reasoning_go_back_whole(home):
    requests, _ = await converse(home, Chat(), chunks(*streams.FRAGMENTS, RECOVERY))
    assert requests[2]["messages"][-2]["reasoning_details"] == streams.WHOLE_REASONING


async def test_empty_reasoning_content_goes_back(home):
    requests, _ = await converse(home, Chat(), chunks({"reasoning_content": ""}, RECOVERY))
    assert requests[2]["messages"][-2]["reasoning_content"] == ""


@pytest.mark.parametrize("reply", TWO_CALLS.values(), ids=TWO_CALLS)
async def test_a_recovery_call_is_told_apart_from_the_clients(home, reply):
    agent = Chat()
    requests, _ = await converse(home, agent, reply)
    [call] = agent.history[3]["tool_calls"]
    assert call["function"] == {"name": "bash", "arguments": '{"command": "b"}'}
    assert hidden_line("a") in json.dumps(requests[2])


async def test_a_blank_text_block_is_not_sent_back(home):
    requests, _ = await converse(home, Messages(), blocks({"type": "text", "text": ""}, tool_use(*RECOVER)))
    assert requests[2]["messages"][-2]["content"] == [tool_use(*RECOVER)]


async def test_a_messages_phase_goes_back(home):
    requests, _ = await converse(home, Responses(), items(streams.commentary(), function_call(*RECOVER)))
    assert streams.commentary() in requests[2]["input"]


async def test_a_refusal_reaches_the_client_and_its_recovery_call_is_not_run(home):
    agent = Messages()
    requests, totals = await converse(home, agent, blocks(tool_use(*RECOVER), stop="refusal"))
    assert (len(requests), totals.recoveries) == (2, 0)
    assert (agent.replies[-1].stop_reason, agent.replies[-1].content) == ("refusal", [])


async def test_reasoning_outside_the_output_count_is_in_the_totals(home):
    _, totals = await converse(home, Chat(), chunks(RECOVERY), total_tokens=1110)
    assert "1,030 output tokens" in totals.lines()[-1]


async def test_an_error_before_any_content_is_not_a_round_of_unknown_cost(home):
    agent = Messages()
    async with provider([streams.OVERLOADED]) as model, proxied(home, model.url, agent) as proxy:
        with pytest.raises(ERRORS, match="Overloaded"):
            await agent.ask("Go.")
    assert (proxy.totals.sent, None in proxy.totals.usages) == (0, False)

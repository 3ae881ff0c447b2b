"""The gateway proves from the requests that an arm's treatment was applied, and records what was really sent."""

import asyncio
import json

import pytest

from arms.protocols import Expectation
from harness.attempt.outcome import decide
from harness.gateway.expectations import unmet
from harness.store.first_request import FIRST_REQUEST, SentRequest, read_first_request
from prime_context.wire.apis import APIS
from prime_context.wire.records import Assistant, ToolCall, ToolResult, User
from tests.provider import Say, run
from tests.support import until

RULES = Expectation(
    "the file CLAUDE.md", "text", "\ufeff# Rules\r\n<!-- for people -->\r\nKeep a < b,\r\n  always.\r\n"
)
TOLD = User("<reminder>Contents of CLAUDE.md:\n\n# Rules\nKeep a &lt; b, always.</reminder>")
SERVER = Expectation("the MCP server my-docs", "tool_prefix", "mcp__my-docs__")
LOOKUP = "mcp__my-docs__lookup"


def done(body):
    return Say("Done.")


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr("harness.gateway.server.SLOW_TOOLS_SECONDS", 0.01)


@pytest.mark.parametrize("api", APIS)
async def test_the_first_main_request_is_stored_as_it_was_sent(outside, api):
    async with outside(done, api=api) as (_, admit), admit(RULES) as agent:
        token, folder = agent.admission.access.token, agent.admission.account.folder
        await agent.ask(User("Give this a title."), tools=(), effort="high")
        await agent.ask(TOLD, User(token), effort="low")
        await agent.ask(User("A subagent's task."), effort="high", headers={"x-openai-subagent": "collab_spawn"})
        await agent.ask(TOLD, Assistant("Done."), User("More."), effort="low")
    first = read_first_request(folder)
    assert (first.request.effort, first.request.tools[0].description, first.request.messages[2]) == (
        "low",
        "Runs.",
        TOLD,
    )
    assert token not in (folder / FIRST_REQUEST).read_text()
    assert [agent.observed(kind) for kind in ("model", "effort", "system_prompt")] == [
        ["model-1"],
        ["low"],
        ["Be good."],
    ]
    assert agent.admission.stops == []


async def test_only_first_calls_are_paid_for_when_a_treatment_is_missing(outside):
    async with outside(done) as (served, admit), admit(arm="old") as baseline, admit(RULES, SERVER) as agent:
        await baseline.ask()
        second = asyncio.create_task(baseline.ask())
        await until(lambda: baseline.admission.account.waited)
        await agent.ask()
        printed = Assistant(calls=(ToolCall("1", "bash", "{}"),)), ToolResult("1", RULES.value)
        assert [(await agent.ask(*printed))[0], (await second)[0]] == [402, 402]
    cause = (
        "the treatment of new was not applied: "
        "the file CLAUDE.md did not reach the model, and the MCP server my-docs offered no tool"
    )
    assert [decide(each.admission.stops) for each in (agent, baseline)] == [("interrupted", cause)] * 2
    assert (len(served.requests), agent.observed("untreated")) == (2, [cause])


async def test_side_calls_and_subagents_prove_nothing(outside):
    async with outside(done) as (_, admit), admit(RULES, prices={"tiny": "1,1,1,1"}) as agent:
        await agent.ask(TOLD, tools=())
        await agent.ask()
        await agent.ask(TOLD, headers={"x-claude-code-agent-id": "a1"})
        await agent.ask(TOLD, model="tiny")
        await agent.ask(TOLD, tools=())
    assert [stop.cause for stop in agent.admission.stops] == ["treatment"]


async def test_a_slow_server_may_be_in_the_second_request(outside):
    async with outside(done) as (_, admit), admit(SERVER) as agent:
        assert [(await agent.ask(tools=tools))[0] for tools in (["bash"], ["bash", LOOKUP], ["bash"])] == [200] * 3
    assert (agent.admission.stops, agent.admission.account.waited > 0) == ([], True)
    assert agent.observed("treated") == [SERVER.what]


@pytest.mark.parametrize(("said", "statuses"), [((TOLD,), [200, 200]), ((), [200, 402])])
async def test_an_agent_without_tools_is_checked_too(outside, said, statuses):
    async with outside(done) as (_, admit), admit(RULES) as agent:
        assert [
            (await agent.ask(*said, *more, tools=()))[0] for more in ((), (Assistant("Hm."), User("On.")))
        ] == statuses
    assert not any(
        isinstance(each, Assistant) for each in read_first_request(agent.admission.account.folder).request.messages
    )


def namespace(name, *tools):
    return {"type": "namespace", "name": name, "tools": list(tools)}


@pytest.mark.parametrize(
    ("item", "offered"),
    [
        ({"tools": [namespace("mcp__my_docs", {"type": "function", "name": "lookup"})]}, True),
        (
            {"tools": [namespace("functions", {"name": "exec", "description": "### `mcp__my_docs__lookup`\nFinds."})]},
            True,
        ),
        ({"tools": [{"type": "tool_search", "description": "Sources:\n- my-docs: Manuals"}]}, True),
        (
            {"role": "user", "content": f"These deferred tools are now available:\nWebFetch\n{LOOKUP}\n</reminder>"},
            True,
        ),
        ({"role": "user", "content": f"The server my-docs failed to start. Always use\n{LOOKUP}\n"}, False),
        ({"tools": [namespace("mcp__my_docs2", {"type": "function", "name": "lookup"})]}, False),
    ],
)
def test_a_tool_may_be_deferred_or_in_a_namespace(item, offered):
    expected = [SERVER, Expectation("the tool", "tool", LOOKUP)]
    assert unmet(expected, SentRequest.read("responses", {"model": "m", "input": [item]})) == (
        [] if offered else expected
    )


async def test_each_use_of_a_tool_or_skill_is_recorded(outside):
    items = (
        {
            "type": "function_call",
            "id": "a",
            "call_id": "a",
            "namespace": "mcp__docs",
            "name": "find",
            "arguments": "{}",
        },
        {"type": "custom_tool_call", "id": "b", "call_id": "b", "name": "exec", "input": "await tools.view_image({})"},
    )
    reply = run("cat ~/skills/review/SKILL.md", raw_calls=[("Skill", json.dumps({"skill": "tidy"}))], items=items)
    async with outside([reply], api="responses") as (_, admit), admit() as agent:
        await agent.ask(User('<prime_context_skill name="added">Test first.</prime_context_skill>'))
    assert agent.observed("tool") == ["bash", "Skill", "mcp__docs__find", "exec", "view_image"]
    assert agent.observed("skill") == ["added", "review", "tidy"]


async def test_a_first_requests_digest_leaves_out_what_names_its_session(outside):
    digests = []
    async with outside(done) as (_, admit):
        for text in (f"Session {'1a' * 16}", f"Session {'2b' * 16}", "Other rules"):
            async with admit() as agent:
                await agent.ask(User(text), metadata={"user_id": agent.admission.mark})
            digests += agent.observed("first_request")
    assert digests[0] == digests[1] != digests[2]

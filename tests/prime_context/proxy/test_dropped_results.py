"""The provider's own compaction and context editing drop results that the client still sends."""

import json

import pytest

from prime_context.wire.apis import APIS
from prime_context.wire.records import ToolResult
from tests.prime_context.conversation import code
from tests.prime_context.proxy.clients import Chat, Messages, Responses, proxied
from tests.provider import Say, provider, run

CODE = code(40)
BLOCK = {"type": "compaction", "content": "The agent read app.py."}
ITEM = {"type": "compaction", "id": "cmp_1", "encrypted_content": "sealed"}


def edits(*kinds):
    return {"context_management": {"edits": [{"type": kind} for kind in kinds]}}


def reading(kind, options):
    return kind(output=lambda _: CODE, options={"extra_body": options})


def results(agent, request):
    messages = APIS[type(agent).__name__.lower()].read_request(request).messages
    return [message.text for message in messages if isinstance(message, ToolResult)]


def pointing(agent, model):
    """Which results point to another. No request may have changed one that was sent."""
    *earlier, last = (results(agent, request) for request in model.requests)
    assert all(texts == last[: len(texts)] for texts in earlier)
    assert all(text == CODE or " from " in text for text in last)
    return [text != CODE for text in last]


@pytest.mark.parametrize(
    ("kind", "options", "points"),
    [
        (Messages, edits("clear_thinking_20251015", "clear_tool_uses_20250919"), False),
        (Messages, edits("an_edit_of_next_year"), False),
        (Messages, edits("clear_thinking_20251015", "compact_20260112"), True),
        (Responses, {"truncation": "auto"}, False),
        (Responses, {"context_management": [{"type": "compaction", "compact_threshold": 9000}]}, False),
        (Responses, {"truncation": "disabled", "context_management": None}, True),
        (Chat, edits("clear_tool_uses_20250919"), False),
    ],
)
async def test_no_view_points_to_a_result_that_the_provider_may_drop(home, kind, options, points):
    agent = reading(kind, options)
    script = [run("cat app.py"), run("cat app.py"), run(f"tee app.py <<'E'\n{CODE}E"), Say("Done.")]
    async with provider(script) as model, proxied(home, model.url, agent):
        await agent.ask("Go.")
    assert pointing(agent, model) == [False, points, points]
    assert all(options.items() <= request.items() for request in model.requests)


async def test_clearing_that_is_asked_for_once_holds_from_then_on_and_after_a_restart(home):
    agent = reading(Messages, {})
    async with provider([run("cat app.py"), run("cat app.py"), Say("Done.")] * 3) as model:
        for options in ({}, edits("clear_tool_uses_20250919"), {}):
            agent.options = {"extra_body": options}
            async with proxied(home, model.url, agent):
                await agent.ask("Go.")
    assert pointing(agent, model) == [False, True, False, False, False, False]


COMPACTIONS = {
    "a block": (Messages, lambda history: history[-2]["content"].insert(0, BLOCK)),
    "an item before the call": (Responses, lambda history: history.insert(-2, ITEM)),
    "an item after the call": (Responses, lambda history: history.insert(-1, ITEM)),
    "a part": (Chat, lambda history: history[-2].update(content=[BLOCK])),
    "a field": (Chat, lambda history: history[-2].update(provider_specific_fields={"compaction_blocks": [BLOCK]})),
}


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("kind", "compact"), COMPACTIONS.values(), ids=COMPACTIONS)
async def test_views_point_no_further_back_than_the_providers_summary(home, kind, compact, restart):
    agent = reading(kind, {})
    agent.history.append({"role": "user", "content": "Go."})
    async with provider([*[run("cat app.py")] * 4, Say("Done.")]) as model:
        async with proxied(home, model.url, agent):
            for _ in range(3):
                await agent.step()
            compact(agent.history)
            if not restart:
                await agent.step()
        async with proxied(home, model.url, agent):
            await agent.go_on()
    assert pointing(agent, model) == [False, True, False, True]
    assert '"type": "compaction"' in json.dumps(model.requests[-1])


async def test_a_summary_between_two_turns_counts_although_the_user_speaks_first(home):
    agent = reading(Responses, {})
    async with provider([run("cat app.py"), Say("Done.")] * 2) as model, proxied(home, model.url, agent):
        await agent.ask("Go.")
        agent.history += [{"role": "user", "content": "Wait."}, ITEM]
        await agent.ask("Again.")
    assert pointing(agent, model) == [False, False]

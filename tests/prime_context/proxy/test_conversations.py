"""Which conversation a request belongs to, and what becomes of one that the user changes or leaves."""

import asyncio
import contextlib
import copy
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

import prime_context
from prime_context.archive.catalog import conversations
from prime_context.engine import Engine
from prime_context.prompt import POLICY
from tests.prime_context.proxy.clients import (
    ERRORS,
    Chat,
    Messages,
    each_api,
    hidden_line,
    log,
    proxied,
    recover,
    sent,
    start,
)
from tests.provider import Say, provider, run
from tests.support import until

SUMMARY = "The user wants the workers' timings.\nThe log of the first worker has been read.\nNext: its 500th step."


def only_engine(home):
    (conversation,) = conversations(home)
    return Engine(conversation.id, home)


@pytest.mark.parametrize("random_ids", [True, False], ids=["random ids", "the same ids"])
async def test_conversations_that_begin_alike_each_read_their_own_archive(home, random_ids):
    def script(body):
        turns = sum(message["role"] == "assistant" for message in body["messages"])
        return [run("same"), recover(), Say(body["messages"][-1]["content"])][turns]

    agents = [Chat(output=lambda _, n=n: log(f"secret-{n}")) for n in range(12)]
    options = {"strict": True, "random_ids": random_ids, "numbered_by_turn": not random_ids}
    async with provider(script, **options) as model, proxied(home, model.url, *agents):
        answers = await asyncio.gather(*(agent.ask("Go.") for agent in agents))
    assert all(hidden_line(f"secret-{n}") in answer for n, answer in enumerate(answers))
    assert (len(conversations(home)), model.refused) == (12, [])


async def test_a_client_that_hangs_up_at_once_finds_its_conversation_again(home):
    def claimed():
        with contextlib.closing(sqlite3.connect(home / "proxy/index.sqlite")) as index:
            return index.execute("SELECT 1 FROM points WHERE state = 'continued'").fetchall()

    agent = Chat()
    async with provider([Say("Hello."), Say("Done.")]) as model, proxied(home, model.url, agent) as proxy:
        await agent.ask("Hi.")
        [conversation] = conversations(home)
        with proxy.conversations.open(conversation.id).lock:
            asking = asyncio.create_task(agent.ask("Go."))
            await until(claimed)
            asking.cancel()
            # In steps, so that the proxy sees the hang-up even if this process stalls.
            for _ in range(20):
                await asyncio.sleep(0.01)
        await until(lambda: not claimed())
        assert await agent.go_on() == "Done."
    assert len(conversations(home)) == 1


@pytest.mark.parametrize("recall", [False, True])
async def test_another_conversation_is_reached_only_with_recall_on(home, recall):
    script = [run("a"), Say("Done."), recover(action="recall", id="project", query="step 500 "), recover(), Say("No.")]
    first, second = Chat(), Chat()
    async with provider(script, strict=True) as model, proxied(home, model.url, first, second, recall=recall):
        await first.ask("Go.")
        await second.ask("Go.")
    recalled, read = (message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool")
    assert (hidden_line("a") in recalled) == recall
    assert read.startswith("Error: There is no output")


@each_api
async def test_branches_keep_their_views_and_their_own_recoveries(home, kind):
    script = [run("a"), Say("One."), recover(), Say("Two."), Say("Other."), Say("Three."), Say("Again.")]
    agent, other = kind(), kind()
    async with provider(script, strict=True) as model, proxied(home, model.url, agent, other):
        await agent.ask("Go.")
        other.history = copy.deepcopy(agent.history)
        await agent.ask("Look closer.")
        await other.ask("Leave it.")
        await agent.ask("Thanks.")
        await other.ask("Bye.")
    assert (len(conversations(home)), model.refused) == (1, [])
    assert [hidden_line("a") in text for text in sent(model)[4:]] == [False, True, False]


@each_api
async def test_after_a_compaction_the_archive_and_the_users_constraint_are_still_there(home, kind):
    script = [run("a"), Say("Read."), Say(f"<summary>\n{SUMMARY}\n</summary>"), recover(), Say("Done.")]
    agent = kind()
    async with provider(script, strict=True) as model:
        async with proxied(home, model.url, agent):
            await agent.ask("Time the workers. Never edit workers.py.")
            await agent.ask("Write a summary of the conversation so far.")
        agent.history = []
        async with proxied(home, model.url, agent):
            await agent.ask(f"This continues an earlier conversation. Summary:\n{SUMMARY}\n\nGo on.")
    assert (len(conversations(home)), model.refused) == (1, [])
    assert "Never edit workers.py" in sent(model)[3] and hidden_line("a") in sent(model)[4]


async def test_a_compaction_that_keeps_recent_turns_is_known_by_them(home):
    script = [run("a"), run("b"), Say("Read."), recover(), Say("Done.")]
    agent = Messages()
    async with provider(script, strict=True, random_ids=True) as model, proxied(home, model.url, agent):
        await agent.ask("Go.")
        agent.history[:3] = [{"role": "user", "content": f"<summary>{SUMMARY}</summary>"}]
        for turn in agent.history[1::2]:
            turn["content"] = [block for block in turn["content"] if block["type"] != "thinking"]
        await agent.ask("Go on.")
    assert (len(conversations(home)), model.refused) == (1, [])
    assert hidden_line("b") not in sent(model)[3] and hidden_line("a") in sent(model)[4]


@each_api
async def test_joining_leaves_the_earlier_history_alone(home, kind):
    async with provider([run("a"), Say("One."), run("b"), Say("Two.")]) as model:
        agent = kind(url=model.url)
        await agent.ask("Go.")
        async with proxied(home, model.url, agent):
            await agent.ask("More.")
    last = sent(model)[-1]
    assert json.dumps(log("a")) in last and hidden_line("b") not in last and POLICY not in last


@each_api
async def test_joining_a_signed_conversation_changes_nothing(home, kind):
    async with provider([run("a"), Say("One."), run("b"), Say("Two.")], strict=True) as model:
        agent = kind(url=model.url)
        await agent.ask("Go.")
        async with proxied(home, model.url, agent):
            assert await agent.ask("More.") == "Two."
    assert model.refused == [] and "prime_context" not in sent(model)[-1]


@pytest.mark.slow
async def test_an_upgrade_changes_nothing_that_was_sent(home):
    """The earlier release is a copy of this one with another policy, tool description and capsule size."""
    old = shutil.copytree(Path(prime_context.__file__).parent, home.parent / "old/prime_context")
    with (old / "prompt.py").open("a") as prompt:
        prompt.write('POLICY = "An earlier policy."\nTOOL = Tool(TOOL.name, "An earlier tool.", TOOL.parameters)\n')
    (settings := home.parent / ".prime/agent/prime-context.json").parent.mkdir(parents=True)
    settings.write_text('{"capsuleMaxBytes": 600}')
    async with provider([run("a"), recover(), Say("One."), run("b"), Say("Two.")], strict=True) as model:
        process = await start("proxy", "--upstream", model.url, "--port", "0", PYTHONPATH=str(old.parent))
        agent = Messages(url=(await process.stdout.readline()).decode().strip())
        try:
            await agent.ask("Go.")
        finally:
            process.kill()
            await process.wait()
        settings.unlink()
        async with proxied(home, model.url, agent):
            assert await agent.ask("More.") == "Two."
    last = sent(model)[-1]
    assert model.refused == [] and "An earlier policy." in last and "An earlier tool." in last
    assert hidden_line("a") in last and hidden_line("b") not in last


@each_api
async def test_mode_off_keeps_what_was_sent_and_sends_the_rest_whole(home, kind):
    agent = kind()
    script = [run("a"), recover(), Say("One."), run("b"), Say("Two.")]
    async with provider(script, strict=True) as model, proxied(home, model.url, agent):
        await agent.ask("Go.")
        only_engine(home).command("mode off")
        await agent.ask("More.")
    last = sent(model)[-1]
    assert model.refused == [] and json.dumps(log("a")) not in last and json.dumps(log("b")) in last


@each_api
async def test_after_a_cleanup_the_proxy_resumes_what_the_provider_alone_refuses(home, kind, caplog):
    agent = kind()
    script = [run("a"), recover(), Say("One."), run("b"), Say("Two."), Say("Three.")]
    async with provider(script, strict=True) as model:
        async with proxied(home, model.url, agent):
            await agent.ask("Go.")
            # Usage is put on record after the reply.
            await until(lambda: "calls 3 " in only_engine(home).command("status"))
            only_engine(home).command("cleanup current")
            kept = [*home.glob("proxy/index*"), *home.glob("sessions/*/[jo]*")]
            assert not any(b"a worker step" in path.read_bytes() for path in kept)
            with pytest.raises(ERRORS, match="bound to a different"):
                await kind(url=model.url, history=list(agent.history)).ask("More.")
            assert await agent.ask("More.") == "Two."
        async with proxied(home, model.url, agent):
            assert await agent.ask("Thanks.") == "Three."
    last = sent(model)[-1]
    assert len(model.refused) == 2 and "goes on without it" in caplog.text
    assert last.count("signed-") == 2 and json.dumps(log("a")) in last and hidden_line("b") not in last


async def test_an_archive_that_cannot_be_written_lets_requests_through_whole(home, caplog):
    agent = Messages()
    home.mkdir()
    (home / "sessions").write_text("in the way")
    async with provider([run("a"), Say("Done.")], strict=True) as model, proxied(home, model.url, agent):
        assert await agent.ask("Go.") == "Done."
    assert model.refused == [] and json.dumps(log("a")) in sent(model)[-1] and "passes through" in caplog.text

"""Requests shaped like those of Claude Code 2.1.358 and Codex 0.177.4. The words in them are ours."""

import json

import aiohttp
import pytest

from prime_context.archive.catalog import conversations
from prime_context.engine import Engine
from prime_context.prompt import POLICY
from prime_context.wire import messages, responses
from prime_context.wire.sse import read_events
from tests.prime_context.proxy.clients import SCHEMA, hidden_line, log, proxied, recover, sent
from tests.provider import Say, provider, run

MARKER = {"cache_control": {"type": "ephemeral"}}
SUMMARY = "1. The user wants the workers' timings.\n\n2. The first log has been read.\n3. Its 500th step is next."


async def post(url, body):
    async with aiohttp.request("POST", url, json=body | {"model": "m", "stream": True}) as answer:
        assert answer.status == 200
        return list(read_events(await answer.read()))


def text(words, kind="text"):
    return {"type": kind, "text": words}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


class ClaudeCode:
    def __init__(self, url):
        self.url = f"{url}/messages?beta=true"
        environment = {"role": "system", "content": "# Environment", "output_config": {"effort": "medium"}}
        self.history = [user(text("<system-reminder>\nA note.\n</system-reminder>"), text("Go.")), environment]

    async def send(self, *more, keep=True):
        history = [*self.history, *more]
        system = [text(f"x-anthropic-billing-header: n={len(history)}"), text("You are an agent.") | MARKER]
        tools = [{"name": name, "input_schema": SCHEMA, "defer_loading": name == "Later"} for name in ("bash", "Later")]
        edits = {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}
        body = {"system": system, "messages": history, "tools": tools, "context_management": edits}
        content = messages.assemble(await post(self.url, body))["content"]
        if keep:
            self.history = [*history, {"role": "assistant", "content": content}]
        return content

    def result(self, content):
        return {"type": "tool_result", "tool_use_id": self.history[-1]["content"][-1]["id"], "content": content}


async def test_claude_code_with_tool_search_an_aside_and_a_compaction(home):
    compacted = f"<analysis>\nThoughts.\n</analysis>\n<summary>\n{SUMMARY}\n</summary>"
    script = [run("a"), recover(), run("b"), Say("One."), Say("A guess."), Say("Two."), Say(compacted)]
    script += [recover(), Say("Done.")]
    async with provider(script, strict=True, random_ids=True) as model, proxied(home, model.url) as proxy:
        claude = ClaudeCode(proxy.url)
        await claude.send()
        await claude.send(user(claude.result(log("a"))))
        found = user(claude.result([{"type": "tool_reference", "tool_name": "Later"}]), text("Loaded.") | MARKER)
        await claude.send(found)
        await claude.send({"role": "user", "content": "[SUGGESTION MODE: a guess] Never be long."}, keep=False)
        await claude.send(user(text("Never edit workers.py.")))
        await claude.send(user(text("Write a detailed summary of the conversation so far.")))
        opening = "This session is being continued from a previous conversation.\n\nSummary:\n"
        claude.history = [user(text(f"{opening}{SUMMARY}\n\nGo on.")), {"role": "system", "content": []}]
        assert (await claude.send())[-1]["text"] == "Done."
    (conversation,) = conversations(home)
    assert model.refused == [] and model.requests[3]["messages"][-1] == found
    assert [block["text"] for block in model.requests[0]["system"]][1:] == ["You are an agent.", POLICY]
    assert "Never edit workers.py" in sent(model)[-1] and "Never be long" not in sent(model)[-1]
    assert hidden_line("a") in sent(model)[-1]
    assert "compactions 1, changes of branch 0" in Engine(conversation.id, home).command("status")


async def test_thinking_that_claude_code_takes_out_is_not_put_back(home):
    script = [recover(action="list"), run("a"), Say("Done.")]
    async with provider(script, strict=True, random_ids=True) as model, proxied(home, model.url) as proxy:
        claude = ClaudeCode(proxy.url)
        content = await claude.send()
        content[:] = [block for block in content if block["type"] != "thinking"]
        await claude.send(user(claude.result("Short.")))
    assert '"name": "prime_context", "input"' in sent(model)[-1] and "signed-" not in sent(model)[-1]


@pytest.mark.parametrize("endings", [("The first is slow.", "The second is slow."), ("Slow.", "Slow.")])
async def test_summaries_that_are_alike_open_no_other_archive(home, endings):
    summaries = [f"{ending}\n{SUMMARY}" for ending in endings]
    script = [say for summary in summaries for say in (run("a"), Say(summary))] + [recover(), Say("Done.")]
    async with provider(script, strict=True, random_ids=True) as model, proxied(home, model.url) as proxy:
        for name in ("first", "second"):
            await (claude := ClaudeCode(proxy.url)).send()
            await claude.send(user(claude.result(log(name)), text("Summarise this conversation.")))
        claude.history = [user(text(f"Summary:\n{summaries[0]}"))]
        await claude.send()
    assert hidden_line("second") not in sent(model)[-1]
    assert (hidden_line("first") in sent(model)[-1]) == (len(set(endings)) == 2)


def codex_says(role, words):
    return {"type": "message", "id": f"msg_{role}", "role": role, "content": [text(words, "input_text")]}


async def test_codex_with_its_tools_in_the_history_and_a_sealed_compaction(home):
    functions = {"type": "namespace", "name": "functions", "tools": [{"type": "custom", "name": "exec"}]}
    clock = {"type": "namespace", "name": "clock", "tools": [{"type": "function", "name": "sleep"}]}
    tools = {"type": "additional_tools", "role": "developer", "tools": [clock, functions]}
    opening = [tools, codex_says("developer", "You are an agent."), codex_says("user", "Go.")]
    sealed = {"type": "compaction", "id": "cmp_1", "encrypted_content": "sealed"}
    call = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "call_1", "name": "exec", "input": "text(await a())"}
    parts = [text("Script completed", "input_text"), text(log("a"), "input_text")]
    script = [Say(items=(call,)), Say("Read."), Say(items=(sealed,)), recover(), Say("Done.")]
    async with provider(script, strict=True) as model, proxied(home, model.url) as proxy:

        async def send(*history):
            events = await post(f"{proxy.url}/responses", {"input": history, "store": False, "tool_choice": "auto"})
            assert "prime_context" not in json.dumps(events)
            return [*history, *responses.assemble(events)["output"]]

        history = await send(*opening)
        history = await send(*history, {"type": "custom_tool_call_output", "call_id": "call_1", "output": parts})
        assert (await send(*history, {"type": "compaction_trigger"}))[-1] == sealed
        await send(*opening, sealed, codex_says("user", "Go on."))
    assert (model.refused, len(conversations(home))) == ([], 1)
    first = model.requests[0]
    assert "tools" not in first and first["input"][0]["tools"][0] == clock
    assert [tool["name"] for tool in first["input"][0]["tools"][1]["tools"]] == ["exec", "prime_context"]
    assert "<prime_context_output" in sent(model)[1] and hidden_line("a") not in sent(model)[1]
    assert "a worker step 499 " in sent(model)[-1]

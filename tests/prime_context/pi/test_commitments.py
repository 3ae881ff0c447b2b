"""Commitments in real pi."""

import asyncio
import json

import pytest

from prime_context.cli import install
from tests.prime_context.observer import blocks, is_observers, observe, question, variables
from tests.prime_context.pi.real_pi import URL
from tests.provider import Say
from tests.support import until

pytestmark = pytest.mark.slow


async def test_only_a_person_gets_the_block_and_the_ledger_follows_the_branch(pi):
    install.install(install.HostName.PI, commitments=True)
    pi.aside = lambda body: observe(body) if is_observers(body) else Say("A summary.")
    both = ["fix the parser", "write the docs"]
    async with pi.running(**variables(MODEL="small")):
        await pi.say("Please fix the parser. Please write the docs.")
        assert blocks(await pi.say("/wake Please feed the cat.")) == []
        assert blocks(await pi.say("/pose Please walk the dog.")) == []
        assert blocks(await pi.say("Go on.", Say("Finished: fix the parser."))) == [both]
        assert (await pi.slash("/threads done 2")).split() == ["2", "done", "write", "the", "docs"]
        assert blocks(await pi.say("Thanks.")) == [both, []]

        await pi.slash("/back Go on.")
        assert blocks(await pi.say("Once more.")) == [both]
        await pi.fork("Once more.")
        assert "write the docs" in await pi.slash("/threads")
        assert "no request 7" in await pi.slash("/threads done 7")

        gate, sent = asyncio.Event(), len(pi.solves)
        pi.replies.append(Say("Later.", wait_for=gate))
        await pi.rpc("prompt", message="Think.")
        await until(lambda: len(pi.solves) > sent)
        await pi.slash("/threads done 1")
        await pi.rpc("prompt", message="Please tag it.", streamingBehavior="followUp")
        gate.set()
        await pi.until(pi.idle)
        assert blocks(pi.solves[-1]) == [both] and "tag it" in await pi.slash("/threads")
    asked = [
        (body, headers) for body, headers in zip(pi.model.requests, pi.model.headers, strict=True) if is_observers(body)
    ]
    assert {(body["model"], headers["Authorization"]) for body, headers in asked} == {("small", "Bearer agents-key")}
    assert not any(animal in json.dumps([question(body) for body, _ in asked]) for animal in ("cat", "dog"))

    elsewhere = variables(BASE_URL=f"{URL}/elsewhere", MODEL="tiny", TEMPERATURE="0.5", MAX_TOKENS="99")
    async with pi.running("--continue", **elsewhere):
        await pi.say("Please ship it.")
        file = (await pi.rpc("get_state"))["sessionFile"]
    body, headers = pi.model.requests[-1], pi.model.headers[-1]
    assert (body["model"], body["temperature"], body["max_completion_tokens"]) == ("tiny", 0.5, 99)
    assert "agents-key" not in str(headers)
    # pi was told to quit at once, and still waited for the observer.
    assert '"text":"ship it"' in (pi.home / file).read_text()
    assert not pi.errors

"""The installed extension in real Prime Agent, which no registry has."""

import json
import os
from itertools import pairwise
from pathlib import Path

import pytest

from arms.definition import load_arms
from arms.protocols import PROGRAM
from harness.sandbox.programs import install_program
from prime_context.cli import install
from prime_context.prompt import POLICY
from tests.agent_cli import cell
from tests.prime_context.observer import blocks, is_observers, observe, variables
from tests.prime_context.pi.real_pi import Pi, anchors, last, recover, text, whole
from tests.provider import Say

RELEASE = os.environ.get("PCBENCH_PRIME_AGENT")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not RELEASE, reason="PCBENCH_PRIME_AGENT is not set")]

RULE = "Never listen on port 8080."
REPORT = "Please feed the cat. You must always feed it."


def is_childs(body):
    return "Recursive agent depth: 1" in text(body["messages"][0])


class Prime(Pi):
    async def slash(self, line):
        """Prime Agent answers as soon as it has accepted a command."""
        return await super().slash(line) or (await self.until("extension_ui_request"))["message"]

    def reply(self, body):
        if not is_childs(body):
            return super().reply(body)
        if body["messages"][-1]["role"] == "tool":
            return Say("Sent.")
        return cell(f"await agent_message.send({REPORT!r}, receiver_role='parent')")


async def test_the_engine_and_commitments_work_in_prime_agent(sandbox, bwrap, home):
    install.install(install.HostName.PRIME_AGENT, commitments=True)
    root = (await install_program(load_arms(["prime-agent"])[0].needs, sandbox.backend.platform))[PROGRAM]
    dist = Path(RELEASE, "dist")
    prime = Prime([root / "bin/node", dist / "bundle/cli.js"], bwrap, home, folder=".prime", idle="agent_end")
    prime.aside = lambda body: observe(body) if is_observers(body) else Say("A summary.")
    sources = ":".join(map(str, [dist / "prime-agent-runtime/src", *dist.glob("skills/*/src")]))
    async with prime.running(PRIME_AGENT_KERNEL_PYTHON=str(root / "bin/python"), PYTHONPATH=sources, **variables()):
        log = cell("for n in range(1, 900): print(f'INFO step {n} of the batch was loaded')")
        request = await prime.say(f"Please load the batch. {RULE}", log)
        assert last(request).startswith('<prime_context_output id="obs_1"') and whole(request).count(POLICY) == 1
        assert "step 450 " in await prime.transcript()

        request = await prime.say("Line 450?", recover(action="read", id="obs_1", startLine=450, endLine=450))
        assert "step 450 " in last(request) and blocks(request) == [["load the batch"]]

        await prime.say("Hand it on.", cell("await rlm('Count the rows.', name='counter')"))
        while not any(REPORT in whole(body) for body in prime.solves if not is_childs(body)):
            await prime.until("agent_end")
        assert RULE in anchors(next(filter(is_childs, prime.solves)))

        await prime.say("/goal Empty the queue.", Say("Not yet."), Say("Not yet."), cell("await goal.complete()"))
        while "goal.complete()" not in json.dumps([m.get("tool_calls") for m in prime.solves[-1]["messages"]]):
            await prime.until("agent_end")
        assert "Continue with the goal as above" in whole(prime.solves[-1])
        own = [body for body in prime.solves if not is_childs(body)]
        for before, after in pairwise(own):
            assert after["messages"][: len(before["messages"])] == before["messages"]

        assert "Children, forks: 1" in await prime.slash("/pc status")
        assert (await prime.slash("/threads")).split() == ["1", "open", "load", "the", "batch"]
        await prime.rpc("compact")
        assert any("<prime_context_output" in whole(body) for body in prime.asides)
        request = await prime.say("Go on.")
        assert RULE in anchors(request) and "feed" not in anchors(request) and blocks(request) == [["load the batch"]]
    assert not prime.errors

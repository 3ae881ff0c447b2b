"""The agents that read the user's settings say what is wrong with them, and leave the engine off."""

import pytest

from prime_context import settings
from tests.prime_context.pi.real_pi import LOG, last
from tests.provider import Say, run

pytestmark = pytest.mark.slow

BROKEN = '{"enabled": false,}'


async def test_pi(pi):
    pi.write(settings.FILE, BROKEN)
    async with pi.running():
        request = await pi.say("Load it.", run(LOG.format(900)))
    assert "step 450 " in last(request) and not pi.asides
    assert "trailing commas" in str(pi.events)


async def test_the_built_in_agent(cli):
    (path := cli.workspace / settings.FILE).parent.mkdir(parents=True)
    path.write_text(BROKEN)
    talk = await cli.talk([run(LOG.format(900)), Say("Done.")], "Load it.", options=("--with", "context"))
    assert "step 450 " in last(talk.requests[-1]) and len(talk.requests) == 2
    assert "trailing commas" in talk.err

"""When a host is idle, and when it has failed. A process in the container plays its RPC events."""

import asyncio
import contextlib
import json
import shlex
from functools import partial

import pytest

from arms.hosts.drivers import Pi, PrimeAgent
from arms.protocols import ArmError
from harness.sandbox.container import start
from harness.sandbox.spec import Spec
from tests.support import SHARED, needs_shared, until

# Each exchange is a command and the lines that it sets off. Prime Agent's driver may ask for the state at any time.
PLAYER = """
import json, sys
exchanges = json.load(open("/tmp/exchanges.json"))
for asked in map(json.loads, sys.stdin):
    if exchanges and exchanges[0][0] == asked["type"]:
        lines = exchanges.pop(0)[1]
    elif asked["type"] == "get_state":
        lines = [{"type": "response", "success": True, "data": {"isStreaming": False, "isCompacting": False}}]
    else:
        sys.exit(f"unexpected: {asked}")
    for line in lines:
        if isinstance(line, str):
            exec(line)
        else:
            print(json.dumps(line | {"id": asked["id"]} if line["type"] == "response" else line), flush=True)
"""
START, END, SETTLED = ({"type": f"agent_{what}"} for what in ("start", "end", "settled"))
MARK = {"type": "extension_ui_request", "method": "notify", "message": "MARK"}
"""Reaches the log, and so shows how far the driver had read."""
PAUSE = "import time; time.sleep(0.4)"


def response(**data):
    return {"type": "response", "success": True, "data": data}


def state(**changes):
    return response(**{"isStreaming": False, "isCompacting": False} | changes)


def child(status):
    return {"type": "rlm_child_update", "child": {"id": "c1", "status": status}}


def reply(reason, **more):
    return {"type": "message_end", "message": {"role": "assistant", "stopReason": reason, **more}}


@pytest.fixture
def host(sandbox, tmp_path):
    @contextlib.asynccontextmanager
    async def host(kind, *exchanges):
        (source := tmp_path / "exchanges.json").write_text(json.dumps(exchanges))
        async with start(sandbox.backend, Spec(sandbox.base)) as container:
            with source.open("rb") as file, open(tmp_path / "ignored", "wb") as output:
                await container.run("cat > /tmp/exchanges.json", output, 60, file)
            driver = kind(await container.spawn(f"python -ISc {shlex.quote(PLAYER)}"), tmp_path / "log")
            try:
                yield driver
            finally:
                await driver.close()

    return host


def marks(tmp_path):
    return (tmp_path / "log").read_text().count("MARK") if (tmp_path / "log").exists() else 0


@pytest.mark.parametrize(
    "busy",
    [
        {"isStreaming": True},
        {"isCompacting": True},
        {"sessionActions": {"queuedCount": 1}},
        {"goal": {"active": True}},
    ],
    ids=str,
)
async def test_prime_agent_is_not_idle_while_its_state_shows_work(host, tmp_path, busy):
    exchanges = [("prompt", [response(), START, END]), ("get_state", [state(**busy)])]
    async with host(PrimeAgent, *exchanges, ("get_state", [START, MARK, END, state()])) as driver:
        await driver.prompt("Go.")
        assert marks(tmp_path) == 1


async def test_prime_agent_is_not_idle_until_a_child_has_ended_and_been_heard(host, tmp_path):
    first = ("prompt", [response(), START, child("running"), END, MARK])
    # The state looks idle all along, as the real one does.
    async with host(PrimeAgent, first, ("wake", [response(), child("done"), START, MARK, END])) as driver:
        prompt = asyncio.create_task(driver.prompt("Go."))
        await until(lambda: marks(tmp_path))
        assert not (await asyncio.wait([prompt], timeout=0.6))[0]
        await driver.rpc.ask("wake")
        await prompt
        assert marks(tmp_path) == 2


async def test_pi_is_idle_only_once_it_has_settled(host, tmp_path):
    async with host(Pi, ("prompt", [response(disposition="started"), START, END, PAUSE, MARK, SETTLED])) as driver:
        await driver.prompt("Go.")
        assert marks(tmp_path) == 1


@pytest.mark.parametrize("kind", [Pi, PrimeAgent])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"type": "extension_error", "error": "core stopped"}, "an extension failed: core stopped"),
        (reply("error", errorMessage="400 too long"), "the model call failed: 400 too long"),
        ("sys.exit('heap exhausted')", "the host ended with status 1: heap exhausted"),
    ],
    ids=["extension", "model", "crash"],
)
async def test_a_host_that_broke_down_is_not_taken_for_idle(host, kind, line, message):
    async with host(kind, ("prompt", [response(), START, line, END, SETTLED])) as driver:
        with pytest.raises(ArmError, match=message):
            await driver.prompt("Go.")


async def test_a_host_may_recover_from_an_error_and_a_question_to_the_user_is_declined(host, tmp_path):
    question = {"type": "extension_ui_request", "method": "confirm", "id": "q1"}
    first = ("prompt", [response(), START, reply("error"), "print('a stray line')", question])
    declined = ("extension_ui_response", ["assert asked['cancelled']", reply("stop"), END, SETTLED])
    async with host(Pi, first, declined) as driver:
        await driver.prompt("Go.")
    assert (tmp_path / "log").read_text() == "a stray line\n"


async def test_only_a_session_too_short_to_compact_may_be_refused(host):
    errors = ("Nothing to compact (session too small)", "Summarization failed")
    refusals = [("compact", [{"type": "response", "success": False, "error": error}]) for error in errors]
    async with host(Pi, *refusals) as driver:
        await driver.compact()
        with pytest.raises(ArmError, match="refused `compact`: Summarization failed"):
            await driver.compact()


@needs_shared
@pytest.mark.parametrize(("kind", "name", "last"), [(PrimeAgent, "prime", END), (Pi, "pi", SETTLED)])
async def test_the_captured_events_are_followed_to_the_end_of_each_prompt(host, tmp_path, kind, name, last):
    exchanges, early = [], []
    for event in map(json.loads, (SHARED / f"data/hosts/{name}-rpc-events.jsonl").read_text().splitlines()):
        if event["type"].startswith("compaction_"):
            early.append(event)
        elif event["type"] == "response":
            exchanges.append((event["command"], [*early, event]))
            early = []
        else:
            exchanges[-1][1].extend([MARK, event] if event["type"] == last["type"] else [event])
    ended = 0
    async with host(kind, *exchanges) as driver:
        for command, lines in exchanges:
            steps = {"prompt": partial(driver.prompt, "Go."), "compact": driver.compact}
            await steps.get(command, partial(driver.rpc.ask, command))()
            ended += lines.count(MARK)
            assert marks(tmp_path) == ended
    assert ended == 6

"""Long tasks with the engine, through `pcbench agent`."""

import asyncio
import json
import re

import pytest

from harness.models.tokens import encoding
from tests.agent_cli import DONE, cell, read_entries, results
from tests.provider import Say, run

pytestmark = pytest.mark.slow

CONTEXT = ["--with", "context"]
CONSTRAINT = "Never rename a column of `ledger.csv`, not even for the München export."
OUTPUT = "".join(f"row {n} weighs {n * n} g\n" for n in range(1, 401))
PRINT_OUTPUT = 'for n in $(seq 400); do echo "row $n weighs $((n * n)) g"; done'


def recover(**arguments):
    return Say(raw_calls=(("prime_context", json.dumps(arguments)),))


def anchors(request):
    texts = (message["content"] or "" for message in request["messages"])
    return re.findall("<prime_context_anchor>.*?</prime_context_anchor>", "\n".join(texts), re.DOTALL)


def turns(first, last):
    return [f"Turn {n}: {CONSTRAINT if n == 3 else 'go on with the ledger.'}" for n in range(first, last + 1)]


class Forgetful:
    """A model whose summaries hold nothing, and which fills the window every 90 turns."""

    def __init__(self):
        self.hung, self.killed = asyncio.Event(), asyncio.Event()

    def __call__(self, body):
        last = body["messages"][-1]
        if "Call no tool" in last["content"]:
            return Say("Some work was done.")
        if last["role"] == "tool":
            return DONE
        if last["content"].startswith("Try"):
            return run("echo 1 > abandoned.txt", "pytest abandoned")
        number = int(re.match(r"Turn (\d+)", last["content"])[1])
        if number == 200 and not self.hung.is_set():
            self.hung.set()
            return Say("Too late.", wait_for=self.killed)
        if number % 90 == 0:
            return Say("Done.", usage=(3900, 0, 0, 10))
        if number % 20 == 5:
            return run(PRINT_OUTPUT if number == 5 else f"echo {number} > step_{number}.txt")
        return recover(action="read", id="obs_1") if number == 500 else DONE


@pytest.mark.parametrize("engine", [True, False], ids=["engine", "vanilla"])
async def test_500_turns_with_compactions_a_kill_a_branch_and_a_fork(cli, engine):
    model, options = Forgetful(), ["--window", "4000", *CONTEXT * engine]
    async with cli.start(model, *turns(1, 200), options=options) as (process, _):
        while not model.hung.is_set():
            assert process.returncode is None, await process.stderr.read()
            await asyncio.sleep(0.05)
        process.kill()
        await process.wait()
        model.killed.set()
    (transcript,) = cli.sessions.glob("*.jsonl")
    before_kill = [entry["id"] for entry in read_entries(transcript) if entry["type"] == "message"][-2]

    commands = ["/pc focus the abandoned idea", "/pc add finish the abandoned idea"] * engine
    aside = ["Try another way. Always use the abandoned parser.", *commands, "Try again.", *["/pc task"] * engine]
    prompts = [*aside, f"/branch {before_kill}", *turns(200, 380)]
    resumed = await cli.talk(model, *prompts, options=[*options, "--resume", transcript])
    prompts = [*turns(381, 500), *["/pc status"] * engine]
    forked = await cli.talk(model, *prompts, options=[*options, "--fork", transcript])

    kinds = [entry["type"] for entry in forked.entries]
    assert (kinds.count("compaction"), kinds.count("branch_summary")) == (5, 1)
    last = forked.requests[-1]
    assert (CONSTRAINT in json.dumps(last, ensure_ascii=False)) == engine
    if engine:
        assert results(last)[-1] == f"[obs_1 L1-400 of 400]\n{OUTPUT}"
        task = resumed.out[resumed.out.index("Objective:") :]
        assert all(words in task for words in ("abandoned parser", "abandoned idea", "abandoned.txt"))
        (anchor,) = anchors(last)
        assert CONSTRAINT in anchor
        assert "Changed files: step_" in anchor
        moved = next(at for at, body in enumerate(resumed.requests) if "<branch>" in body["messages"][-1]["content"])
        assert not any("abandoned" in json.dumps(body) for body in resumed.requests[moved + 1 :] + forked.requests)
        assert "compactions 5, changes of branch 1" in forked.out


async def test_200_unchanged_polls_take_a_line_each_and_the_failing_one_is_whole(cli):
    state = "".join(f"shard {n} of the nightly export is still running on worker-{n}\n" for n in range(12))
    failure = state + "cat: heartbeat: No such file or directory\n"
    (cli.workspace / "state").write_text(state)
    heartbeat = cli.workspace / "heartbeat"

    def model(body):
        done = len(results(body))
        heartbeat.unlink() if done == 120 else heartbeat.touch()
        return run("cat state heartbeat") if done < 202 else DONE

    talk = await cli.talk(model, "Watch the export.", "/pc status", options=CONTEXT)
    first, *later = results(talk.requests[-1])
    assert first.startswith(state)
    assert later.pop(119).startswith(failure)
    assert len(later) == 200
    assert max(len(encoding().encode(text)) for text in later) < 30
    assert "repeat 200" in talk.out


async def test_a_goal_is_spelled_out_once(cli):
    script = [Say(f"Step {n}.") for n in range(3)] + [Say("<goal_complete/>")]
    script = [step for say in script for step in (run("touch a"), say)]
    talk = await cli.talk(script, "/goal Migrate every table.", "/pc status", options=CONTEXT)
    whole, *folded = (message["content"] for message in talk.requests[-1]["messages"] if message["role"] == "user")
    assert "Migrate every table." in whole
    assert folded == ["<goal_context>Continue with the goal as above.</goal_context>"] * 3
    assert "goals folded 3" in talk.out


async def test_a_child_starts_with_an_anchor_and_recalls_its_parent_and_its_usage_adds_up(cli):
    script = [
        cell("print('the port is', 8000 + 443)"),
        cell("print(await rlm('Find the port.'))"),
        recover(action="recall", query="port is 8443"),
        Say("It is 8443."),
        DONE,
    ]
    prompt = f"Set up the export service. {CONSTRAINT}"
    talk = await cli.talk(script, prompt, "/pc status", options=[*CONTEXT, "--tool", "ipython"])
    (anchor,) = anchors(talk.requests[2])
    assert "Parent's objective: Set up the export service." in anchor
    assert CONSTRAINT in anchor
    assert "parent/obs_1 L1: the port is 8443" in results(talk.requests[3])[0]
    assert anchors(talk.requests[-1]) == []
    assert re.search(r"Children, forks: +1; calls 2 .*\nIn all: +calls 5 .*input 500,", talk.out)

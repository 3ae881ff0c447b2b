"""`/goal` and `/autonomous`."""

import re
import signal

import pytest

from tests.agent_cli import DONE, cell
from tests.provider import Say, run
from tests.support import finish

# Gives the command an event loop whose clock can be put forward from outside.
CLOCK = """
import asyncio, pathlib, signal, time

class Loop(asyncio.SelectorEventLoop):
    ahead = 0

    def __init__(self):
        super().__init__()
        self.add_signal_handler(signal.SIGUSR1, self.look)

    def look(self):
        self.ahead = int(pathlib.Path(__file__).with_name("ahead").read_text())

    def time(self):
        return time.monotonic() + self.ahead

class Policy(asyncio.DefaultEventLoopPolicy):
    new_event_loop = Loop

asyncio.set_event_loop_policy(Policy())
"""
COMPLETE = Say("It is built.\n<goal_complete/>")


def last(request):
    return request["messages"][-1]["content"]


async def next_wait(process):
    while line := (await process.stderr.readline()).decode():
        if found := re.search(r"waiting (\d+) s", line):
            return int(found[1])
    return None


async def test_a_goal_backs_off_until_the_user_speaks_or_a_result_changes(cli, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CLOCK)
    now, polls = 0, []

    def script(body):
        if last(body).startswith("<goal_context>\n<objective>See the build through"):
            polls.append(now)
            (cli.workspace / "status").write_text(["running", "linking", "built"][max(len(polls) - 9, 0) // 2])
            return run("cat status")
        return COMPLETE if last(body) == "built" else Say("Not yet.")

    async def wait_out(*expected):
        nonlocal now
        for seconds in expected:
            assert await next_wait(process) == seconds
            now += seconds
            (tmp_path / "ahead").write_text(str(now))
            process.send_signal(signal.SIGUSR1)

    async with cli.start(script, PYTHONPATH=str(tmp_path)) as (process, served):
        process.stdin.write(b"/goal See the build through\n")
        await wait_out(15, 30, 60, 120, 180, 180)
        assert await next_wait(process) == 180
        process.stdin.write(b"How is it going?\n")
        await wait_out(15, 15)
        ran = await finish(process)
    assert polls == [0, 0, 15, 45, 105, 225, 405, 585, 585, 585, 600, 600, 615]
    assert last(served.requests[16]) == "How is it going?"
    assert (ran.status, ran.out.splitlines()[-1]) == (0, "Goal complete: See the build through")


@pytest.mark.slow
async def test_a_goal_never_waits_on_work_and_outlasts_a_resume(cli):
    script = [*[run("echo >> log"), Say("More to do.")] * 4, Say("Thinking.", usage=(10**7, 0, 0, 1))]
    first = await cli.talk(script, "/goal Fill the log", status=3)
    assert "waiting" not in first.err and "budget of $5" in first.err
    assert first.out.endswith("Goal paused: Fill the log\n")
    prompts = ["/goal", "/goal resume", "/goal clear", "/goal status"]
    options = ["--resume", first.transcript, "--tool", "ipython", "--window", 10**8]
    talk = await cli.talk([cell("await goal.complete()"), DONE], *prompts, options=options)
    said = [line.removesuffix(": Fill the log") for line in talk.out.splitlines()]
    assert said == ["Goal paused", "Goal active", "Goal complete", "Done.", "Goal cleared", "There is no goal."]


@pytest.mark.slow
async def test_autonomous_work_ends_at_its_gate_or_at_the_limit_that_it_names(cli):
    rounds = [
        ("gate=cat proof", [DONE, run("touch proof"), DONE], "is done: the gate passed"),
        ("maxTurns=2", [run("true")] * 2, "stopped: maxTurns=2 was reached"),
        ("maxContinuations=2", [DONE] * 3, "stopped: maxContinuations=2 was reached"),
        ("maxTokens=500", [run("true", usage=(200, 9000, 50, 10))] * 2, "stopped: maxTokens=500 was reached"),
    ]
    prompts = [prompt for words, *_ in rounds for prompt in (f"/autonomous on {words}", "Go.")]
    script = [reply for _, replies, _ in rounds for reply in replies]
    # A goal must not start the limits afresh.
    prompts += ["/autonomous on maxTurns=1", "/goal Never rest", "/autonomous off", "Once."]
    prompts += ["/autonomous on timeoutMs=300 maxTurns=99", "Sleep."]
    replies = iter([*script, DONE, DONE])
    talk = await cli.talk(lambda _: next(replies, run("sleep 100")), *prompts, status=1)
    endings = [ending for *_, ending in rounds] + [f"stopped: {n} was reached" for n in ("maxTurns=1", "timeoutMs=300")]
    assert re.findall(r"Autonomous work (.*)\.", talk.out) == endings
    assert "Goal paused: Never rest" in talk.out
    assert "cat: proof: No such file" in last(talk.requests[1])
    assert [at for at, body in enumerate(talk.requests) if last(body) in ("Go.", "Once.")] == [0, 3, 5, 8, 11]


@pytest.mark.slow
async def test_a_childs_tokens_count_toward_the_limit(cli):
    def script(body):
        return cell("while True: await rlm('Think.')") if last(body) == "Go." else Say("Hm.", usage=(400, 0, 0, 1))

    talk = await cli.talk(script, "/autonomous on maxTokens=1000", "Go.", options=["--tool", "ipython"], status=1)
    assert "maxTokens=1000 was reached" in talk.out
    assert [call["purpose"] for call in talk.calls][:4] == ["solve", "child", "child", "child"]
    assert len(talk.calls) <= 5

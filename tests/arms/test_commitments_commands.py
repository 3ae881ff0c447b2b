"""Commitments through `pcbench agent` and `pcbench run`."""

import json

import pandas as pd
import pytest

from tests.prime_context.observer import blocks, is_observers, observe, variables
from tests.provider import Say, provider, run
from tests.support import KEY, SOLVE, make_task, pcbench

WITH = ("--with", "context,commitments")


async def test_the_agent_keeps_requests_across_a_resume_with_an_observer_on_another_server(cli):
    async with provider(observe) as other:
        environment = variables(BASE_URL=other.url, MODEL="tiny", API_KEY="its-key", TEMPERATURE="0.5", MAX_TOKENS="99")
        prompts = ("Please fix the parser. Please write the docs.", "/threads", "Go on.")
        first = await cli.talk([Say("Later."), Say("Finished: fix the parser.")], *prompts, options=WITH, **environment)
        prompts = ("Thanks.", "/threads dismiss 2", "Bye.", "/pc task")
        options = (*WITH, "--resume", first.transcript)
        second = await cli.talk([Say("Yes."), Say("Bye.")], *prompts, options=options, **environment)
    assert "1 open fix the parser 2 open write the docs" in " ".join(first.out.split())
    assert blocks(second.requests[-1]) == [["fix the parser", "write the docs"], ["write the docs"], []]
    assert "Earlier requests" not in second.out
    settings = {(body["model"], body["temperature"], body["max_tokens"]) for body in other.requests}
    assert settings == {("tiny", 0.5, 99)}
    assert {headers["Authorization"] for headers in other.headers} == {"Bearer its-key"}
    assert sorted(call["purpose"] for call in second.calls) == ["observer"] * 4 + ["solve"] * 4


async def test_a_bad_variable_is_refused_before_any_call(cli):
    talk = await cli.talk([], "Hello.", options=WITH, status=2, **variables(TIMEOUT_MS="soon"))
    assert "OBSERVER_TIMEOUT_MS" in talk.err and talk.err.count("\n") == 1 and not talk.requests


@pytest.mark.slow
@pytest.mark.parametrize("base", ["vanilla", "pi"])
async def test_each_observer_call_is_metered_and_counts_toward_its_arm(sandbox, tmp_path, base):
    def answer(body):
        if is_observers(body):
            return observe(body, usage=(1000, 0, 0, 100))
        return Say("Later.") if 'solve.sh\\"' in json.dumps(body["messages"]) else run(SOLVE)

    (tmp_path / "keeper.toml").write_text(f'extends = "{base}"\ncommitments = true\n')
    stages = '[[stages]]\n[[stages]]\nmessage = "Check it once more."\n'
    task = make_task(tmp_path / "echo", stages, TASK_md="Please write a script.\n")
    async with provider(answer) as served:
        model = ("--model", "test/model-1", "--base-url", served.url, "--price", "5,0.5,6.25,30")
        plan = ("--task", task, "--arms", "keeper.toml", "--sandbox", sandbox.backend.name, "--out", "run")
        # A benchmark reads none of the user's settings.
        ran = await pcbench("run", *model, *plan, cwd=tmp_path, OPENAI_API_KEY=KEY, **variables(MODEL="tiny"))
    assert ran.status == 0, ran.err
    assert {body["model"] for body in served.requests} == {"model-1"}
    assert blocks(served.requests[-2]) == [["write a script"]]
    calls = pd.read_parquet(tmp_path / "run/calls.parquet")
    assert list(calls.purpose) == ["solve", "solve", "observer", "solve", "observer"]
    [attempt] = pd.read_parquet(tmp_path / "run/attempts.parquet").to_dict("records")
    # Three turns at $0.0008, and two observations at $0.008.
    assert (attempt["outcome"], attempt["cost_usd"]) == ("pass", pytest.approx(0.0184))

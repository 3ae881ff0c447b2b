"""Command-line agents in containers, through the gateway to a provider on loopback."""

import asyncio
import shlex

import pandas as pd
import pytest

from harness.store.observations import read_observations
from tests.arms.hosts.parts import little_agent, write_arm
from tests.provider import Say, provider, run
from tests.support import SOLVE, attempt, live_model, make_task, pcbench

pytestmark = pytest.mark.slow

CLIENT = """
import json, os
from urllib.error import HTTPError
from urllib.request import Request, urlopen

def post(path, **body):
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    try:
        return urlopen(Request(os.environ["OPENAI_BASE_URL"] + path, json.dumps(body).encode(), headers))
    except HTTPError as error:
        return error

def ask(model, text):
    return post("/chat/completions", model=model, stream=True, messages=[{"role": "user", "content": text}])
"""


def python(source):
    return f"python -ISc {shlex.quote(CLIENT + source)}"


async def test_an_agent_reads_half_a_reply_before_the_rest_is_written(sandbox, tmp_path):
    go_on = asyncio.Event()

    def reply(body):
        if body["messages"][0]["content"] == "I have half.":
            go_on.set()
        return Say("First half, second.", pause_for=go_on)

    source = """
for line in ask("model-1", "Go."):
    if b"First" in line:
        ask("model-1", "I have half.").read()
post("/embeddings")
post("/chat/completions", model="model-1")
"""
    arm = write_arm(tmp_path, host={"command": f"{python(source)} && {SOLVE}"})
    async with provider(reply) as served:
        task = make_task(tmp_path / "echo", "time_limit_seconds = 60\n")
        row = (await attempt(sandbox, task, live_model(served), arm=arm)).attempt
    refusals = [each for each in read_observations(tmp_path / "attempt-mine") if each.kind == "refusal"]
    assert (row.outcome, row.model_calls, len(refusals)) == ("pass", 2, 2)


async def test_an_agent_that_takes_a_broken_reply_for_its_last_has_not_failed(sandbox, tmp_path):
    arm = write_arm(tmp_path, host={"command": little_agent()})
    async with provider([run(SOLVE, text="Well, now.", drop=True, events_before_break=3)]) as served:
        row = (await attempt(sandbox, make_task(tmp_path / "echo"), live_model(served), arm=arm)).attempt
    assert (row.outcome, "the stream ended before the reply did" in row.error) == ("error", True)


@pytest.fixture
def compare(sandbox, tmp_path):
    async def compare(served, *options, **keys):
        base = write_arm(tmp_path, "old", host={"command": little_agent()})
        new = write_arm(tmp_path, "new", **{"extends": "old.toml"} | keys)
        model = ("--model", "test/model-1", "--base-url", served.url, "--price", "5,0.5,6.25,30")
        work = ("--task", make_task(tmp_path / "echo"), "--arms", f"{base},{new}", "--sandbox", sandbox.backend.name)
        ran = await pcbench("run", *model, *work, "--out", tmp_path / "run", *options)
        return ran, (tmp_path / "run/BENCHMARKS.md").read_text()

    return compare


async def test_a_missing_treatment_stops_the_run_by_name(compare, tmp_path):
    async with provider(lambda body: run("true")) as served:
        ran, report = await compare(served, "--repeats", 5, "--concurrency", 2, expect={"text": ["Use tabs."]})
    attempts = pd.read_parquet(tmp_path / "run/attempts.parquet")
    assert (ran.status, list(attempts.outcome)) == (3, ["interrupted"] * 2), ran.err
    assert attempts.set_index("arm").model_calls["new"] == 1
    for text in ran.out, report:
        assert "the treatment of new was not applied: the text 'Use tabs.'" in text
        assert "No verdict on new." in text


async def test_a_second_model_is_priced_and_reported_and_an_unpriced_one_is_named(compare, tmp_path):
    command = python('ask("tiny", "Help.").read(); ask("unheard-of", "Help.")') + f"; {little_agent()}"
    async with provider(lambda body: run(SOLVE) if len(body["messages"]) == 1 else Say("Done.")) as served:
        ran, report = await compare(served, host={"command": command}, prices={"tiny": "1,0,0,10"})
    costs = pd.read_parquet(tmp_path / "run/attempts.parquet").set_index("arm").cost_usd
    assert (ran.status, costs.to_dict()) == (0, pytest.approx({"old": 0.0016, "new": 0.0018})), ran.err
    assert "| Calls to tiny | $0.0000 in 0 | $0.0002 in 1 |" in report
    assert "| new | model-1 | default | nothing was expected | none |" in report
    assert "The gateway refused 1 call under new." in ran.out

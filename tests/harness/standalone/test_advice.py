"""Skills, learning and the auxiliary calls, in `pcbench agent` and in a run."""

import json

import pandas as pd
import pytest

from prime_context.advice.choosing import SCOUT
from prime_context.advice.distill import DISTILL
from prime_context.advice.hint import FALLBACK, HINT
from prime_context.settings import set_trust
from tests.agent_cli import DONE, results
from tests.prime_context.advised import LESSON, lesson, save_skill
from tests.provider import Say, provider, run
from tests.support import SOLVE, make_task, pcbench

LIBRARY = ".prime/agent/prime-context/knowledge"
CHECK = "test -e solve.sh || { echo 'error: there is no solve.sh'; exit 1; }"
BUILD = "for n in {b..f}{a..e}{l..p}; do yes 'INFO ok' | head -70; echo ERROR: the table $n is missing; done; exit 1"
SIDE_USAGE, SIDE_COST = (1000, 0, 0, 100), (5 * 1000 + 30 * 100) / 1e6
ADVICE = {SCOUT.system: "seeding", DISTILL.system: "Tables are missing.", HINT.system: "Write solve.sh first."}


def model(steps, skill=None):
    """Takes the steps in turn in each conversation, and answers a call without tools by what it is for."""

    def answer(body):
        if body.get("tools"):
            return steps[sum(message["role"] == "assistant" for message in body["messages"])]
        return Say(ADVICE.get(body["messages"][0]["content"], skill or lesson()), usage=SIDE_USAGE)

    return answer


async def run_arms(sandbox, folder, task, arms, *options, base="context"):
    names = ",".join(str(folder / f"{name}.toml") if text else name for name, text in arms.items())
    for name, text in arms.items():
        (folder / f"{name}.toml").write_text(f'extends = "{base}"\n[engine]\n{text}\n')
    words = ["--task", task, "--arms", names, "--sandbox", sandbox.backend.name, "--out", folder / "run"]
    ran = await pcbench("run", *words, *options)
    assert ran.status == 0, ran.err
    attempts = pd.read_parquet(folder / "run/attempts.parquet").set_index("arm")
    assert set(attempts.outcome) == {"pass"}
    return attempts, pd.read_parquet(folder / "run/calls.parquet")


@pytest.mark.slow
async def test_what_is_learnt_is_used_from_the_next_start_once_the_project_is_trusted(cli, tmp_path):
    (cli.workspace / "my notés.txt").write_text("Build first, then tag.")
    (cli.workspace / ".prime/agent").mkdir(parents=True)
    (cli.workspace / ".prime/agent/prime-context.json").write_text(json.dumps({"learningModel": "model-2"}))
    keywords = {"options": ["--with", "context"]}
    talk = await cli.talk(model([]), '/pc learn --topic releases --from "my notés.txt"', **keywords)
    [request] = talk.requests
    assert request["model"] == "model-1" and "Build first, then tag." in str(request)
    assert [call["purpose"] for call in talk.calls] == ["learn"]
    assert LESSON["pattern"] in (cli.workspace / LIBRARY / "patterns/cut-release.md").read_text()
    assert "prime-context trust" in talk.out

    talk = await cli.talk([DONE], "Cut a release.", "/pc doctor", **keywords)
    assert LESSON["instructions"] not in str(talk.requests) and "not trusted" in talk.out

    set_trust(cli.home, cli.workspace, True)
    steps = [run(CHECK), run("touch solve.sh"), run(CHECK), DONE]
    talk = await cli.talk(model(steps, lesson(name="make-it")), "Cut a release, and remember this.", **keywords)
    assert LESSON["instructions"] in talk.requests[0]["messages"][-1]["content"]
    assert sorted(call["purpose"] for call in talk.calls) == ["learn", *["solve"] * 4]
    assert [request["model"] for request in talk.requests if not request.get("tools")] == ["model-2"]
    assert (cli.workspace / LIBRARY / "skills/make-it/SKILL.md").is_file()


@pytest.mark.slow
@pytest.mark.parametrize("base", ["context", "pi-context"])
async def test_each_auxiliary_call_is_metered_to_its_arm_and_off_makes_none(sandbox, tmp_path, base):
    save_skill(tmp_path / "library", "schema-migration")
    save_skill(tmp_path / "library", "seeding", "Fill a database table with sample rows for local development.")
    files = {"TASK_md": "Sort out the database table. Remember this."}
    steps = [run(CHECK, text="word" * 100_000), run(CHECK), run(CHECK), run(BUILD)]
    steps += [run(SOLVE), run(CHECK), DONE]
    arms = {"off": 'libraryPath = "library"\nauxiliaryMode = "off"', "on": 'libraryPath = "library"'}
    async with provider(model(steps)) as served:
        live = ["--model", "test/model-1", "--base-url", served.url, "--price", "5,0.5,6.25,30"]
        task = make_task(tmp_path / "echo", **files)
        attempts, calls = await run_arms(sandbox, tmp_path, task, arms, *live, base=base)
    side = calls[calls.purpose != "solve"]
    assert list(zip(side.arm, side.purpose, strict=True)) == [("on", p) for p in ("scout", "hint", "distill", "learn")]
    assert len(served.requests) == len(calls) == attempts.model_calls.sum() == 2 * len(steps) + 4
    assert attempts.cost_usd["on"] - attempts.cost_usd["off"] == pytest.approx(4 * SIDE_COST)

    last = (request for request in served.requests if len(results(request)) == len(steps) - 1)
    off, on = sorted(map(str, last), key=lambda text: "Steps of seeding." in text)
    for added in ("Steps of seeding.", "Write solve.sh first.", "Tables are missing."):
        assert added in on and added not in off
    # What an attempt learns stays in its own copy of the library.
    [learnt] = tmp_path.rglob("cut-release.md")
    assert learnt.is_relative_to(tmp_path / "run")


@pytest.mark.slow
async def test_the_scripted_model_has_no_advice_and_the_call_is_still_billed(sandbox, tmp_path):
    steps = [{"command": CHECK, "text": "word " * 70_000}, {"command": CHECK}, {"command": CHECK}]
    task = make_task(tmp_path / "echo", steps=[*steps, {"command": SOLVE}, {"text": "Done."}])
    attempts, calls = await run_arms(sandbox, tmp_path, task, {"context": ""})
    assert list(calls.purpose) == [*["solve"] * 3, "hint", "solve", "solve"]
    assert calls.cost_usd[3] > 0 and attempts.cost_usd["context"] == pytest.approx(calls.cost_usd.sum())
    archive = b"".join(path.read_bytes() for path in (tmp_path / "run").glob("attempts/*/archive/*/*/*.jsonl"))
    assert FALLBACK.encode() in archive

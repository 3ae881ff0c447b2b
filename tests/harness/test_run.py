"""`pcbench run`, `report`, `play` and `task record`, as a user types them."""

import asyncio
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest

from tests.provider import Refuse, Say, provider, run
from tests.support import KEY, SOLVE, TWO_STAGES, finish, make_task, pcbench, start_pcbench, until

SNOOP = "env; cat /proc/*/environ /proc/*/cmdline /etc/*; find /workspace /tmp -type f -exec cat {} +"
STEPS = [{"command": "seq 3000"}, {"command": SOLVE}, {"text": "Done."}, {"text": "It holds."}]
LIVE = ("--model", "openai/gpt-5.6-sol")


@pytest.fixture
def bench(sandbox, tmp_path):
    """The words that run a task into tmp_path/run."""
    return lambda task, *more: (
        "run",
        "--task",
        task,
        "--sandbox",
        sandbox.backend.name,
        "--out",
        tmp_path / "run",
        *more,
    )


def table(tmp_path, name):
    return pd.read_parquet(tmp_path / f"run/{name}.parquet")


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_a_live_run_costs_exactly_what_was_used_and_stores_no_key(bench, tmp_path, api):
    script = [
        run(SNOOP, usage=(200, 0, 3000, 150)),
        run(SOLVE, usage=(0, 3000, 1000, 50)),
        Say("Done.", usage=(10, 4000, 200, 20)),
        Say("The gist.", usage=(80, 4200, 0, 400)),
        Say("It holds.", usage=(500, 1100, 0, 30)),
    ]
    task = make_task(tmp_path / "echo", TWO_STAGES)
    async with provider(script) as served:
        options = (*LIVE, "--base-url", served.url, "--api", api, "--effort", "high", "--arms", "context")
        ran = await pcbench(*bench(task, *options), OPENAI_API_KEY=KEY)
    assert ran.status == 0, ran.err
    assert "capped at $5 an attempt and $100 a run" in ran.out
    [row] = table(tmp_path, "attempts").to_dict("records")
    buckets = [row[f"{name}_tokens"] for name in ("input", "cache_read", "cache_write", "output", "provider")]
    assert (row["outcome"], row["cost_basis"], buckets) == ("pass", "list_price", [790, 12_300, 4200, 650, 17_940])
    # At $5, $0.50, $6.25 and $30 a million: 0.00395 + 0.00615 + 0.02625 + 0.0195.
    assert row["cost_usd"] == pytest.approx(0.05585, abs=1e-12)
    calls = table(tmp_path, "calls")
    assert list(calls.purpose) == ["solve", "solve", "solve", "compaction", "solve"]
    assert calls.cost_usd[3] == pytest.approx(0.0004 + 0.0021 + 0.012, abs=1e-12)
    assert all(KEY in f"{h.get('authorization')} {h.get('x-api-key')}" for h in served.headers)
    assert all('"high"' in json.dumps(request) for request in served.requests)
    # The requests hold all that the container could find.
    assert "PYTHONHASHSEED" in json.dumps(served.requests)
    assert KEY not in json.dumps(served.requests) + ran.out + ran.err
    assert not [path for path in (tmp_path / "run").rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    assert "simulated" not in (tmp_path / "run/BENCHMARKS.md").read_text()


async def test_a_scripted_run_is_labelled_and_its_report_comes_from_the_folder_alone(bench, tmp_path):
    task = make_task(tmp_path / "echo", TWO_STAGES, STEPS)
    ran = await pcbench(*bench(task))
    assert (ran.status, ran.err) == (0, "")
    assert len(re.findall(r"^\[\d/2\] pass echo \w+ \(5 calls, \$[\d.]+ simulated\)$", ran.out, re.MULTILINE)) == 2
    assert "\x1b" not in ran.out
    assert set(table(tmp_path, "attempts").cost_basis) == {"simulated"}
    assert table(tmp_path, "checks")[["name", "passed"]].values.tolist() == [["word", True]] * 2
    written = (tmp_path / "run/BENCHMARKS.md").read_text()
    assert "no live model ran" in written[:100]

    moved = (tmp_path / "run").rename(tmp_path / "moved")
    shutil.rmtree(task)
    shutil.rmtree(moved / "attempts")
    (moved / "BENCHMARKS.md").write_text("stale")
    assert (await pcbench("report", moved, "--check")).status == 1
    assert (await pcbench("report", moved)).status == 0
    assert (moved / "BENCHMARKS.md").read_text() == written
    [comparison] = json.loads((await pcbench("report", moved, "--json")).out)["comparisons"]
    assert (comparison["arm"], comparison["pairs"]) == ("context", 1)


def test_a_terminal_gets_live_progress(bench, tmp_path):
    task, (ours, theirs) = (
        make_task(tmp_path / "echo", steps=[{"command": "sleep 1.5"}, {"text": "No."}]),
        pty.openpty(),
    )
    words = [sys.executable, "-m", "harness", *bench(task, "--arms", "vanilla")]
    shown = b""
    with subprocess.Popen(words, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        while b"Report:" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    # A task that the agent fails is a result, not an error.
    assert process.returncode == 0
    assert b"stage 1/1" in shown and b"\x1b[" in shown and b"fail" in shown


async def test_an_error_runs_again_twice_at_most_and_keeps_its_spend(bench, tmp_path):
    async with provider([run("true"), Refuse(401), Refuse(401), Refuse(401)]) as served:
        options = (*LIVE, "--base-url", served.url, "--arms", "vanilla")
        ran = await pcbench(*bench(make_task(tmp_path / "echo"), *options), OPENAI_API_KEY=KEY)
    attempts = table(tmp_path, "attempts")
    assert (ran.status, list(attempts.outcome), list(attempts.attempt)) == (3, ["error"] * 3, [1, 2, 3])
    assert list(attempts.cost_usd) == pytest.approx([0.0008, 0, 0])
    assert "HTTP 401" in (tmp_path / "run/BENCHMARKS.md").read_text()


@pytest.mark.parametrize(
    ("reply", "more", "attempts", "reason"),
    [(Refuse(401), (), 8, "in a row"), (Say("No."), ("--budget-usd", "0.002"), 2, "cannot cover")],
)
async def test_faults_or_an_empty_budget_stop_the_plan(bench, tmp_path, reply, more, attempts, reason):
    others = [word for n in range(3) for word in ("--task", make_task(tmp_path / f"echo{n}"))]
    async with provider(lambda body: reply) as served:
        options = (*LIVE, "--base-url", served.url, "--arms", "vanilla", "--concurrency", "1", *others, *more)
        ran = await pcbench(*bench(make_task(tmp_path / "echo"), *options), OPENAI_API_KEY=KEY)
    assert (ran.status, len(table(tmp_path, "attempts"))) == (3, attempts)
    assert reason in ran.out


async def test_ctrl_c_keeps_the_spend_and_writes_the_tables(bench, tmp_path):
    async with provider([run("true"), Say(wait_for=asyncio.Event())]) as served:
        options = (*LIVE, "--base-url", served.url, "--arms", "vanilla")
        process = await start_pcbench(*bench(make_task(tmp_path / "echo"), *options), OPENAI_API_KEY=KEY)
        await until(lambda: len(served.requests) == 2)
        process.send_signal(signal.SIGINT)
        ran = await finish(process)
    [row] = table(tmp_path, "attempts").to_dict("records")
    assert (ran.status, ran.err, row["outcome"], row["model_calls"]) == (3, "", "interrupted", 2)
    assert (pd.isna(row["cost_usd"]), row["known_cost_usd"]) == (True, pytest.approx(0.0008))


async def test_a_manual_solve_becomes_a_walkthrough(bench, sandbox, tmp_path):
    task, folder = make_task(tmp_path / "echo", TWO_STAGES), tmp_path / "run"
    process = await start_pcbench(*bench(task, "--model", "manual", "--arms", "vanilla"))
    await until((folder / "attempts/echo.vanilla.1.1/calls.jsonl").exists)
    assert (folder / "play.json").stat().st_mode & 0o077 == 0

    async def play(*words, **keywords):
        return (await pcbench("play", folder, *words, **keywords)).out

    assert "Write solve.sh" in await play()
    assert await play(r"cat inputs/word.txt; printf '\033[2J'") == "=== tool result ===\nword-1-1\n\\x1b[2J\n"
    await play("-", stdin=f"{SOLVE} # word-1-1\n".encode())
    assert "compacted" in await play("--say", "Done.")
    fresh = await play()
    assert "Check it once more." in fresh and "Write solve.sh" in fresh and "word-1-1" not in fresh
    assert "has ended" in await play("--say", "It holds.")
    assert (await finish(process)).status == 0
    assert (await pcbench("play", folder)).status == 2

    record = ("task", "record", folder / "attempts/echo.vanilla.1.1", "--sandbox", sandbox.backend.name)
    assert (await pcbench(*record, "--author", "Ada")).status == 0
    header, *steps = map(json.loads, (task / "walkthrough.jsonl").open())
    assert (header["author"], len(steps), steps[0]["repeatable"]) == ("Ada", 4, True)
    assert steps[1]["evidence"] == [{"text": "word-1-1", "step": 0, "line": 1}]
    assert "--replace" in (await pcbench(*record, "--author", "Bo")).err

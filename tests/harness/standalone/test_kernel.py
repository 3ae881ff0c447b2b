"""The `ipython` tool and its children."""

import json
import signal

import pandas as pd
import pytest

from tests.agent_cli import DONE, cell, read_entries, results
from tests.provider import Refuse, Say, provider
from tests.support import SOLVE, finish, make_task, pcbench, until

IPYTHON = ["--tool", "ipython"]
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
SHOW = f"import base64, IPython.display as d; d.display(d.Image(base64.b64decode('{PNG}')))"
TICKING = """
import asyncio
ticks = asyncio.Queue(1)
async def tick():
    for n in range(99):
        await ticks.put(n)
ticking = asyncio.create_task(tick())
"""


def family(**scripts):
    """A script for each agent, by its first message."""
    remaining = {name: iter(script) for name, script in scripts.items()}
    return lambda body: next(remaining[body["messages"][1]["content"].split()[0]])


def asked_by(requests, name):
    return [body for body in requests if body["messages"][1]["content"].startswith(name)]


async def test_the_kernel_keeps_its_state_through_errors_and_interrupts(cli):
    script = [
        cell(f"x = 41{TICKING}", "print('é'); x + 1", "1 / 0", "%%bash\necho $PWD >&2; exit 3", "!echo {x}", "input()"),
        cell("while True: pass", "await asyncio.sleep(600)", "%%bash\nsleep 600", timeout=0.5),
        DONE,
        cell("exit()", "x, await ticks.get(), await ticks.get()", "!seq 5000", SHOW),
        DONE,
    ]
    talk = await cli.talk(script, "Go.", "More.", options=IPYTHON)
    nothing, value, error, shell, expanded, unanswered, *stopped, _, kept, long, _ = results(talk.requests[-1])
    assert (nothing, value, shell, expanded) == ("(no output)", "é\n42\n", "/workspace\n[exit status 3]\n", "41\n")
    assert "ZeroDivisionError" in error and "EOFError" in unanswered
    assert [text.splitlines()[-1] for text in stopped] == ["[interrupted after 0.5 s]"] * 3
    assert kept == "(41, 0, 1)\n"
    assert "[cut: lines 1000-4002" in long
    assert f"data:image/png;base64,{PNG}" in json.dumps(talk.requests[-1])
    failed = [entry["message"]["isError"] for entry in talk.entries if "toolName" in entry.get("message", ())]
    assert failed == [False, False, True, True, False, *[True] * 4, *[False] * 4]


@pytest.mark.slow
async def test_the_model_is_told_when_its_variables_are_gone(cli):
    script = [
        cell("x = 1", "import os; os._exit(1)", "'x' in dir()"),
        cell("import time; open('started', 'w').close(); time.sleep(600)"),
    ]
    async with cli.start(script, "Go.", options=IPYTHON) as (process, served):
        await until((cli.workspace / "started").exists)
        process.send_signal(signal.SIGINT)
        ran = await finish(process)
    assert (ran.status, ran.err.splitlines()[-1]) == (3, "pcbench: interrupted; --resume goes on from here")
    assert "variables are lost" in results(served.requests[1])[1]
    assert results(served.requests[1])[2] == "False\n"
    [transcript] = cli.sessions.glob("*.jsonl")
    talk = await cli.talk([cell("1"), DONE], "/continue", options=["--resume", transcript])
    interrupted, fresh = results(talk.requests[1])[-2:]
    assert "interrupted" in interrupted and "this is a new kernel" in fresh


@pytest.mark.slow
async def test_children_have_a_fresh_context_the_same_files_and_a_bounded_depth(cli):
    script = family(
        Parent=[
            cell("import asyncio; secret = 1; await asyncio.gather(rlm('Elder job'), rlm(prompt='/tree'))"),
            cell("await rlm('Doomed job')", "await rlm(1)"),
            DONE,
        ],
        Elder=[cell("print('secret' in dir(), await rlm('Grandchild job'))"), Say("From the elder.")],
        Grandchild=[cell("open('made', 'w').close(); 'rlm' in dir()"), Say("From below.")],
        Doomed=[Refuse(400, {"message": "not today"})],
        **{"/tree": [Say("Only text.")]},
    )
    talk = await cli.talk(script, "Parent job", options=IPYTHON)
    gathered, doomed, mistyped = results(talk.requests[-1])
    assert gathered == "['From the elder.', 'Only text.']\n"
    assert "not today" in doomed and "use rlm(prompt: str)" in mistyped
    assert results(asked_by(talk.requests, "Elder")[1]) == ["False From below.\n"]
    first, second = asked_by(talk.requests, "Grandchild")
    assert len(first["messages"]) == 2 and "rlm" not in json.dumps(first["tools"])
    assert results(second) == ["False\n"] and (cli.workspace / "made").exists()
    assert talk.out == "Done.\n"
    headers = [read_entries(path)[0] for path in talk.folder.glob("children/*.jsonl")]
    kin = sorted((header["rlmDepth"], header["parentSession"] == str(talk.transcript)) for header in headers)
    assert kin == [(1, True)] * 3 + [(2, False)]
    assert sorted(call["purpose"] for call in talk.calls) == ["child"] * 5 + ["solve"] * 3


@pytest.mark.slow
async def test_in_a_run_each_child_call_is_a_row_and_counts_toward_its_arm(sandbox, tmp_path):
    (tmp_path / "notebook.toml").write_text('extends = "context"\ntool = "ipython"\n')
    child = [cell(f"%%bash\n{SOLVE}"), Say("Solved.", usage=(1000, 0, 0, 100))]
    script = family(Write=[cell("await rlm('Child job')"), DONE], Child=child)
    words = ["run", "--task", make_task(tmp_path / "echo"), "--arms", tmp_path / "notebook.toml"]
    words += ["--sandbox", sandbox.backend.name, "--out", tmp_path / "run", "--price", "5,0.5,6.25,30"]
    async with provider(script) as served:
        ran = await pcbench(*words, "--model", "test/model-1", "--base-url", served.url)
    assert ran.status == 0, ran.err
    calls = pd.read_parquet(tmp_path / "run/calls.parquet")
    assert list(calls.purpose) == ["solve", "child", "child", "solve"]
    assert list(calls.cost_usd) == pytest.approx([0.0008, 0.0008, 0.008, 0.0008])
    [row] = pd.read_parquet(tmp_path / "run/attempts.parquet").itertuples()
    assert (row.arm, row.outcome, row.model_calls, row.cost_usd) == ("notebook", "pass", 4, pytest.approx(0.0104))

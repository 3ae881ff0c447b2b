"""`pcbench agent`: prompts, the terminal and mistakes."""

import asyncio
import os
import pty
import signal
import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from harness.commands.agent.command import agent
from harness.commands.agent.options import AgentOptions
from harness.errors import BadInput
from tests.agent_cli import DONE, results
from tests.provider import Refuse, Say, provider, run
from tests.support import until


async def test_prompts_run_in_order_on_the_workspace_and_are_metered(cli):
    (cli.workspace / "in.txt").write_text("hello\n")
    script = [run("cat in.txt | tee out.txt"), DONE, Say("Again.\x1b[2J")]
    talk = await cli.talk(script, "Copy it.", "/workspace/in.txt too.")
    assert results(talk.requests[1]) == ["hello\n"]
    assert (cli.workspace / "out.txt").read_text() == "hello\n"
    assert talk.out == "Done.\nAgain.\\x1b[2J\n"
    assert [(call["purpose"], call["cost_usd"]) for call in talk.calls] == [("solve", 0.0008)] * 3
    assert "Model calls: 3. Cost: $0.0024." in talk.err
    assert talk.transcript.stat().st_mode & 0o077 == 0


@pytest.mark.slow
async def test_a_person_carries_on_after_a_mistake_a_failed_call_and_ctrl_c(cli):
    keys, terminal = pty.openpty()
    script = [Refuse(400, {"message": "not now"}), run("touch started; sleep 600"), DONE]
    async with provider(script) as served:
        words, pipe = map(str, cli.words(served, ())), asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "harness", *words, stdin=terminal, stdout=pipe, stderr=pipe
        )
        os.write(keys, b"/gaol x\n/threads\n/branch x\n/autonomous on maxTurns=0\n/help\nOne.\nTwo.\n")
        await until((cli.workspace / "started").exists)
        process.send_signal(signal.SIGINT)
        os.write(keys, b"Three.\n/quit\n")
        out, err = (data.decode() for data in await process.communicate())
    os.close(keys)
    os.close(terminal)
    assert process.returncode == 0
    for words in ("`/goal`", "--with commitments", "/tree lists", "use /autonomous on", "not now", "Interrupted."):
        assert words in err
    assert "/autonomous /branch /compact" in out and out.endswith("Done.\n")
    assert "interrupted" in results(served.requests[2])[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "scripted"}, "needs a live --model"),
        ({"workspace": Path("missing")}, "there is no folder"),
        ({"workspace": Path.home()}, "holds your home folder"),
        ({"workspace": Path()}, "holds the transcripts"),
        ({"prompt": [" "]}, "a prompt is empty"),
        ({"extras": "contxt"}, "did you mean `context`"),
        ({"budget_usd": 1.0}, "needs --price"),
        ({"budget_usd": float("nan")}, "above 0"),
        ({"resume": Path("missing")}, "there is no transcript"),
        ({"resume": Path("notes.txt")}, "not a transcript"),
        ({"resume": Path("old.jsonl"), "fork": "old.jsonl"}, "not both"),
        ({"fork": "old.jsonl:nowhere"}, "has no entry 'nowhere'"),
        ({"resume": Path("old.jsonl"), "workspace": None, "sessions": Path("../kept")}, "was about the folder /old"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, monkeypatch, change, message):
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    Path("work").mkdir()
    Path("notes.txt").write_text("Half a line")
    Path("old.jsonl").write_text('{"type": "session", "version": 3, "id": "old", "cwd": "/old"}\n')
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(BadInput, match=message):
        model = {"model": "test/model-1", "base_url": f"http://127.0.0.1:{silent.getsockname()[1]}/v1"}
        agent(replace(AgentOptions(["Go."], Path("work"), sessions=Path("kept"), **model), **change))
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before

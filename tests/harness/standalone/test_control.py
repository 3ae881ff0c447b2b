"""A policy at work in `pcbench agent` and in a run."""

import asyncio
import json
import os
import pty
import sys

import pytest

from tests.agent_cli import DONE, cell, read_entries, results
from tests.arms.test_policy import EXAMPLE, SECRET
from tests.prime_context.advised import lesson
from tests.provider import Say, provider, run
from tests.support import finish, make_task, pcbench

SLOW_RULE = "[[rule]]\nname = 'backtracks'\nverdict = 'deny'\nmatch = '(a|aa)+$'\n"
ONLY_REDACTS = "default = 'allow'\n" + EXAMPLE[EXAMPLE.index("[[redact]]") :]
MARK = "[redacted:api-key]"


def rules(folder, text=EXAMPLE):
    (folder / "rules.toml").write_text(text)
    return ["--policy", folder / "rules.toml"]


def decisions(folder):
    [ledger] = folder.rglob("decisions.jsonl")
    return [(entry["verdict"], entry["decided_by"], entry["allowed"]) for entry in read_entries(ledger)]


def stored(*folders):
    return b"".join(path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file())


@pytest.mark.slow
async def test_with_nobody_to_answer_ask_denies_and_so_does_a_policy_that_raises(cli, tmp_path):
    commands = ("ls -d /workspace", "touch asked", "git push o --force", f"touch {'a' * 200}!")
    script = [run(*commands, raw_calls=[("bash", "{not JSON")]), DONE, DONE]
    talk = await cli.talk(script, options=rules(tmp_path, EXAMPLE + SLOW_RULE), stdin=b"Tidy up.\nyes\n")
    listed, asked, denied, *faults = results(talk.requests[1])
    assert listed == "/workspace\n" and "nobody is there" in asked and "it rewrites shared history" in denied
    assert all("could not be evaluated" in text for text in faults)
    assert not list(cli.workspace.iterdir())
    decided = [("allow", "policy", True), ("ask", "nobody", False), ("deny", "policy", False)]
    assert decisions(talk.folder) == decided + [("deny", "fault", False)] * 2
    assert (talk.folder / "decisions.jsonl").stat().st_mode & 0o077 == 0


@pytest.mark.slow
async def test_a_person_at_the_terminal_is_asked(cli, tmp_path):
    keyboard, terminal = pty.openpty()
    async with provider([run("touch agreed", "touch refused", "touch unanswered"), DONE]) as served:
        words, pipe = map(str, [*cli.words(served, ()), *rules(tmp_path)]), asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "harness", *words, stdin=terminal, stdout=pipe, stderr=pipe
        )
        os.write(keyboard, b"Go.\n")
        for name, answer in [(b"agreed", b"y\n"), (b"refused", b"\n"), (b"unanswered", b"\x04")]:
            assert b"| touch " + name in await process.stderr.readuntil(b"[y/N] ")
            os.write(keyboard, answer)
        ran = await finish(process, None)
    os.close(keyboard)
    os.close(terminal)
    assert ran.status == 0, ran.err
    assert [path.name for path in cli.workspace.iterdir()] == ["agreed"]
    assert decisions(cli.sessions) == [("ask", "user", True), ("ask", "user", False), ("ask", "nobody", False)]


async def test_a_redacted_secret_is_in_no_request_transcript_or_archive(cli, tmp_path):
    (cli.workspace / "keys.env").write_text(f"KEY={SECRET}\n")
    search = Say(raw_calls=[("prime_context", json.dumps({"action": "search", "id": "obs_2", "query": "KEY="}))])
    script = [run("cat keys.env", "seq 9000; cat keys.env; seq 9000"), search, DONE, Say(lesson()), DONE, DONE]
    prompts = [
        f"Use {SECRET}.",
        "/pc learn --topic keys --from keys.env",
        f"/pc add rotate {SECRET}",
        "/compact",
        "Go.",
    ]
    talk = await cli.talk(script, *prompts, options=["--with", "context", *rules(tmp_path, ONLY_REDACTS)])
    short, long, found = results(talk.requests[2])
    assert short == f"KEY={MARK}\n" and MARK not in long and f"KEY={MARK}" in found
    assert f"KEY={MARK}" in str(talk.requests[3]) and f"rotate {MARK}" in str(talk.requests[-1])
    assert MARK.encode() in stored(cli.home) and MARK in talk.transcript.read_text()
    assert SECRET[3:12] not in str(talk.requests)
    assert SECRET[3:12].encode() not in stored(cli.sessions, cli.home)


@pytest.mark.slow
async def test_a_child_is_under_the_same_policy_and_the_ledger_names_its_parents(cli, tmp_path):
    (cli.workspace / "keys.env").write_text(SECRET)
    policy = ONLY_REDACTS + "[[rule]]\nname = 'keep'\nverdict = 'ask'\nmatch = 'remove'\n"
    child = cell("import os; os.remove('keys.env')", "print(open('keys.env').read())")
    script = [cell("await rlm('Drop ' + open('keys.env').read())"), child, DONE, DONE]
    talk = await cli.talk(script, "Go.", options=["--tool", "ipython", *rules(tmp_path, policy)])
    refused, printed = results(talk.requests[2])
    assert "nobody is there" in refused and MARK in printed
    assert SECRET not in str(talk.requests) and SECRET.encode() not in stored(cli.sessions)
    [transcript] = (talk.folder / "children").glob("*.jsonl")
    chain = [talk.entries[0]["id"], read_entries(transcript)[0]["id"]]
    assert [entry["agents"] for entry in read_entries(talk.folder / "decisions.jsonl")] == [chain[:1], chain, chain]


@pytest.mark.slow
async def test_an_arm_s_policy_denies_what_it_would_ask_and_redacts_the_whole_run(sandbox, tmp_path):
    rules(tmp_path, EXAMPLE + "[[redact]]\nname = 'word'\npattern = 'word-\\d+-1'\n")
    (tmp_path / "ruled.toml").write_text('extends = "context"\ncontrol_file = "rules.toml"\n')
    async with provider([run("cat inputs/word.txt", "touch solve.sh"), DONE]) as served:
        words = ["--task", make_task(tmp_path / "echo"), "--arms", tmp_path / "ruled.toml", "--out", tmp_path / "run"]
        model = ["--model", "test/model-1", "--base-url", served.url, "--sandbox", sandbox.backend.name]
        ran = await pcbench("run", *words, *model)
    assert ran.status == 0, ran.err
    word, refused = results(served.requests[1])
    assert word == "[redacted:word]\n" and "nobody is there" in refused
    assert decisions(tmp_path / "run") == [("allow", "policy", True), ("ask", "nobody", False)]
    assert "sk-[" not in (tmp_path / "run/run.json").read_text()

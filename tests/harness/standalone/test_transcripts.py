"""Resuming, forking, listing and branching."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from arms.definition import load_arms
from arms.protocols import ModelAccess, Surroundings
from harness.sandbox.programs import install_program
from harness.sandbox.spec import Spec
from prime_context.wire.session import NO_RESULT
from tests.agent_cli import DONE, cell, read_entries, results
from tests.provider import Refuse, Say, provider, run
from tests.support import SHARED, finish, needs_shared, pcbench, until

REAL = [f"hosts/{host}-session{kind}.jsonl" for host in ("pi", "prime") for kind in ("", "-fork")]
REAL += ["native/pi-before-compaction.jsonl.gz"]


def said(request):
    return [message["content"] for message in request["messages"][1:]]


def entry_saying(entries, text):
    return next(entry["id"] for entry in entries if text in json.dumps(entry.get("message", {}).get("content")))


@pytest.mark.slow
async def test_a_killed_conversation_resumes_with_its_policy_even_if_its_last_line_is_cut(cli, tmp_path):
    (tmp_path / "rules.toml").write_text("default = 'allow'\n[[redact]]\nname = 'pin'\npattern = 'pin-[0-9]+'\n")
    script = [run("echo one"), DONE, run("echo two", "touch started; sleep 600")]
    async with cli.start(script, "First.", "Second.", options=["--policy", tmp_path / "rules.toml"]) as (
        process,
        before,
    ):
        await until((cli.workspace / "started").exists)
        [path] = cli.sessions.glob("*.jsonl")
        refused = await cli.talk([], "Me too.", options=["--resume", path], status=2)
        process.kill()
    assert "another agent is working on" in refused.err
    written = path.read_bytes()
    path.write_bytes(written + b'{"type": "message", "id": "ab')
    talk = await cli.talk([DONE], "Third, with pin-77.", options=["--resume", path])
    sent, earlier = talk.requests[0], before.requests[-1]
    assert (sent["messages"][:6], sent["tools"]) == (earlier["messages"], earlier["tools"])
    assert said(sent)[-3:-1] == ["two\n", NO_RESULT] and "pin-77" not in said(sent)[-1]
    assert talk.transcript == path and path.read_bytes().startswith(written)
    assert entry_saying(talk.entries, "Third, with") and len(talk.calls) == 4


@pytest.mark.slow
async def test_a_branch_is_summarised_and_a_fork_is_a_new_file(cli):
    script = [run("echo a", "echo b"), Say("Trunk."), Say("Dead end."), Say("It failed."), Say("New way.")]
    async with cli.start(script) as (process, served):
        process.stdin.write(b"\xef\xbb\xbfStart.\r\n\r\nTry this.\r\n")
        await process.stdout.readuntil(b"Dead end.")
        [path] = cli.sessions.glob("*.jsonl")
        ran = await finish(
            process, f"/branch {entry_saying(read_entries(path), 'Trunk.')}\nTry that.\n/tree\n".encode()
        )
    *trunk, summary, prompt = said(served.requests[4])
    assert (trunk, prompt) == (["Start.", None, "a\n", "b\n", "Trunk."], "Try that.") and "It failed." in summary
    outline = re.findall(r"^(.) \w{8}  (?:\w+: )?(.*)", ran.out, re.MULTILINE)
    assert [text for star, text in outline if star == " "] == ["Try this.", "Dead end."]

    source, entries = path.read_bytes(), read_entries(path)
    fork = await cli.talk([DONE], "Fork.", options=["--fork", f"{path}:{entry_saying(entries, 'echo a')}"])
    assert said(fork.requests[0]) == ["Start.", None, "a\n", "b\n", "Fork."]
    assert (fork.entries[0]["parentSession"], fork.entries[0]["rlmDepth"]) == (str(path), 0)
    assert fork.entries[0]["id"] != entries[0]["id"] and path.read_bytes() == source
    listed = await pcbench("agent", "--sessions", cli.sessions, "--search", "DEAD END")
    assert re.fullmatch(rf"[-\d]+ [:\d]+ +9 messages  {re.escape(str(path))}  Start\.\n", listed.out)


@pytest.mark.slow
async def test_the_agent_branches_from_its_kernel(cli):
    script = [cell("here = await tree.mark()"), cell("x = 'noise'; x"), cell("await tree.branch(here)")]
    script += [Say("Nothing there."), cell("len(x)", "await tree.branch('nowhere')"), DONE]
    talk = await cli.talk(script, "Go.", options=["--tool", "ipython"])
    assert "noise" not in json.dumps(talk.requests[4]) and "Nothing there." in said(talk.requests[4])[-1]
    _, kept, refused = results(talk.requests[5])
    assert kept == "5\n" and "there is no entry 'nowhere'" in refused
    assert [call["purpose"] for call in talk.calls].count("branch_summary") == 1


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("name", REAL)
async def test_a_real_transcript_opens_lists_and_forks_with_nothing_lost(cli, tmp_path, name):
    (folder := tmp_path / "theirs").mkdir()
    source = Path(shutil.copy(SHARED / "data" / name, folder))
    raw = source.read_bytes()
    header, *entries = map(json.loads, (gzip.decompress(raw) if name.endswith(".gz") else raw).splitlines())
    listed = await pcbench("agent", "--list", "--sessions", folder)
    assert f" {sum(entry['type'] == 'message' for entry in entries)} messages  {source}" in listed.out
    talk = await cli.talk([DONE], "Go on.", options=["--fork", source, "--window", 10**6])
    copied = talk.entries[1 : len(entries) + 1]
    if "version" not in header:
        # The first version counts entries where the third links them.
        ids = [None, *(entry.pop("id") for entry in copied)]
        assert [entry.pop("parentId") for entry in copied] == ids[:-1]
        for entry in (entry for entry in entries if entry["type"] == "compaction"):
            entry["firstKeptEntryId"] = ids[entry.pop("firstKeptEntryIndex")]
    assert copied == entries and source.read_bytes() == raw
    assert {key for key in header if talk.entries[0][key] != header[key]} <= {"id", "timestamp", "cwd", "parentSession"}
    assert len(said(talk.requests[0])) > 2 and said(talk.requests[0])[-1] == "Go on."


@pytest.mark.slow
async def test_real_pi_resumes_a_transcript_that_we_wrote(cli, sandbox, tmp_path):
    script = [run("echo old"), DONE, Say("The gist."), run("echo kept"), Say("Unmetered.", usage=None)]
    talk = await cli.talk(script, "First.", "/compact", "Second.")
    (tmp_path / "resuming.toml").write_text(
        "extends = 'pi'\n[host]\ncommand = 'cp ours.jsonl /tmp; "
        """exec /opt/arm/bin/node /opt/arm/node_modules/.bin/pi --session /tmp/ours.jsonl "$@"'\n"""
    )
    # pi insists that the conversation's folder exists, and has it under another name here.
    text = talk.transcript.read_text().replace(json.dumps(str(cli.workspace)), '"/workspace"', 1)
    (cli.workspace / "ours.jsonl").write_text(text)
    [arm] = load_arms([str(tmp_path / "resuming.toml")])
    mounts = await install_program(arm.needs, sandbox.backend.platform)
    async with (
        provider([Say("From pi.")]) as served,
        sandbox.start(Spec(sandbox.base, mounts, workspace=cli.workspace)) as container,
    ):
        access = ModelAccess(served.url.removesuffix("/v1"), "token", "chat", "test", "model-1", None, 128_000)
        async with arm.open(Surroundings(container, access, tmp_path)) as pi:
            await pi.prompt("Third.")
            totals = await pi.rpc.ask("get_session_stats")
    words = re.findall(r"echo old|The gist|Second|echo kept|Unmetered|Third", json.dumps(served.requests[0]))
    assert words == ["The gist", "Second", "echo kept", "Unmetered", "Third"]
    assert totals["tokens"]["total"] == 4 * 110
    back = await cli.talk([DONE], "Fourth.", options=["--resume", tmp_path / "transcript.jsonl"])
    assert said(back.requests[0])[-3:] == ["Third.", "From pi.", "Fourth."]


def write_huge(path, result):
    """200 MB that was never compacted."""
    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "make"}}
    messages = [
        {"role": "assistant", "content": [call], "usage": {"input": 100, "output": 10}},
        {"role": "toolResult", "toolCallId": "c", "content": [{"type": "text", "text": result}]},
    ]
    lines, number = [json.dumps(message, ensure_ascii=False) for message in messages], 0
    with path.open("w", encoding="utf-8") as file:
        print('{"type": "session", "version": 3, "id": "huge"}', file=file)
        print('{"type": "message", "id": "0", "message": {"role": "user", "content": "The task."}}', file=file)
        while file.tell() < 200 * 10**6:
            for line in lines * 100:
                number += 1
                print(f'{{"type":"message","id":"{number}","parentId":"{number - 1}","message":{line}}}', file=file)


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads a process's peak memory from /proc")
async def test_a_200_mb_transcript_resumes_within_300_mb(cli, tmp_path):
    write_huge(path := tmp_path / "huge.jsonl", "compiling a module ✅\n" * 150)

    def script(body):
        return Refuse(400, {"message": "prompt is too long"}) if len(body["messages"]) > 300 else Say("The gist.")

    async with cli.start(script, options=["--resume", path]) as (process, served):
        process.stdin.write(b"Go on.\n")
        assert await process.stdout.readline() == b"The gist.\n"
        peak = int(re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024
    path.unlink()
    assert peak < 300 * 10**6
    assert "The task." in said(served.requests[-2]) and said(served.requests[-1])[-1] == "Go on."

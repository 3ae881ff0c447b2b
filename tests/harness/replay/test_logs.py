"""Reading each kind of log back as the calls that were made."""

import gzip
import re
import statistics
from itertools import pairwise

import pytest

from harness.errors import BadInput
from harness.models.evidence import readable
from prime_context.wire.logs.files import read_log
from tests.harness.replay import logs
from tests.harness.replay.logs import LAST_WORD, PROMPT, STEPS, claude_line, replayed, save, text
from tests.support import SHARED, needs_shared

IN_LINES = {"pi": logs.pi, "claude-code": logs.claude_code, "codex": logs.codex, "messages": logs.chat}
DOCUMENTS = [logs.atif(), logs.anthropic(), {"input": logs.responses()}, {"model": "m", "messages": logs.chat()}]


def requests(path, agent=""):
    return [[message.text for message in call.request] for call in read_log(path).conversations[agent]]


def test_one_conversation_gives_one_result_in_every_format_however_it_was_saved(tmp_path, capsys):
    files = [save(tmp_path / f"{kind}.jsonl", spell()) for kind, spell in IN_LINES.items()]
    files += [save(tmp_path / f"{n}.json", document) for n, document in enumerate(DOCUMENTS)]
    expected = replayed(capsys, save(tmp_path / "plain.json", logs.chat()))
    assert expected["calls"] == 3
    for file in files:
        windows, packed = tmp_path / f"my lög{file.suffix}", tmp_path / "log.gz"
        windows.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
        packed.write_bytes(gzip.compress(b"\n" + file.read_bytes()))
        for copy in (file, windows, packed):
            report = replayed(capsys, copy)
            assert (report["policies"], report["damaged"]) == (expected["policies"], []), (file, copy)


@pytest.mark.parametrize("kind", IN_LINES)
@pytest.mark.parametrize("damage", ['{"type": "mess', "[1, 2]", "\0\0\0"])
def test_a_damaged_line_is_reported_by_number_and_the_rest_counts(tmp_path, capsys, kind, damage):
    entries = IN_LINES[kind]()
    path = save(tmp_path / "log.jsonl", [*entries[:2], "", damage, *entries[2:]])
    path.write_bytes(path.read_bytes() + b'{"cut sho')
    report = replayed(capsys, path)
    assert report["damaged"] == [f"{path}: line {number} is damaged" for number in (4, len(entries) + 3)]
    assert (report["calls"], report["transcripts"][0]["format"]) == (3, kind)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("table.csv", b"a,b\n1,2\n", "not a log of pi"),
        ("package.json", b'{"name": "x"}', "not a log of pi"),
        ("events.jsonl", b'{"a": 1}\n{"a": 2}\n', "not a log of pi"),
        ("empty.jsonl", b"", "not a log of pi"),
        ("picture.png", b"\x89PNG\r\n\x1a\n\xff", "not UTF-8"),
        ("deep.json", b"[" * 100_000, "not a log of pi"),
        ("cut.json", b'[\n{"role": "user", "content": "a"},\n{"role": }', "line 3 is damaged"),
        ("odd.json", b'[{"role": "user", "content": "a"}, {"role": "tool"}]', "message 2 is damaged"),
        ("odd.json", b'{"agent": {}, "steps": [{"source": "robot", "message": ""}]}', "step 1 is damaged"),
        ("odd.json", b'[{"role": "AI", "content": "a"}]', "message 1 is damaged: its role"),
        ("log.gz", gzip.compress(b"[]" * 999)[:-12], "damaged or cut short"),
        ("new.jsonl", b'{"type": "session", "id": "s", "version": 9}\n', "version 9 is unknown"),
        ("unanswered.json", b'[{"role": "user", "content": "a"}]', "no model call"),
    ],
    ids=range(13),
)
def test_a_file_that_cannot_be_used_is_refused_by_name(tmp_path, capsys, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=f"{re.escape(name)}: .*{cause}"):
        replayed(capsys, tmp_path / name)


def test_a_folder_is_searched_and_the_calls_that_a_fork_copied_count_once(tmp_path, capsys):
    (tmp_path / "deeper").mkdir()
    first = save(tmp_path / "first.jsonl", logs.pi())
    save(tmp_path / "deeper/fork.jsonl", logs.pi([*STEPS, ("ls", "total.py")]))
    save(tmp_path / "package.json", {"name": "x"})
    report = replayed(capsys, tmp_path, first)
    assert [transcript["calls"] for transcript in report["transcripts"]] == [3, 2]
    assert [re.search(r"\w+\.json", reason)[0] for reason in report["skipped"]] == ["package.json"]


def test_pi_pays_for_every_branch_and_follows_a_compaction(tmp_path):
    reply = {"role": "assistant", "content": text("Again.")}
    more = [
        {"type": "message", "id": "other", "parentId": "e0", "message": reply},
        {"type": "compaction", "id": "short", "parentId": "e5", "summary": "The gist.", "firstKeptEntryId": "e5"},
        {"type": "message", "id": "last", "parentId": "short", "message": reply},
    ]
    *trunk, branch, (summary, kept) = requests(save(tmp_path / "log.jsonl", logs.pi() + more))
    assert (len(trunk), branch, kept) == (3, [PROMPT], LAST_WORD)
    assert "The gist." in summary


def test_claude_code_joins_a_reply_s_lines_and_keeps_a_subagent_apart(tmp_path):
    prompt, call_0, result_0, call_1, result_1, last = logs.anthropic()
    entries = [
        claude_line("a", None, prompt),
        claude_line("b", "a", call_0 | {"id": "one"}),
        claude_line("c", "b", call_1 | {"id": "one"}),
        claude_line("x", None, {"role": "user", "content": "Look around."}, isSidechain=True, agentId="scout"),
        claude_line("y", "x", last, isSidechain=True),
        claude_line("d", "b", result_0),
        claude_line("e", "c", result_1),
        claude_line("f", "e", last),
        {"type": "system", "subtype": "compact_boundary", "uuid": "g", "parentUuid": None},
        claude_line("h", "g", {"role": "user", "content": "The gist."}),
        claude_line("i", "h", last),
        claude_line("j", "i", last | {"model": "<synthetic>"}),
    ]
    path = save(tmp_path / "log.jsonl", entries)
    assert requests(path) == [[PROMPT], [PROMPT, "", STEPS[0][1], STEPS[1][1]], ["The gist."]]
    assert requests(path, "scout") == [["Look around."]]


def test_codex_cuts_rolls_back_and_compacts_as_the_host_did(tmp_path):
    meta, prompt, call, result, last = logs.codex([("seq 999", "a" * 60 + "hidden" + "z" * 60)])
    limit = {"type": "turn_context", "payload": {"truncation_policy": {"mode": "bytes", "limit": 100}}}
    undo = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    compacted = {"type": "compacted", "payload": {"message": "The gist."}}
    entries = [meta, limit, prompt, call, result, last, undo, prompt, last, compacted, last]
    cut = "a" * 60 + "…truncated…" + "z" * 60
    assert requests(save(tmp_path / "l.jsonl", entries)) == [
        [PROMPT],
        [PROMPT, "", cut],
        [PROMPT],
        [PROMPT, "The gist."],
    ]


@needs_shared
@pytest.mark.parametrize("name", ["claude-code", "codex-rollout", "pi-before-compaction"])
def test_a_real_log_s_requests_grow_as_its_provider_counted(name):
    log = read_log(SHARED / f"data/native/{name}.jsonl.gz")
    calls = [call for call in log.conversations[""] if call.usage]
    characters = [sum(len(readable(message)) for message in call.request) for call in calls]
    assert not log.damaged and len(calls) > 20
    sizes = zip(characters, (call.usage.prompt for call in calls), strict=True)
    # Single steps differ: a log holds neither reasoning nor what a provider's own tools found.
    assert 2 < statistics.median((c - a) / (d - b) for (a, b), (c, d) in pairwise(sizes) if d != b) < 5

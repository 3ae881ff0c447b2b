"""The replay counts the calls and tokens that the provider did, or says that it does not."""

import bz2
import gzip
import lzma

import pytest

from harness.commands.replay import replay
from harness.errors import BadInput
from prime_context.wire.logs.files import read_log
from prime_context.wire.logs.packed import zstd
from tests.harness.replay import logs
from tests.harness.replay.logs import LAST_WORD, PROMPT, claude_line, replayed, save, text

PACKERS = {".gz": gzip, ".zst": zstd, ".xz": lzma, ".bz2": bz2}


def metered(prompts, output="ok", reply_id=None):
    """A Claude Code log with a call for each prompt size. A size of None leaves the call without a usage."""
    entries = logs.claude_code([(f"step {n}", output) for n in range(len(prompts) - 1)])
    for entry, prompt in zip(entries[1::2], prompts, strict=True):
        entry["message"]["id"] = reply_id or entry["uuid"]
        if prompt is not None:
            entry["message"]["usage"] = {"input_tokens": prompt, "output_tokens": 9}
    return entries


@pytest.mark.parametrize(
    "prompts",
    [[90_000, 9000, 9020, 9040], [300, 9000, 9020, 9040], [9000, 9020, 30_000, 30_020], [9000, 50_000, 9040, 9060]],
    ids=["first too large", "first too small", "tools added", "one spike"],
)
def test_a_usage_does_not_size_the_calls_that_contradict_it(tmp_path, capsys, prompts):
    report = replayed(capsys, save(tmp_path / "log.jsonl", metered(prompts)))
    assert report["policies"]["none"]["tokens"] == pytest.approx(sum(prompts), rel=0.01)
    assert (report["usage_check"]["provider_tokens"], report["disagreements"]) == (sum(prompts), [])


def test_a_compaction_drops_what_the_log_lacked(tmp_path, capsys):
    entries = metered([21_000, 20_000])
    entries[2:3] = [
        {"type": "system", "subtype": "compact_boundary", "uuid": "cut", "parentUuid": None},
        claude_line("u2", "cut", {"role": "user", "content": "The gist."}),
    ]
    assert replayed(capsys, save(tmp_path / "log.jsonl", entries))["policies"]["none"]["tokens"] == 41_000


def test_a_second_round_reads_the_prompt_again_from_the_cache(tmp_path, capsys):
    once = replayed(capsys, save(tmp_path / "log.jsonl", metered([8000])))["policies"]["none"]
    entries = metered([16_000])
    kinds = "message", "advisor_message", "message"
    entries[1]["message"]["usage"]["iterations"] = [
        {"type": k, "input_tokens": 8000, "output_tokens": 3} for k in kinds
    ]
    twice = replayed(capsys, save(tmp_path / "log.jsonl", entries))["policies"]["none"]
    assert (twice["tokens"], twice["bill"]) == (16_000, once["bill"] + 800)


@pytest.mark.parametrize(
    ("prompts", "output"),
    [([500, 600, 700], "word " * 3000), ([round(5000 * 1.08**n) for n in range(20)], "ok")],
    ids=["the log holds more than was sent", "the log holds less"],
)
def test_a_log_that_disagrees_with_its_usage_is_named_though_the_total_hides_it(tmp_path, capsys, prompts, output):
    odd = save(tmp_path / "odd.jsonl", metered(prompts, output))
    save(tmp_path / "sound.jsonl", metered([900_000, 900_020]))
    save(tmp_path / "unmetered.json", logs.chat())
    report = replayed(capsys, tmp_path)
    wrong, right, unchecked = (transcript["usage_check"] for transcript in report["transcripts"])
    assert (wrong["agrees"], right["agrees"], unchecked, report["usage_check"]["agrees"]) == (False, True, None, True)
    warning = f"{odd}: {wrong['tokens']:,} prompt tokens where its provider counted {sum(prompts):,}"
    assert report["disagreements"] == [warning]

    replay([tmp_path], [], top=10, as_json=False)
    printed = capsys.readouterr()
    table = printed.out.partition("disagree with their own usage")[2]
    assert "odd.jsonl" in table and f"{sum(prompts):,}" in table and "sound" not in table
    assert warning in printed.err


@pytest.mark.parametrize("prompts", [[5000, 5020, 5040], [0, 0, 0], [None, None, None]])
def test_replies_that_share_an_id_are_separate_calls(tmp_path, capsys, prompts):
    entries = metered(prompts, reply_id="relay")
    entries += [
        claude_line("more", "u5", {"role": "user", "content": "Sure?"}),
        claude_line("again", "more", {"role": "assistant", "id": "relay", "content": text(LAST_WORD)}),
    ]
    assert replayed(capsys, save(tmp_path / "log.jsonl", entries))["calls"] == 4


def test_sessions_that_share_an_id_are_not_copies_but_a_copy_is(tmp_path, capsys):
    for name, prompts in {"one": [5000, 5020], "other": [7000, 7020], "resumed": [7000, 7020]}.items():
        save(tmp_path / f"{name}.jsonl", metered(prompts, reply_id="relay"))
    assert [transcript["calls"] for transcript in replayed(capsys, tmp_path)["transcripts"]] == [2, 2]


def test_a_result_that_arrives_while_its_reply_streams_does_not_end_the_call(tmp_path):
    calls = read_log(save(tmp_path / "log.jsonl", metered([5000, 5000, 5040], reply_id="one"))).conversations[""]
    assert [len(call.reply.calls) for call in calls] == [2, 0]


def codex_turn(steps, prompts, total=0):
    """A rollout's lines for one prompt of the user, with a token count after each reply."""
    entries, prompts = [], iter(prompts)
    for entry in logs.codex(steps)[1:]:
        entries.append(entry)
        if entry["payload"].get("role") == "assistant":
            entry["payload"]["phase"] = "final_answer"
        elif entry["payload"]["type"] != "function_call":
            continue
        total += (prompt := next(prompts))
        info = {"last_token_usage": {"input_tokens": prompt, "output_tokens": 9}, "total_token_usage": total}
        entries.append({"type": "event_msg", "payload": {"type": "token_count", "info": info}})
    return entries


@pytest.mark.parametrize("inherited", [("message", "token_count"), ("message",)])
@pytest.mark.parametrize("marked_by", ["forked_from_id", "session_meta"])
@pytest.mark.parametrize("own", [[4000], [4000, 4020]])
def test_a_codex_subagent_pays_for_none_of_what_it_inherits(tmp_path, inherited, marked_by, own):
    parent = codex_turn(logs.STEPS, [3000, 40_000, 80_000]) + codex_turn([], [90_000], 123_000)
    meta = {"id": "child", "source": {"subagent": {"thread_spawn": {"parent_thread_id": "s"}}}}
    start = [{"type": "session_meta", "payload": meta}]
    if marked_by == "session_meta":
        start.append(logs.codex()[0])
    else:
        meta["forked_from_id"] = "s"
    copied = [entry for entry in parent if entry["payload"]["type"] in inherited]
    entries = start + copied + codex_turn(logs.STEPS[: len(own) - 1], own)
    calls = read_log(save(tmp_path / "log.jsonl", entries)).conversations[""]
    assert [call.counted for call in calls] == own
    assert [message.text for message in calls[0].request] == [PROMPT, LAST_WORD, PROMPT, LAST_WORD, PROMPT]


def test_a_codex_subagent_that_inherits_nothing_pays_for_every_answer(tmp_path):
    meta = {"type": "session_meta", "payload": {"id": "child", "source": {"subagent": "review"}}}
    entries = [meta, *codex_turn([], [4000]), *codex_turn(logs.STEPS[:1], [4020, 4040], 4000)]
    calls = read_log(save(tmp_path / "log.jsonl", entries)).conversations[""]
    assert [call.counted for call in calls] == [4000, 4020, 4040]


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("spell", [logs.codex, logs.pi])
def test_a_packed_log_in_a_folder_counts_and_a_broken_one_is_named(tmp_path, capsys, suffix, spell):
    plain = save(tmp_path / "log.jsonl", spell())
    expected, data = replayed(capsys, plain), PACKERS[suffix].compress(plain.read_bytes())
    plain.unlink()
    (tmp_path / f"log.jsonl{suffix}").write_bytes(data)
    assert replayed(capsys, tmp_path)["policies"] == expected["policies"]
    for broken in (data[:-9], b"not packed at all"):
        (tmp_path / f"log.jsonl{suffix}").write_bytes(broken)
        with pytest.raises(BadInput, match=f"log.jsonl{suffix}: (?!None)"):
            replayed(capsys, tmp_path)


def test_a_log_packed_in_an_unknown_way_is_named_as_skipped(tmp_path, capsys):
    save(tmp_path / "log.jsonl", logs.codex())
    (tmp_path / "old.jsonl.lz4").write_bytes(b"\x04\x22\x4d\x18\xff\xfe")
    [skipped] = replayed(capsys, tmp_path)["skipped"]
    assert "old.jsonl.lz4" in skipped

"""The eight promises of docs/engine.md, in order."""

import copy
import os
from dataclasses import replace
from itertools import starmap
from unittest import mock

from hypothesis import example, given
from hypothesis import strategies as st

from prime_context import Engine
from prime_context.wire.chat import write_message
from prime_context.wire.records import User
from tests.prime_context.conversation import awkward, id_in, log, outputs, quick, small_host, turns
from tests.prime_context.reader import lines_of, read_request, rebuild, rows, unpadded


@quick
@given(turns())
def test_every_result_can_be_recovered_exactly(turns):
    with small_host() as host:
        for turn in turns:
            host.run(**turn)
        host.restart()
        assert [host.read_all(f"obs_{n + 1}") for n in range(len(turns))] == [turn["text"] for turn in turns]


@quick
@given(st.binary(min_size=1, max_size=30), st.integers(1, 200))
@example(b"\0" * 8 + b"\n\x80", 146)
def test_a_complete_output_can_be_recovered_exactly(piece, times):
    with small_host() as host:
        host.observe("cut", piece * times)
        host.run("[cut]", call_id="cut")
        assert (host.home / "sessions/chat/obs_1.raw").read_bytes() == piece * times
        assert host.read_all("obs_1") == (piece * times).decode("utf-8", "backslashreplace")


@quick
@given(turns())
def test_bytes_decide_sameness_when_every_hash_collides(turns):
    with small_host() as host, mock.patch("prime_context.views.history.Exchange.key", "same"):
        for turn in turns:
            host.compact(0)
            if (view := host.run(**turn)) != turn["text"]:
                assert host.read_all(id_in(view)) == turn["text"]


SETTINGS = [{}, {"enabled": False}, {"systemPolicy": False}, {"minTextBytes": 10**6}, {"capsuleMaxBytes": 900}]


@quick
@given(turns(), st.data())
def test_what_was_sent_never_changes(turns, data):
    with small_host() as host:
        sent, tools, least = host.view(), host.engine.tools, 1
        for turn in turns:
            event = data.draw(st.sampled_from(["none", "upgrade", "compaction request", "compaction"]))
            if event == "upgrade":
                newer = replace(host.engine.tool, description="Newer.")
                with mock.patch.multiple("prime_context.engine", POLICY="Newer.", TOOL=newer):
                    host.restart(**data.draw(st.sampled_from(SETTINGS)))
            elif event == "compaction request":
                end = 2 * data.draw(st.integers(least, len(sent) // 2))
                assert host.engine.view([*host.history[:end], User("Summarise.")])[:end] == sent[:end]
            elif event == "compaction":
                host.compact(2)
                sent = host.view()
                # An anchor speaks of this whole request, so a history that leaves it midway does not show it.
                least = len(sent) // 2
            host.add(**turn)
            view = host.view()
            assert view[: len(sent)] == sent
            assert host.engine.tools == tools
            sent = view


@quick
@given(turns())
def test_each_result_can_be_rebuilt_from_its_view_and_the_archive(turns):
    with small_host() as host:
        for turn in turns:
            if (view := host.run(**turn)) != turn["text"]:
                archived = lines_of(host.read_all(id_in(view)))
                assert rebuild(view, archived) == list(map(unpadded, lines_of(turn["text"])))


@quick
@given(turns(), st.booleans())
def test_an_error_never_looks_like_a_success(turns, flagged):
    with small_host() as host:
        for turn in turns * 2:
            text = turn["text"] + ("" if flagged else "\n[exit status 2]")
            if (view := host.run(text, turn["command"], is_error=flagged)) != text:
                assert view.partition("\n")[0].endswith(' status="error">')
                assert flagged or rows(view)[-1] == ("shown", "[exit status 2]")
                assert host.view()[-1].is_error == flagged


@quick
@given(turns(), st.data())
def test_unchanged_refers_only_to_text_in_the_same_request(turns, data):
    with small_host() as host:
        for turn in turns * 2:
            host.add(**turn)
            if data.draw(st.integers(0, 3)) == 3:
                gone = 2 * data.draw(st.integers(1, len(host.history) // 2 - 1))
                del host.history[gone : gone + 2]
            for raw, view, lines in read_request(host.history[2:], host.view()[2:]):
                omitted = [how == "omitted" for how, _ in rows(view)] if view != raw else [False] * len(lines)
                for line, expected, is_omitted in zip(lines, lines_of(raw), omitted, strict=True):
                    assert is_omitted or unpadded(line) == unpadded(expected)


MARKER = {"cache_control": {"type": "ephemeral"}}


@quick
@given(turns(), awkward, st.booleans())
def test_only_the_text_of_results_changes(turns, said, in_parts):
    def write(at, record):
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{at:04}"}}
        message = write_message(record) | {"vendor": {"said": said}}
        if message["role"] == "assistant":
            return message | {"content": said + log(50), "reasoning_details": [{"signature": said}]}
        if in_parts:
            return message | {"content": [image, {"type": "text", "text": record.text, **MARKER}]}
        return message

    with small_host() as host:
        host.history.append(User(log(200)))
        for turn in turns:
            host.add(**turn)
            messages = list(starmap(write, enumerate(host.history)))
            before = copy.deepcopy(messages)
            view = host.engine.project(messages)
            assert messages == before
    assert view[0]["content"][: len(before[0]["content"])] == before[0]["content"]
    for message, shown in zip(before[1:], view[1:], strict=True):
        if message["role"] == "tool" and in_parts:
            message["content"][1]["text"] = shown["content"][1]["text"]
        elif message["role"] == "tool":
            message["content"] = shown["content"]
        assert shown == message


@quick
@given(outputs)
def test_recovered_text_is_never_compressed(text):
    with small_host() as host:
        host.run(log(100) + text)
        page = host.engine.recover({"action": "read", "id": "obs_1"})
        assert [host.run(page, tool="prime_context") for _ in range(2)] == [page, page]
        assert host.run(page) != page


@quick
@given(turns(), st.integers(0, 2), st.booleans())
def test_a_result_that_cannot_be_archived_goes_through_whole_and_stays_whole(turns, broken_at, restart):
    with small_host() as host:
        for turn in turns[:broken_at]:
            host.run(**turn)
        sent = host.view()
        aside = host.home.rename(host.home.with_name("aside"))
        host.home.write_text("a file where the folder should be")
        for turn in turns[broken_at:]:
            host.add(**turn)
            sent += host.history[-2:]
            assert host.view() == sent
        host.home.unlink()
        aside.rename(host.home)
        if restart:
            host.restart()
        assert host.run(log(100, "later")).startswith("<prime_context_output")
        assert host.view()[:-2] == sent


names = st.one_of(awkward, st.sampled_from(["", ".", "..", "../../out", "a/b", "Chat", "chat\n", "x" * 300]))


@quick
@given(names, outputs)
def test_an_archive_is_inside_its_home_and_only_its_owner_can_read_it(name, text):
    umask = os.umask(0)
    try:
        with small_host() as host:
            host.engine = Engine(name, home=host.home)
            host.observe("cut", b"secret")
            host.run(text, call_id="cut")
            assert list(host.home.parent.iterdir()) == [host.home]
            assert len(list(host.home.glob("sessions/*/journal.jsonl"))) == 2
            assert len(list(host.home.glob("sessions/*/obs_1.*"))) == 2
            assert {path.stat().st_mode & 0o077 for path in host.home.parent.rglob("*")} == {0}
    finally:
        os.umask(umask)

"""The eight promises of docs/engine.md, in order."""

import copy
import os
import re
from dataclasses import replace
from unittest import mock

from hypothesis import example, given
from hypothesis import strategies as st

from prime_context import Engine
from prime_context.wire.chat import write_message
from prime_context.wire.records import ToolResult, User
from tests.prime_context.conversation import SMALL, awkward, id_in, log, outputs, quick, size, small_host, turns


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
    with small_host() as host, mock.patch("prime_context.exchanges.Exchange.key", return_value="same"):
        for turn in turns:
            host.compact(0)
            if (view := host.run(**turn)) != turn["text"]:
                assert host.read_all(id_in(view)) == turn["text"]


SETTINGS = [{}, {"enabled": False}, {"systemPolicy": False}, {"minTextBytes": 10**6}, {"capsuleMaxBytes": 900}]


@quick
@given(turns(), st.data())
def test_what_was_sent_never_changes(turns, data):
    with small_host() as host:
        sent, tools = host.view(), host.engine.tools
        for turn in turns:
            event = data.draw(st.sampled_from(["none", "upgrade", "compaction request", "compaction"]))
            if event == "upgrade":
                newer = replace(host.engine.tool, description="Newer.")
                with mock.patch.multiple("prime_context.engine", POLICY="Newer.", TOOL=newer):
                    host.restart(**data.draw(st.sampled_from(SETTINGS)))
            elif event == "compaction request":
                end = 2 * data.draw(st.integers(1, len(sent) // 2))
                assert host.engine.view([*host.history[:end], User("Summarise.")])[:end] == sent[:end]
            elif event == "compaction":
                host.compact(2)
                sent = host.view()
            host.add(**turn)
            view = host.view()
            assert view[: len(sent)] == sent
            assert host.engine.tools == tools
            sent = view


@quick
@given(outputs, st.booleans(), st.sampled_from(["make", "cat app.py"]))
def test_every_line_is_shown_whole_or_marked_as_left_out(text, failed, command):
    text = log(30) + text + ("\n[exit status 2]" if failed else "")
    lines = text.removesuffix("\n").split("\n")
    with small_host() as host:
        host.run(text, command)
        view = host.run(text, command)
    opening, *rows, closing = view.split("\n")
    assert opening.startswith(f'<prime_context_output id="obs_2" tool="bash" bytes="{size(text)}" lines="{len(lines)}"')
    assert closing == "</prime_context_output>"
    assert size(view) <= SMALL["capsuleMaxBytes"]
    assert ('status="error"' in opening) == failed == rows.count(f"L{len(lines)}: [exit status 2]")
    covered = []
    for row in rows:
        if shown := re.fullmatch(r"L(\d+): (.*)", row):
            assert shown[2] == lines[int(shown[1]) - 1]
            covered.append(int(shown[1]))
        elif gap := re.match(r"\[L(\d+)(?:-(\d+))? (omitted|unchanged)", row):
            covered += range(int(gap[1]), int(gap[2] or gap[1]) + 1)
        else:
            assert row.startswith(("[Identical to ", "[More failure lines "))
    assert covered == list(range(1, len(lines) + 1))


@quick
@given(turns(), st.data())
def test_a_delta_points_at_text_in_the_same_request(turns, data):
    with small_host() as host:
        for turn in turns * 2:
            host.add(**turn)
            if data.draw(st.integers(0, 3)) == 3:
                gone = 2 * data.draw(st.integers(1, len(host.history) // 2 - 1))
                del host.history[gone : gone + 2]
            results = [
                (a.text, b.text) for a, b in zip(host.history, host.view(), strict=True) if type(a) is ToolResult
            ]
            for at, (text, view) in enumerate(results):
                if pointer := re.search(r"\n\[Identical to (?:the previous|(\d+)) tool", view):
                    distance = int(pointer[1] or 1)
                    assert distance <= at
                    assert results[at - distance][1] == text


IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
MARKER = {"cache_control": {"type": "ephemeral"}}


@quick
@given(turns(), awkward, st.booleans())
def test_only_the_text_of_results_changes(turns, said, in_parts):
    def write(record):
        message = write_message(record) | {"vendor": {"said": said}}
        if message["role"] == "assistant":
            return message | {"content": said + log(50), "reasoning_details": [{"signature": said}]}
        if in_parts:
            return message | {"content": [IMAGE, {"type": "text", "text": record.text, **MARKER}]}
        return message

    with small_host() as host:
        host.history.append(User(log(200)))
        for turn in turns:
            host.add(**turn)
            messages = list(map(write, host.history))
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

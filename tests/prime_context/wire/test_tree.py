"""Transcripts as trees: old versions, damage, and what the model is sent."""

import codecs
import gzip
import json

import pytest

from prime_context.wire.content import WireError
from prime_context.wire.outline import MOST_LISTED_BYTES, MOST_SEARCHED, overview
from prime_context.wire.session import NO_RESULT
from prime_context.wire.tree import Tree

HEADER = {"type": "session", "version": 3, "id": "s"}


def user(key, parent, text=None):
    return {"type": "message", "id": key, "parentId": parent, "message": {"role": "user", "content": text or key}}


def lines(*entries):
    return b"".join(each if isinstance(each, bytes) else json.dumps(each).encode() + b"\n" for each in entries)


@pytest.fixture
def write(tmp_path):
    def write(data, name="t.jsonl"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def texts(tree, leaf=None):
    return [message.text for _, message in tree.history(leaf)]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.jsonl", bytes),
        ("t.jsonl", lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n\r\n").rstrip()),
        ("t.jsonl.gz", gzip.compress),
    ],
)
def test_each_branch_has_its_own_history_however_the_file_was_saved(write, name, save):
    unknown = {"type": "novel", "id": "n", "parentId": "a", "data": [1]}
    entries = [user("a", None), user("left", "a"), unknown, user("right", "n")]
    tree = Tree(write(save(lines(HEADER, *entries)), name))
    assert (texts(tree), texts(tree, "left")) == (["a", "right"], ["a", "left"])
    assert (list(tree.entries()), tree.damaged) == (entries, [])


def test_the_first_version_gets_ids_and_keeps_its_compaction(write):
    said = [{"type": "message", "message": {"role": role, "content": role}} for role in ("user", "hookMessage")]
    compaction = {"type": "compaction", "summary": "gist", "firstKeptEntryIndex": 2}
    summary, kept = texts(Tree(write(lines({"type": "session", "id": "s"}, *said, compaction))))
    assert "gist" in summary and kept == "hookMessage"


def test_damage_is_bridged_and_a_cut_line_is_read_once_it_is_whole(write):
    whole = lines(HEADER, user("a", None), b'{"id": "b", \xff\n', user("c", "b"), user("d", "c"))
    tree = Tree(write(whole[:-9]))
    assert (texts(tree), tree.damaged, tree.cut_at) == (["a", "c"], [3], whole.rindex(b'{"type"'))
    write(whole)
    tree.refresh()
    assert (texts(tree), tree.damaged, tree.cut_at) == (["a", "c", "d"], [3], None)


def test_calls_and_results_come_in_pairs_and_edits_apply(write):
    call = {"type": "toolCall", "id": "1", "name": "bash", "arguments": {}}
    asking = user("a", None) | {"message": {"role": "assistant", "content": [call]}}
    stray = user("b", "a") | {"message": {"role": "toolResult", "toolCallId": "2", "content": "stray"}}
    edit = {"type": "context_edit", "id": "e", "parentId": "c", "targetId": "c", "replacement": {"content": "new"}}
    assert texts(Tree(write(lines(HEADER, asking, stray, user("c", "b"), edit)))) == ["", NO_RESULT, "new"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a transcript"),
        (lines(HEADER | {"version": 4}), "version 4 is unknown"),
        (lines(HEADER, user("a", None) | {"message": 1}), "t.jsonl:2: not a transcript entry"),
    ],
)
def test_what_cannot_be_read_is_named(write, data, message):
    with pytest.raises(WireError, match=message):
        texts(Tree(write(data)))


def test_a_listing_passes_over_huge_lines_and_searches_the_start_of_each_entry(write):
    huge, long = "huge" + "." * MOST_LISTED_BYTES, "early" + "." * MOST_SEARCHED + "late"
    path = write(lines(HEADER, user("a", None, huge), user("b", "a", long)))
    assert [overview(path, word).matches for word in ("huge", "EARLY", "late")] == [False, True, False]

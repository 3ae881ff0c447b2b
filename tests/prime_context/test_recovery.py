import re

import pytest

from prime_context import RecoveryError
from prime_context.archive.output import BLOCK
from tests.prime_context.conversation import log, size


def search(host, query, **more):
    return host.engine.recover({"action": "search", "query": query, **more})


def test_read_gives_the_lines_asked_for(host):
    host.run("one\ntwo\r\nthree\nfour")
    read = {"action": "read", "id": "obs_1", "query": None}
    assert host.engine.recover(read | {"startLine": 2, "endLine": 3}) == "[obs_1 L2-3 of 4]\ntwo\r\nthree\n"
    assert host.engine.recover(read | {"startLine": 4, "endLine": 99}) == "[obs_1 L4-4 of 4]\nfour"


def test_search_is_for_exact_text_and_starts_with_the_newest_output(host):
    host.run("a.b a.b\naxb\nA.B")
    host.run("none\nlast a.b")
    assert search(host, "a.b").split("\n")[1:] == ["obs_2 L2: last a.b", "obs_1 L1: a.b a.b"]
    assert search(host, "a.b", id="obs_1").split("\n")[1:] == ["obs_1 L1: a.b a.b"]
    assert search(host, "absent") == "[No matching lines]"


def pages(host, request):
    rows, offset = [], 0
    while offset is not None:
        reply = host.engine.recover(request | {"offset": offset})
        assert size(reply) <= host.engine.config.read_max_bytes
        first_line, *page = reply.split("\n")
        rows += page
        offset = int(more[1]) if (more := re.search(r"offset=(\d+)", first_line)) else None
    return rows


def test_search_and_list_are_bounded_and_pageable(host):
    host.restart(readMaxBytes=512)
    for _ in range(12):
        host.run(log(10), "漢" * 200)
    numbers = range(12, 0, -1)
    assert pages(host, {"action": "search", "query": "INFO"}) == [
        f"obs_{n} L{at}: {line}" for n in numbers for at, line in enumerate(log(10).splitlines(), 1)
    ]
    assert [row.partition(" {")[0] for row in pages(host, {"action": "list"})] == [
        f"obs_{n} bytes={len(log(10))} lines=10 bash" for n in numbers
    ]


def test_a_match_in_a_long_line_says_where_to_read_on(host):
    host.run("first\n" + "é" * 50_000 + "needle" + "é" * 50_000)
    offset, snippet = re.search(
        r"obs_1 L2, part of a long line, at offset=(\d+): (.*)", search(host, "needle")
    ).groups()
    assert "needle" in snippet
    page = host.engine.recover({"action": "read", "id": "obs_1", "startLine": 2, "offset": int(offset)})
    assert page.partition("\n")[2].startswith(snippet)


def test_lines_and_matches_across_the_edge_of_a_block(host):
    host.observe("cut", b"1234567\n" * (BLOCK // 8 - 1) + b"12345needle\nneedle\n")
    line = BLOCK // 8
    assert search(host, "needle").split("\n")[1:] == [f"obs_1 L{line}: 12345needle", f"obs_1 L{line + 1}: needle"]
    assert host.engine.recover({"action": "read", "id": "obs_1", "startLine": line + 1}).endswith("]\nneedle\n")


def test_a_deleted_file_is_an_error_only_for_its_own_id(host):
    host.run("lost line")
    host.run("kept line")
    (host.home / "sessions/chat/obs_1.txt").unlink()
    assert search(host, "line").split("\n")[1:] == ["obs_2 L1: kept line"]
    with pytest.raises(RecoveryError, match="cannot be read"):
        host.read_all("obs_1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "JSON object"),
        ({}, "action"),
        ({"action": "erase"}, "'list', 'read', 'search'"),
        ({"action": "read"}, "needs an id"),
        ({"action": "read", "id": "../obs_1"}, "no output"),
        ({"action": "read", "id": "obs_1", "start": 1}, "start"),
        ({"action": "read", "id": "obs_1", "startLine": 0}, "startLine"),
        ({"action": "read", "id": "obs_1", "startLine": 3}, "only 2 lines"),
        ({"action": "read", "id": "obs_1", "startLine": 2, "endLine": 1}, "before startLine"),
        ({"action": "read", "id": "obs_1", "offset": 4}, "past the end"),
        ({"action": "search"}, "needs a query"),
        ({"action": "search", "query": 7}, "needs a query"),
        ({"action": "search", "query": "one\ntwo"}, "within one line"),
        ({"action": "list", "offset": -1}, "offset"),
    ],
)
def test_a_bad_request_says_what_is_wrong(host, arguments, message):
    host.run("one\ntwo\n")
    with pytest.raises(RecoveryError, match=message):
        host.engine.recover(arguments)

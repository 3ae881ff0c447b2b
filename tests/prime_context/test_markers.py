"""A reader who follows a view's markers, with only the request in hand, gets exactly the result."""

import json
import random

import pytest

from prime_context.wire.records import Assistant, ToolCall, ToolResult
from tests.prime_context.reader import lines_of, read_request, unpadded

WORDS = [start + end for start in ("alpha", "bravo", "echo", "golf") for end in ("north", "east", "south", "west")]
ODD_LINES = [
    "",
    "}",
    "    return the_total",
    "...",
    "7\tlike a gutter",
    "12:00",
    "-x",
    " 3\ty",
    "[L1-2 unchanged]",
]
# Each has the first numbers to choose from.
COLUMNS = {
    "{}-12-31,": (1901, 2001),
    "{:02}:00 ": (0, 1, 9),
    "{}:": (1, 5),
    "{}|": (1, 40),
    "{}\t": (0, 1, 2, 1001),
    "{:03}\t": (1, 95),
    "{:6}\t": (1, 1901, 2001),
    "{}→": (1, 30),
}


def numbered(lines, form, first=1):
    return [form.format(number) + line for number, line in enumerate(lines, first)]


def new_line(chance):
    return chance.choice(ODD_LINES) if chance.random() < 0.15 else " ".join(chance.choices(WORDS, k=4))


def edited(chance, lines):
    start, other = chance.randrange(len(lines)), chance.randrange(len(lines))
    middle = chance.choice([[], [new_line(chance)], lines[other : other + 8]])
    return [*lines[:start], *middle, *lines[start + chance.randrange(2) :]]


def showing(chance, lines):
    """A tool, its arguments and its output, for one of the ways in which a file comes before a model."""
    gutter, start, text = chance.choice(["{:6}\t", "{:6}→", "{}\t"]), chance.randrange(9), "\n".join(lines)
    listed = numbered(lines, gutter)
    signs = [sign for sign in chance.choices("+-  ", k=len(lines)) for _ in range(9)]
    diff = ["@@ -1 +1 @@", *map(str.__add__, signs, lines)]
    found = [f"src/a.py{':-'[at % 7 < 2]}{at}{':-'[at % 7 < 2]}{line}" for at, line in enumerate(lines, 1)]
    return chance.choice(
        [
            ("read", {"path": "a.py"}, lines),
            ("read", {"path": "a.py"}, listed),
            ("read", {"path": "a.py", "offset": start + 1}, listed[start:]),
            ("read", {"path": "a.py"}, [*listed[:start], "...", *listed[start + 1 :]]),
            ("read", {"path": "a.py"}, [*listed[:start], *numbered(lines, "{}→")[start:]]),
            ("edit", {"path": "a.py", "old": text, "new": "\n".join(edited(chance, lines))}, listed[start:]),
            ("write", {"path": "a.py", "content": text}, ["Done."]),
            ("bash", {"command": "cat a.py"}, lines),
            ("bash", {"command": "nl -ba a.py"}, numbered(lines, "{:6}\t")),
            ("bash", {"command": "grep -n '' a.py"}, numbered(lines, "{}:")),
            ("bash", {"command": "grep -rn -C1 a src"}, found),
            ("bash", {"command": "git diff"}, diff),
            ("bash", {"command": "git diff; cat -n a.py"}, diff + numbered(lines, "{:6}\t")),
        ]
    )


def add(host, tool, arguments, lines):
    call = ToolCall(f"call_{len(host.history)}", tool, json.dumps(arguments))
    host.history += [Assistant(calls=(call,)), ToolResult(call.id, "".join(f"{line}\n" for line in lines))]
    return host.view()[-1].text


def check_request(host):
    """Returns the views. A listing's padding is all that may be lost."""
    views = []
    for result, view, read in read_request(host.history[2:], host.view()[2:]):
        views.append(view)
        expected = lines_of(result)
        assert list(map(unpadded, read)) == list(map(unpadded, expected))
        if "@@ -1 +1 @@" in expected:
            assert read == expected
    return views


@pytest.mark.parametrize("seed", range(30))
def test_following_the_markers_gives_exactly_the_result(host, seed):
    chance = random.Random(seed)
    host.restart(minTextBytes=10**6)
    lines, columns = [new_line(chance) for _ in range(40)], chance.sample(sorted(COLUMNS), 2)
    views = []
    for _ in range(24):
        lines = edited(chance, lines) if chance.random() < 0.5 else lines
        column = chance.choice([None, *columns])
        add(host, *showing(chance, numbered(lines, column, chance.choice(COLUMNS[column])) if column else lines))
        if chance.random() < 0.1:
            gone = 2 * chance.randrange(1, len(host.history) // 2)
            del host.history[gone : gone + 2]
            views += check_request(host)
    views += check_request(host)
    assert any(" from " in view for view in views)


ROWS = [f"{word}@example.com\t{word} Ltd" for word in WORDS]
TOOLS = [
    ("read", {"path": "rows.txt"}),
    ("read", {"path": "rows.txt", "limit": 2001}),
    ("bash", {"command": "cat rows.txt"}),
    ("bash", {"command": "psql -f rows.sql"}),
]


@pytest.mark.parametrize(("tool", "arguments"), TOOLS)
@pytest.mark.parametrize("column", ["{}-12-31,", "{:02}:00 ", "{}:", "{}|", "{}\t", "{:6}\t"])
def test_data_that_counts_upward_is_not_taken_for_line_numbers(host, tool, arguments, column):
    for rows in (numbered(ROWS, column, 2001), numbered(ROWS, column, 7), ROWS, numbered(ROWS, column, 1901)):
        add(host, "bash", {"command": "python fix.py"}, ["ok"])
        assert lines_of(add(host, tool, arguments, rows)) == rows


def test_numbers_that_may_be_ids_or_line_numbers_are_never_called_unchanged(host):
    add(host, "read", {"path": "users.txt"}, numbered(ROWS, "{}\t"))
    view = add(host, "read", {"path": "users.txt"}, numbered(["zed", *ROWS], "{}\t"))
    assert "[L3-16 repeated from the previous output, but for leading numbers]" in view


@pytest.mark.parametrize(
    ("tool", "arguments", "lines", "marker"),
    [
        (
            "read",
            {"path": "a.py"},
            numbered(["new", *ROWS], "{:6}→"),
            "[L3-16 unchanged from {}, but for leading numbers]",
        ),
        ("read", {"path": "a.py", "offset": 3}, numbered(ROWS[2:], "{:6}→", 3), "[L2-13 unchanged from {}]"),
        ("bash", {"command": "cat a.py"}, ROWS, "[L2-15 unchanged from {}, without numbers]"),
    ],
)
def test_a_marker_says_how_a_listings_numbers_differ(host, tool, arguments, lines, marker):
    add(host, "read", {"path": "a.py"}, numbered(ROWS, "{:6}→"))
    assert marker.format("the previous output") in add(host, tool, arguments, lines)


def test_a_line_that_stands_twice_does_not_place_a_run(host):
    add(host, "bash", {"command": "cat a.py"}, ["def total(rows):", *ROWS[:2], "def total(rows):", *ROWS[2:]])
    view = add(host, "bash", {"command": "tail -15 a.py"}, ["def total(rows):", *ROWS[2:]])
    assert view.split("\n")[1:4] == ["def total(rows):", ROWS[2], "[L3-14 unchanged from the previous output]"]

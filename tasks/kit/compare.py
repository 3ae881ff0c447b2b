"""Expectations. Each failure says what was expected and what came instead."""

import reprlib
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from os.path import commonprefix
from typing import Any

LONG_TEXT = 120
"""Longer texts are shown from just before their first difference."""

_show = reprlib.Repr(maxstring=160, maxother=160, maxdict=10, maxlist=8, maxtuple=10).repr


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


def equal(got: object, expected: object, what: str) -> None:
    if got == expected:
        return
    if isinstance(got, str) and isinstance(expected, str) and max(len(got), len(expected)) > LONG_TEXT:
        start = max(len(commonprefix([got, expected])) - 30, 0)  # noqa: RUF071
        got, expected = got[start : start + LONG_TEXT], expected[start : start + LONG_TEXT]
        what += f", from character {start}"
    raise AssertionError(f"{what}: expected {_show(expected)}, got {_show(got)}")


def close(got: object, expected: float | Decimal, tolerance: float | Decimal, what: str) -> None:
    """`got` is a number, or text that spells one, within `tolerance` of `expected`."""
    try:
        near = abs(Decimal(str(got)) - Decimal(str(expected))) <= Decimal(str(tolerance))
    except InvalidOperation:
        near = False
    expect(near, f"{what}: expected {expected} within {tolerance}, got {_show(got)}")


def same_items(got: Iterable[Hashable], expected: Iterable[Hashable], what: str) -> None:
    """The same items, as many times each, in any order."""
    # Given a dict itself, Counter would take its values for counts.
    have, want = Counter(iter(got)), Counter(iter(expected))
    problems = [
        f"{items.total()} {label}, such as {_show(next(iter(items)))}"
        for label, items in (("missing", want - have), ("unexpected", have - want))
        if items
    ]
    expect(not problems, f"{what}: expected {want.total()}, got {have.total()}; {'; '.join(problems)}")


def same_rows(
    got: Sequence[Mapping[str, Any]],
    expected: Sequence[Mapping[str, Any]],
    what: str,
    key: str | Sequence[str],
    columns: Sequence[str] | None = None,
    ordered: bool = False,
) -> None:
    """One row for each expected `key`, agreeing in `columns`, or in all that the expected row has."""
    names = [key] if isinstance(key, str) else key

    def identity(row: Mapping[str, Any]) -> str:
        return ", ".join(f"{name}={row.get(name)}" for name in names)

    same_items(map(identity, got), map(identity, expected), f"{what} rows")
    found = {identity(row): row for row in got}
    for position, row in enumerate(expected):
        for column in columns or row:
            equal(found[identity(row)].get(column), row[column], f"{what} [{identity(row)}] {column}")
        if ordered:
            equal(identity(got[position]), identity(row), f"{what} row {position + 1}")


def same_json(got: object, expected: object, what: str) -> None:
    """Equal at every depth, where `true` is not 1. A failure names the path to the first difference."""
    if isinstance(got, dict) and isinstance(expected, dict):
        same_items(got, expected, f"{what} keys")
        for name in expected:
            same_json(got[name], expected[name], f"{what}.{name}")
    elif isinstance(got, list) and isinstance(expected, list):
        for index, (item, wanted) in enumerate(zip(got, expected, strict=False)):
            same_json(item, wanted, f"{what}[{index}]")
        equal(len(got), len(expected), f"{what} length")
    else:
        alike = got == expected and isinstance(got, bool) == isinstance(expected, bool)
        expect(alike, f"{what}: expected {_show(expected)}, got {_show(got)}")

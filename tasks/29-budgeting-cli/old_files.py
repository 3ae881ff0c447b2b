"""Writes the books as the old program left them, with the marks of its bugs."""

import pickle
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from world import RENAMED, Books, Entry, Order

from kit import write, write_json


def then_called(category: str, year: int) -> str:
    top, colon, rest = category.partition(":")
    names = {"food": "supermarket" if year < 2022 else "groceries", "travel": "car", "children": "kids"}
    return (names.get(top, top) if year < 2023 else top) + colon + rest


def record(action: str, entry: Entry, year: int) -> str:
    category = then_called(entry.category, year)
    if year < 2022:
        return f"{entry.number}|{entry.day:%d/%m/%y}|{-entry.cents / 100}|{category.title()}|{entry.payee}"
    typed = category.capitalize() if entry.number % 11 == 0 else category
    return f"{action}|{entry.number}|{entry.day}|{entry.cents * 0.01}|{typed}|{entry.payee}|{entry.note}"


def journals(books: Books, rng: random.Random) -> dict[int, list[str]]:
    lines: dict[int, list[str]] = defaultdict(list)
    by_number = {entry.number: entry for entry in books.entries}
    year = 2020
    for number in range(1, books.highest + 1):
        entry = by_number.get(number)
        slip = replace(rng.choice(books.entries), number=number, note="")
        year = max(year, entry.day.year if entry else 2022)
        if not entry or (year > 2021 and number % 97 == 0):
            # Deleted at once. If a real entry has this number, the old program gave it out again.
            lines[year] += [record("A", slip, year), f"D|{number}"]
        if entry and number % 23 == 0:
            later = min(max(year + number % 2, 2022), 2024)
            lines[year].append(record("A", replace(entry, cents=slip.cents, payee="tbc", note=""), year))
            lines[later].append(record("E", entry, later))
        elif entry:
            lines[year].append(record("A", entry, year))
    return lines


def pickled(orders: list[Order]) -> bytes:
    """A list of the old program's objects, put together without importing it."""
    data = b"\x80\x02]"
    for n, order in enumerate(orders):
        state = {
            "payee": order.payee,
            "amount": order.cents / 100,
            "category": then_called(order.category, 2021 + n // 2),
        }
        state |= {"day": order.day, "last": order.last} | (
            {"every": order.every, "until": order.until} if n > 1 else {}
        )
        data += b"ckitty.models\nStanding\n)\x81" + pickle.dumps(state, 2)[2:-1] + b"ba"
    return data + b"."


def write_home(home: Path, books: Books, lines: dict[int, list[str]]) -> None:
    for year, records in lines.items():
        old = year < 2022
        text = ("\r\n" if old else "\n").join([f"#kitty {1 if old else 2}", *records, ""])
        write(home / f"journal-{year}.txt", text.encode("cp1252" if old else "utf-8"))
    budgets: dict[str, dict[str, float]] = defaultdict(dict)
    for category, history in books.budgets.items():
        for month, cents in history.items():
            budgets[then_called(category, int(month[:4]))][month.replace("-0", "-")] = cents / 100
    write_json(home / "settings.json", {"renamed": RENAMED, "budgets": dict(sorted(budgets.items()))})
    write(home / "standing.pickle", pickled(books.orders))

"""Moves the old journals, settings and standing orders into the database."""

import contextlib
import json
import pickle
import sqlite3
from datetime import date, datetime
from pathlib import Path
from typing import Any

from kitty import util
from kitty.books import SCHEMA, Books, Entry


class OldOrder:
    payee: str
    amount: float
    category: str
    day: int
    last: date
    every = 1
    until: date | None = None


class OrderReader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return OldOrder if name == "Standing" else super().find_class(module, name)


def stored_cents(number: str | float) -> int:
    return round(float(number) * 100)


def replay(books: Books, line: str, first_format: bool) -> None:
    if first_format:
        number, day, amount, category, payee = line.split("|", 4)
        day = datetime.strptime(day, "%d/%m/%y").date().isoformat()
        books.save(Entry(int(number), day, -stored_cents(amount), category, payee, ""))
        return
    action, number, *fields = line.split("|")
    if action not in ("A", "E", "D") or (action != "A" and not books.delete(int(number))):
        raise ValueError("nothing to change")
    if action != "D":
        # Only a payee can hold the separator.
        day, amount, category, payee, *more, note = fields
        books.save(Entry(int(number), util.day(day), stored_cents(amount), category, "|".join([payee, *more]), note))


def read_journal(books: Books, path: Path) -> None:
    heading, *lines = path.read_bytes().splitlines()
    first_format = heading == b"#kitty 1"
    for number, line in enumerate(lines, 2):
        try:
            if line and not line.startswith(b"#"):
                replay(books, line.decode("cp1252" if first_format else "utf-8"), first_format)
        except (ValueError, OverflowError) as error:
            raise util.Refusal(util.DAMAGED, f"{path.name}:{number}: {error}") from None


def fill(db: sqlite3.Connection, home: Path) -> None:
    db.executescript(SCHEMA)
    settings = json.loads(path.read_bytes()) if (path := home / "settings.json").exists() else {}
    db.executemany("INSERT INTO renamed VALUES (?, ?)", settings.get("renamed", {}).items())
    books = Books(db)
    for category, history in settings.get("budgets", {}).items():
        for month, amount in history.items():
            books.set_budget(category, util.months_after(month, 0), stored_cents(amount))
    for path in sorted(home.glob("journal-*.txt")):
        read_journal(books, path)
    if (path := home / "standing.pickle").exists():
        with path.open("rb") as file:
            for order in OrderReader(file).load():
                what = order.payee, stored_cents(order.amount), books.category(order.category)
                when = order.day, str(order.last), order.every, str(order.until or date.max)
                db.execute("INSERT INTO standing VALUES (?, ?, ?, ?, ?, ?, ?)", what + when)
    db.commit()


def open_home(home: Path) -> sqlite3.Connection:
    """The database appears whole or not at all."""
    path, draft = home / "kitty.db", home / "kitty.db.new"
    if not path.exists():
        home.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(":memory:")) as memory:
            fill(memory, home)
            draft.write_bytes(memory.serialize())
        draft.replace(path)
    return sqlite3.connect(path)

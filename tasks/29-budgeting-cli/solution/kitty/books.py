"""The database, and every change to an entry."""

import re
import sqlite3
from typing import NamedTuple

from kitty.util import LOCKED, MISSING, Refusal

SCHEMA = """
CREATE TABLE entry (
    number INTEGER PRIMARY KEY AUTOINCREMENT, day TEXT, cents INTEGER, category TEXT, payee TEXT, note TEXT
);
CREATE TABLE renamed (old TEXT PRIMARY KEY, new TEXT);
CREATE TABLE budget (category TEXT, month TEXT, cents INTEGER, PRIMARY KEY (category, month));
CREATE TABLE standing (payee TEXT, cents INTEGER, category TEXT, day INTEGER, last TEXT, every INTEGER, until TEXT);
CREATE TABLE bank_line (identity TEXT PRIMARY KEY, entry INTEGER);
"""


class Entry(NamedTuple):
    number: int
    day: str
    cents: int
    category: str
    payee: str
    note: str

    @property
    def locked(self) -> bool:
        return bool(re.search(r"#tax\b", self.note, re.I))


class Books:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.renamed: dict[str, str] = dict(db.execute("SELECT old, new FROM renamed"))

    def category(self, name: str) -> str:
        top, colon, rest = name.strip().lower().partition(":")
        for _ in self.renamed:
            top = self.renamed.get(top, top)
        return top + colon + rest

    def select(self, first: str | None = None, last: str | None = None, category: str | None = None) -> list[Entry]:
        query = "SELECT * FROM entry WHERE day BETWEEN ? AND ? ORDER BY day, number"
        entries = map(Entry._make, self.db.execute(query, (first or "0000", last or "9999")))
        above = f"{self.category(category)}:" if category else ""
        return [entry for entry in entries if f"{entry.category}:".startswith(above)]

    def changeable(self, number: int) -> Entry:
        row = self.db.execute("SELECT * FROM entry WHERE number = ?", (number,)).fetchone()
        if not row:
            raise Refusal(MISSING, f"there is no entry #{number}")
        if (entry := Entry(*row)).locked:
            raise Refusal(LOCKED, f"entry #{number} has gone to the accountant")
        return entry

    def add(self, day: str, cents: int, category: str, payee: str, note: str = "") -> int:
        row = day, cents, self.category(category), payee, note
        return self.db.execute("INSERT INTO entry VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid or 0

    def save(self, entry: Entry) -> None:
        row = entry._replace(category=self.category(entry.category))
        self.db.execute("REPLACE INTO entry VALUES (?, ?, ?, ?, ?, ?)", row)

    def delete(self, number: int) -> bool:
        return self.db.execute("DELETE FROM entry WHERE number = ?", (number,)).rowcount > 0

    def set_budget(self, category: str, month: str, cents: int) -> None:
        self.db.execute("REPLACE INTO budget VALUES (?, ?, ?)", (self.category(category), month, cents))

    def split(self, number: int, shares: list[tuple[str, int]]) -> list[int]:
        entry = self.changeable(number)
        total = sum(weight for _, weight in shares)
        exact = [divmod(abs(entry.cents) * weight, total) for _, weight in shares]
        spare = abs(entry.cents) - sum(whole for whole, _ in exact)
        lucky = sorted(range(len(exact)), key=lambda n: -exact[n][1])[:spare]
        sign = -1 if entry.cents < 0 else 1
        first, *others = [
            entry._replace(cents=sign * (exact[n][0] + (n in lucky)), category=category)
            for n, (category, _) in enumerate(shares)
        ]
        self.save(first)
        return [number, *(self.add(*part[1:]) for part in others)]

    def recategorise(self, old: str, new: str, first: str | None, last: str | None) -> int:
        entries = [entry for entry in self.select(first, last, old) if not entry.locked]
        for entry in entries:
            self.save(entry._replace(category=new + entry.category.removeprefix(self.category(old))))
        return len(entries)

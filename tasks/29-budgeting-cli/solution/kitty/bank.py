"""Imports bank statements."""

import csv
import html
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from kitty.books import Books
from kitty.util import amount

TYPED_IN = """
SELECT number, abs(julianday(day) - julianday(?)) AS apart FROM entry
WHERE cents = ? AND apart <= 3 AND number NOT IN (SELECT entry FROM bank_line)
ORDER BY apart, number
"""


class Line(NamedTuple):
    identity: str
    day: str
    cents: int
    text: str


def read_csv(path: Path) -> Iterator[Line]:
    lines = path.read_text("utf-8-sig").splitlines()
    seen: Counter[str] = Counter()
    for row in csv.DictReader(itertools.dropwhile(lambda line: not line.startswith("Date,"), lines)):
        if row["Status"] != "Pending":
            day = datetime.strptime(row["Date"], "%d/%m/%Y").date().isoformat()
            cents = amount((row["Paid in"] or f"-{row['Paid out']}").replace(",", ""))
            key = f"current {day} {cents} {row['Description']}"
            seen[key] += 1
            yield Line(f"{key} {seen[key]}", day, cents, row["Description"])


def read_ofx(path: Path) -> Iterator[Line]:
    for block in re.findall(r"<STMTTRN>(.*?)</STMTTRN>", path.read_text("cp1252"), re.S):
        tags = dict(re.findall(r"<(\w+)>([^<\n]*)", block))
        day = date.fromisoformat(tags["DTPOSTED"][:8]).isoformat()
        yield Line(f"card {tags['FITID']}", day, amount(tags["TRNAMT"]), html.unescape(tags["NAME"]))


def read_rules(path: Path) -> list[tuple[str, str]]:
    rules = [line.split("->") for line in path.read_text("utf-8").splitlines() if line.strip()[:1] not in ("", "#")]
    return [(".*".join(map(re.escape, pattern.strip().split("*"))), category) for pattern, category in rules]


def import_statement(books: Books, path: Path, rules_path: Path) -> str:
    rules = read_rules(rules_path)
    counts = {"imported": 0, "matched": 0, "skipped": 0}
    for line in sorted(read_ofx(path) if path.suffix == ".ofx" else read_csv(path), key=lambda line: line.day):
        if books.db.execute("SELECT 1 FROM bank_line WHERE identity = ?", [line.identity]).fetchone():
            counts["skipped"] += 1
            continue
        if typed := books.db.execute(TYPED_IN, (line.day, line.cents)).fetchone():
            number = typed[0]
        else:
            payee = " ".join(line.text.split())
            category = next((name for pattern, name in rules if re.fullmatch(pattern, payee, re.I)), "uncategorised")
            number = books.add(line.day, line.cents, category, payee)
        counts["matched" if typed else "imported"] += 1
        books.db.execute("INSERT INTO bank_line VALUES (?, ?)", (line.identity, number))
    return ", ".join(f"{outcome} {count}" for outcome, count in counts.items())

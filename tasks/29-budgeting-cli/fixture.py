"""Writes the old books, then the bank statements, then the envelope plan."""

import random
from dataclasses import dataclass
from pathlib import Path

from old_files import journals, then_called, write_home
from statements import RULES, Statement, downloads
from world import Books, household, money

from kit import write, write_csv

NOTES = Path(__file__).with_name("notes")


@dataclass(frozen=True)
class Truth:
    books: Books
    statements: list[Statement]


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    rng, inputs = random.Random(seed), out / "inputs"
    books = household(rng, small=edge)
    statements = downloads(books, rng)
    # The newest entries were deleted, and their numbers are used up.
    books.highest += 2

    if stage == 1:
        lines = journals(books, rng)
        write_home(out / "data", books, lines)
        write_home(inputs / "backup", books, lines)
    elif stage == 2:
        for statement in statements:
            write(inputs / "bank" / statement.name, statement.content)
        write(inputs / "bank/rules.txt", RULES)
        write(inputs / "bank/README.md", (NOTES / "import.md").read_bytes())
    else:
        plan = [
            (then_called(e.category, 2022).title(), e.since, money(e.opening), e.carry, money(e.cap) if e.cap else "")
            for e in books.envelopes
        ]
        write_csv(inputs / "envelopes/plan.csv", ["envelope", "since", "opening", "carry", "cap"], plan)
        sheet = [line.split("\t") for line in books.sheet("2024-03")]
        write_csv(inputs / "envelopes/sheet-2024-03.csv", ["Envelope", "Opening", "Budget", "Spent", "Closing"], sheet)
        write(inputs / "envelopes/README.md", (NOTES / "envelopes.md").read_bytes())
    return Truth(books, statements)

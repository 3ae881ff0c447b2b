"""The monthly report and the envelopes."""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from kitty.books import Books
from kitty.util import amount, money, months_after


def budgets(books: Books, month: str) -> Counter[str]:
    return Counter(
        dict(books.db.execute("SELECT category, cents FROM budget WHERE month <= ? ORDER BY month", [month]))
    )


def spending(books: Books, month: str) -> Counter[str]:
    spent: Counter[str] = Counter()
    for entry in books.select(f"{month}-01", f"{month}-31"):
        spent[entry.category.partition(":")[0]] -= entry.cents
    return spent


def figures(name: str, *amounts: int) -> str:
    return "\t".join([name, *map(money, amounts)])


def month_report(books: Books, month: str) -> Iterator[str]:
    budget, spent = budgets(books, month), spending(books, month)
    names = sorted({*spent, *(name for name in budget if budget[name])} - {"income", "transfer"})
    for name in names:
        yield figures(name, budget[name], spent[name], budget[name] - spent[name])
    allowed, used = sum(budget[name] for name in names), sum(spent[name] for name in names)
    yield figures("total", allowed, used, allowed - used)


def envelopes(books: Books, month: str, plan: Path) -> Iterator[str]:
    with plan.open(encoding="utf-8-sig", newline="") as file:
        rows = {books.category(row["envelope"]): row for row in csv.DictReader(file)}
    buffer = 0
    for name, row in sorted(rows.items()):
        current, opening = row["since"], amount(row["opening"])
        while current <= month:
            budget, spent = budgets(books, current)[name], spending(books, current)[name]
            closing = opening + budget - spent
            if current == month:
                yield figures(name, opening, budget, spent, closing)
                break
            opening = 0 if row["carry"] == "none" or (row["carry"] == "surplus" and closing < 0) else closing
            if row["cap"]:
                opening = min(opening, amount(row["cap"]))
            buffer += closing - opening
            current = months_after(current, 1)
    yield figures("buffer", buffer)

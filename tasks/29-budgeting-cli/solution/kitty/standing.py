"""Standing orders."""

import calendar
from typing import NamedTuple

from kitty.books import Books
from kitty.util import months_after


class Order(NamedTuple):
    key: int
    payee: str
    cents: int
    category: str
    day: int
    last: str
    every: int
    until: str

    def next_due(self) -> str | None:
        month = months_after(self.last, self.every)
        length = calendar.monthrange(int(month[:4]), int(month[5:]))[1]
        due = f"{month}-{min(self.day, length):02}"
        return due if due <= self.until else None


def orders(books: Books) -> list[Order]:
    return [Order(*row) for row in books.db.execute("SELECT rowid, * FROM standing ORDER BY rowid")]


def post(books: Books, until: str) -> int:
    payments = []
    for order in orders(books):
        while (due := order.next_due()) and due <= until:
            order = order._replace(last=due)
            payments.append((due, order))
    for due, order in sorted(payments):
        books.add(due, order.cents, order.category, order.payee, "standing order")
        books.db.execute("UPDATE standing SET last = ? WHERE rowid = ?", (due, order.key))
    return len(payments)

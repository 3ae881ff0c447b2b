"""Standing orders. To make one, append to the list from a Python prompt and call save()."""

import calendar
import datetime
import os
import pickle

from kitty import util


def load(home):
    path = os.path.join(home, "standing.pickle")
    if not os.path.exists(path):
        return []
    with open(path, "rb") as f:
        return pickle.load(f)


def save(home, orders):
    os.makedirs(home, exist_ok=True)
    with open(os.path.join(home, "standing.pickle"), "wb") as f:
        pickle.dump(orders, f, 2)


def next_due(order):
    n = order.last.year * 12 + order.last.month - 1 + order.every
    year, month = n // 12, n % 12 + 1
    day = min(order.last.day, calendar.monthrange(year, month)[1])
    due = datetime.date(year, month, day)
    if order.until and due >= order.until:
        return None
    return due


def post(home, journal, until):
    orders = load(home)
    count = 0
    for order in orders:
        save(home, orders)
        while True:
            due = next_due(order)
            if due is None or due.isoformat() > until:
                break
            journal.add(due.isoformat(), util.to_cents(order.amount), order.category, order.payee, "standing order")
            order.last = due
            count += 1
    return count

"""Where each branch stands, from the ERP extract."""

import sqlite3
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from reorder.suppliers import Offer, best_offers, order_responses

SAFETY_DAYS = {"A": 10, "B": 7, "C": 3}
HISTORY_DAYS, REVIEW_DAYS = 56, 14


@dataclass
class Level:
    branch: str
    sku: str
    inner: int
    offer: Offer | None
    arrives: date
    cover_days: int
    on_hand: int = 0
    reserved: int = 0
    on_order: int = 0
    sold: int = 0

    @property
    def reorder_point(self) -> int:
        return -(-self.sold * self.cover_days // HISTORY_DAYS)

    @property
    def target(self) -> int:
        return -(-self.sold * (self.cover_days + REVIEW_DAYS) // HISTORY_DAYS)

    @property
    def position(self) -> int:
        return self.on_hand - self.reserved + self.on_order

    @property
    def need(self) -> int:
        return self.target - self.position if self.position < self.reorder_point else 0

    @property
    def spare(self) -> int:
        return max(0, min(self.position - self.target, self.on_hand - self.reserved))


def read_levels(db: sqlite3.Connection, folder: Path) -> list[Level]:
    today = date.fromisoformat(db.execute("select taken_on from extract").fetchone()[0])
    skus = {int(barcode): sku for barcode, sku in db.execute("select barcode, sku from item")}
    codes = dict(db.execute("select code, sku from supplier_code where supplier = 'COR'"))
    offers = best_offers(folder, today, skus | codes)
    replacements = dict(db.execute("select sku, replaced_by from item"))
    levels = {}
    for branch, sku, grade, inner in db.execute(
        "select code, sku, class, inner_qty from branch, item where replaced_by is null order by code, sku"
    ):
        offer = offers.get(sku)
        arrives = offer.arrives if offer else today
        levels[branch, sku] = Level(branch, sku, inner, offer, arrives, (arrives - today).days + SAFETY_DAYS[grade])

    def current(branch: str, sku: str) -> Level:
        return current(branch, replacements[sku]) if replacements[sku] else levels[branch, sku]

    book: Counter[tuple[str, str]] = Counter()
    received: Counter[int] = Counter()
    since = str(today - timedelta(HISTORY_DAYS))
    for _, day, branch, sku, kind, units, line in db.execute("select * from movement order by id"):
        if kind in ("OB", "CT"):
            book[branch, sku] = units
        else:
            book[branch, sku] += units if kind in ("RT", "GR", "TI") else -units
        if kind == "GR":
            received[line] += units
        if kind in ("SA", "RT") and day >= since:
            current(branch, sku).sold += units if kind == "SA" else -units
    for key, units in book.items():
        current(*key).on_hand += units
    for level in levels.values():
        level.on_hand, level.sold = max(0, level.on_hand), max(0, level.sold)

    for branch, sku, units, state, expires in db.execute("select * from reservation"):
        if state == "HELD" and (expires is None or expires >= str(today)):
            current(branch, sku).reserved += units

    responses = order_responses(folder)
    for line, order, number, _, branch, sku, units, due, state in db.execute("select * from po_line"):
        response, level = responses.get((order, number), {}), current(branch, sku)
        in_time = date.fromisoformat(response.get("DTM+67", due)) <= level.arrives
        if state == "OPEN" and response.get("action") != "7" and in_time:
            level.on_order += max(0, int(response.get("QTY+113", units)) - received[line])
    return list(levels.values())

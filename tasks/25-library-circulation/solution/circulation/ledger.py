"""Loans and money."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from .journals import Transaction
from .queues import Queues
from .records import DAY, Branch, Records

LOST_FROM = date(2024, 10, 1)
LOST_AFTER = 45 * DAY
FULL_REFUND = 30 * DAY


@dataclass(slots=True)
class Loan:
    barcode: str
    patron: str
    branch: Branch
    due: date
    renewals: int = 0


class Ledger:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._queues = Queues(records)
        self._today = date.min
        self._out: dict[str, Loan] = {}
        self._lost: dict[str, tuple[Loan, date]] = {}
        self._deadlines: dict[date, list[Loan]] = defaultdict(list)
        self._loans: dict[str, list[Loan]] = {patron: [] for patron in records.categories}
        self._charges: dict[str, list[dict[str, Any]]] = {patron: [] for patron in records.categories}
        self._paid = dict.fromkeys(records.categories, 0)

    def loans(self, patron: str) -> list[dict[str, Any]]:
        return [{"barcode": loan.barcode, "due": loan.due, "renewals": loan.renewals} for loan in self._loans[patron]]

    def charges(self, patron: str) -> list[dict[str, Any]]:
        return [dict(charge) for charge in self._charges[patron]]

    def balance(self, patron: str) -> int:
        return sum(int(charge["cents"]) for charge in self._charges[patron]) - self._paid[patron]

    def holds(self, title: int) -> list[dict[str, Any]]:
        keys = "id", "patron", "state", "barcode", "until"
        return [{key: getattr(hold, key) for key in keys} for hold in self._queues.by_title[title]]

    def replay(self, transactions: list[Transaction], as_of: date) -> None:
        by_day = defaultdict(list)
        for transaction in transactions:
            by_day[transaction.at.date()].append(transaction)
        self._today = min(by_day)
        while self._today <= as_of:
            for transaction in by_day[self._today]:
                self._apply(transaction)
            self._queues.end_day(self._today)
            self._declare_lost()
            self._today += DAY
        for loan in self._out.values():
            self._loans[loan.patron].append(loan)

    def _apply(self, transaction: Transaction) -> None:
        _, op, branch, who, barcode, details = transaction
        records, today = self._records, self._today
        if op == "CKO":
            self._take_back(barcode, today)
            loan = self._out[barcode] = Loan(barcode, records.patrons[who], records.branches[branch], today)
            self._extend(loan)
            self._queues.lent(barcode, loan.patron, today)
        elif op in ("CKI", "BKD"):
            self._take_back(barcode, today if op == "CKI" else records.branches[branch].open_from(today - DAY, -DAY))
            self._queues.offer(barcode, today)
        elif op == "REN" and (renewed := self._out.get(barcode)):
            self._fine(renewed, today)
            self._extend(renewed)
            renewed.renewals += 1
        elif op in ("PAY", "WVE"):
            self._paid[records.patrons[who]] += int(Decimal(details) * 100)
        elif op == "HOLD":
            self._queues.apply(details, today)

    def _extend(self, loan: Loan) -> None:
        days = self._records.copies[loan.barcode].terms["days"] + self._records.categories[loan.patron]["extra_days"]
        loan.due = loan.branch.open_from(max(loan.due, self._today) + days * DAY)
        self._deadlines[max(loan.due + LOST_AFTER, LOST_FROM)].append(loan)

    def _charge(self, loan: Loan, kind: str, cents: int) -> None:
        if cents:
            self._charges[loan.patron].append(
                {"date": self._today, "barcode": loan.barcode, "kind": kind, "cents": cents}
            )

    def _fine(self, loan: Loan, returned: date) -> None:
        terms = self._records.copies[loan.barcode].terms
        late = sum(loan.branch.is_open(returned - back * DAY) for back in range((returned - loan.due).days))
        if late > terms["grace_days"]:
            full = min(late * terms["cents_per_day"], terms["cap_cents"])
            self._charge(loan, "overdue", full * self._records.categories[loan.patron]["fine_percent"] // 100)

    def _take_back(self, barcode: str, returned: date) -> None:
        if barcode in self._out:
            self._fine(self._out.pop(barcode), returned)
        elif barcode in self._lost:
            loan, declared = self._lost.pop(barcode)
            price = self._records.copies[barcode].price
            self._charge(loan, "found", -(price if self._today - declared <= FULL_REFUND else price // 2))

    def _declare_lost(self) -> None:
        for loan in self._deadlines.pop(self._today, []):
            if self._out.get(loan.barcode) is loan and self._today - loan.due >= LOST_AFTER:
                self._lost[loan.barcode] = self._out.pop(loan.barcode), self._today
                self._fine(loan, self._today)
                self._charge(loan, "lost", self._records.copies[loan.barcode].price)

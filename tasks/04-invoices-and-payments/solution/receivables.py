"""Applies bank receipts and credit notes to invoices, and prints the ledger as of a date."""

import calendar
import csv
import itertools
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

type Json = dict[str, Any]

ZERO, SMALL = Decimal(0), Decimal(2)
KINDS = ["credited", "paid", "discount", "written_off"]
BANDS = ["not_due", "days_1_30", "days_31_60", "over_60"]
ENTRY = re.compile(r":61:(\d\d)\d{4}(\d{4})(R?[CD])R([\d,]+)N.*//(\w+)\n:86:((?s:.*?))\n(?=:6[12])")


@dataclass
class Invoice:
    number: str
    customer: str
    due: date
    amount: Decimal
    percent: Decimal = ZERO
    discount_until: date = date.min
    settled: dict[str, Decimal] = field(default_factory=lambda: dict.fromkeys(KINDS, ZERO))

    @property
    def open(self) -> Decimal:
        return self.amount - sum(self.settled.values())

    def discount(self, day: date) -> Decimal:
        return cents(self.open * self.percent / 100) if day <= self.discount_until else ZERO


@dataclass
class Entry:
    reference: str
    day: date
    mark: str
    amount: Decimal
    iban: str
    text: str
    customer: str | None = None
    effects: list[tuple[Invoice, str, Decimal]] = field(default_factory=list)

    @property
    def unapplied(self) -> Decimal:
        return self.amount - sum(amount for _, kind, amount in self.effects if kind == "paid")

    def book(self, invoice: Invoice, kind: str, amount: Decimal) -> None:
        invoice.settled[kind] += amount
        self.effects.append((invoice, kind, amount))


def cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def german(text: str) -> Decimal:
    return Decimal(text.replace(".", "").replace(",", ".") or 0)


def table(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("cp1252").splitlines(), delimiter=";"))


def gross(document: Json) -> Decimal:
    net: dict[str, Decimal] = defaultdict(Decimal)
    for line in document["lines"]:
        net[line["vat"]] += cents(line["quantity"] * Decimal(line["unit_price"]) / line.get("per", 1))
    return sum((amount + cents(amount * Decimal(rate[:-1]) / 100) for rate, amount in net.items()), ZERO)


def bank_entries(folder: Path) -> Iterator[Entry]:
    statements = {}
    for path in folder.iterdir():
        for statement in path.read_text("cp1252").split("\n:28C:")[1:]:
            statements[int(statement.partition("/")[0])] = statement
    for _, statement in sorted(statements.items()):
        for year, booked, mark, amount, reference, details in ENTRY.findall(statement):
            fields = dict(re.findall(r"\?(\d\d)([^?]*)", details.replace("\n", "")))
            text = "".join(piece for key, piece in fields.items() if key.startswith("2")).partition("SVWZ+")[2]
            day = datetime.strptime(year + booked, "%y%m%d").date()
            yield Entry(reference, day, mark, german(amount), fields.get("31", ""), text)


def advices(folder: Path) -> dict[str, list[tuple[str, Decimal]]]:
    found = {}
    for path in folder.iterdir():
        text = path.read_text("utf-8")
        [number] = re.findall(r"(?:Zahlungsavis;|advice no\. )(\d+)", text)
        if path.suffix == ".csv":
            found[number] = [(n, german(paid)) for n, paid in re.findall(r"(?m)^RE-(\d+);.*;(.+)$", text)]
        else:
            found[number] = [
                (n, Decimal(paid.replace(",", ""))) for n, paid in re.findall(r"(?m)^ +(\d+) +(\S+)", text)
            ]
    return found


class Ledger:
    def __init__(self, folder: Path) -> None:
        customers = table(folder / "customers.csv")
        self.terms = {row["Kunde"]: row["Konditionen"] for row in customers}
        self.owners = {
            iban: row["Kunde"] for row in customers for iban in row["IBAN"].replace(" ", "").split("|") if iban
        }
        self.advices = advices(folder / "advices")
        self.credit = dict.fromkeys(self.terms, ZERO)
        self.payments: dict[str, Entry] = {}
        self.invoices: dict[str, Invoice] = {}
        for row in table(folder / "opening-items.csv"):
            due, owed = (
                datetime.strptime(row["Fällig"], "%d.%m.%Y").date(),
                german(row["Brutto"]) - german(row["Bezahlt"]),
            )
            self.invoices[row["Rechnung"]] = Invoice(row["Rechnung"], row["Kunde"], due, owed)

    def invoice(self, document: Json) -> None:
        customer, day = str(document["customer"]), date.fromisoformat(document["date"])
        terms = self.terms[customer]
        *offer, days = re.findall(r"[\d.]+", terms)
        start = day.replace(day=calendar.monthrange(day.year, day.month)[1]) if terms.startswith("EOM") else day
        invoice = Invoice(document["number"], customer, start + timedelta(int(days)), gross(document))
        if offer:
            invoice.percent, invoice.discount_until = Decimal(offer[0]), day + timedelta(int(offer[1]))
        self.invoices[invoice.number] = invoice

    def credit_note(self, document: Json) -> None:
        left = gross(document)
        if invoice := self.invoices.get(document["for_invoice"]):
            used = min(left, invoice.open)
            invoice.settled["credited"] += used
            left -= used
        self.credit[str(document["customer"])] += left

    def targets(self, entry: Entry, quoted: list[Invoice]) -> list[tuple[Invoice, Decimal]]:
        """The invoices to pay, with the most that each may get. Grants discounts on the way."""
        advice = re.search(r"AVIS *(\d+)", entry.text)
        if advice and advice[1] in self.advices:
            return [(self.invoices[number], amount) for number, amount in self.advices[advice[1]]]
        if quoted:
            if sum(invoice.open - invoice.discount(entry.day) for invoice in quoted) == entry.amount:
                for invoice in quoted:
                    entry.book(invoice, "discount", invoice.discount(entry.day))
            return [(invoice, invoice.open) for invoice in quoted]
        own = (invoice for invoice in self.invoices.values() if invoice.customer == entry.customer and invoice.open)
        unpaid = [(invoice, invoice.open) for invoice in sorted(own, key=lambda invoice: (invoice.due, invoice.number))]
        for size in (1, 2, 3):
            for chosen in itertools.combinations(unpaid, size):
                if sum(amount for _, amount in chosen) == entry.amount:
                    return list(chosen)
        return unpaid

    def receive(self, entry: Entry) -> None:
        self.payments[entry.reference] = entry
        numbers = dict.fromkeys(re.findall(r"\d+", entry.text))
        quoted = [self.invoices[number] for number in numbers if number in self.invoices]
        entry.customer = self.owners.get(entry.iban) or (quoted[0].customer if quoted else None)
        for invoice, most in self.targets(entry, [invoice for invoice in quoted if invoice.customer == entry.customer]):
            if share := min(most, invoice.open, entry.unapplied):
                entry.book(invoice, "paid", share)
                if invoice.open <= SMALL:
                    entry.book(invoice, "written_off", invoice.open)

    def bank(self, entry: Entry) -> None:
        if entry.mark == "C":
            self.receive(entry)
        elif entry.mark == "RC":
            for invoice, kind, amount in self.payments.pop(entry.reference).effects:
                invoice.settled[kind] -= amount

    def report(self, day: date) -> Json:
        aged = {customer: dict.fromkeys(BANDS, ZERO) for customer in self.terms}
        invoices, payments, on_account = [], [], dict(self.credit)
        for invoice in self.invoices.values():
            late = (day - invoice.due).days
            aged[invoice.customer][BANDS[(late > 0) + (late > 30) + (late > 60)]] += invoice.open
            known: Json = {"number": invoice.number, "customer": invoice.customer, "due": str(invoice.due)}
            invoices.append({**known, "amount": invoice.amount, **invoice.settled, "open": invoice.open})
        for entry in self.payments.values():
            if entry.customer:
                on_account[entry.customer] += entry.unapplied
            applied = {invoice.number: amount for invoice, kind, amount in entry.effects if kind == "paid"}
            head = {"reference": entry.reference, "date": str(entry.day), "amount": entry.amount}
            payments.append({**head, "customer": entry.customer, "applied": applied, "unapplied": entry.unapplied})
        customers = [
            {"customer": key, **bands, "on_account": on_account[key], "balance": sum(bands.values()) - on_account[key]}
            for key, bands in aged.items()
        ]
        return {"invoices": invoices, "payments": payments, "customers": customers}


def main(folder: Path, until: date) -> None:
    ledger = Ledger(folder)
    events: list[tuple[date, int, Json | Entry]] = [(entry.day, 2, entry) for entry in bank_entries(folder / "bank")]
    documents = map(json.loads, (folder / "billing.jsonl").read_text("utf-8").splitlines())
    for document in sorted(documents, key=lambda document: document["number"]):
        if document["status"] == "issued":
            events.append((date.fromisoformat(document["date"]), document["type"] != "invoice", document))
    for day, _, event in sorted(events, key=lambda event: event[:2]):
        if day > until:
            break
        if isinstance(event, Entry):
            ledger.bank(event)
        elif event["type"] == "invoice":
            ledger.invoice(event)
        else:
            ledger.credit_note(event)
    print(json.dumps(ledger.report(until), indent=1, default="{:.2f}".format))


main(Path(sys.argv[1]), date.fromisoformat(sys.argv[2]))

"""Half a year of trade. Each payment is made for a purpose, and is booked by that purpose rather than by matching."""

import itertools
import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

FIRST_DAY, SAMPLE_DAY, MIDDLE_DAY, LAST_DAY = date(2025, 1, 6), date(2025, 2, 28), date(2025, 4, 16), date(2025, 6, 30)
# Days to pay, and the discount in tenths of a percent with its days. No days to pay means the end of the month.
TERMS = {
    "30 net": (30, 0, 0),
    "14 net": (14, 0, 0),
    "2% 10, 30 net": (30, 20, 10),
    "2.5% 14, 45 net": (45, 25, 14),
    "EOM+15": (0, 0, 0),
}
PURPOSES = ["full", "part", "short", "over", "discount", "advice", "silent", "round", "again", "discount", "silent"]
BANDS = ["not_due", "days_1_30", "days_31_60", "over_60"]
TOWNS = "Aalbach Brünnfeld Dornau Eschwald Föhren Grünhain Holmstedt Immenrode Kaltbrunn Lindach"
TRADES = ["Bäckerei", "Weingut", "Druckhaus", "Spielwaren", "Kaffeerösterei", "Versand"]

type Json = dict[str, Any]


def euros(cents: int) -> str:
    return f"{cents / 100:.2f}"


def rounded(numerator: int, denominator: int) -> int:
    return (2 * numerator + denominator) // (2 * denominator)


@dataclass
class Invoice:
    number: str
    issued: date
    due: date
    amount: int
    settled: Counter[str] = field(default_factory=Counter)

    @property
    def open(self) -> int:
        return self.amount - self.settled.total()


@dataclass
class Customer:
    number: str
    name: str
    terms: str
    ibans: list[str]
    invoices: list[Invoice] = field(default_factory=list)
    on_account: int = 0

    def unpaid(self) -> list[Invoice]:
        return sorted((invoice for invoice in self.invoices if invoice.open), key=lambda i: (i.due, i.number))


@dataclass
class Payment:
    reference: str
    day: date
    customer: Customer | None
    iban: str
    text: str = ""
    amount: int = 0
    unapplied: int = 0
    effects: list[tuple[Invoice, str, int]] = field(default_factory=list)

    def book(self, invoice: Invoice, kind: str, cents: int) -> None:
        invoice.settled[kind] += cents
        self.effects.append((invoice, kind, cents))

    def pay(self, invoice: Invoice, cents: int, discount: int = 0) -> None:
        self.amount += cents
        self.book(invoice, "paid", cents)
        self.book(invoice, "discount", discount)
        if invoice.open <= 200:
            self.book(invoice, "written_off", invoice.open)

    def overpay(self, cents: int) -> None:
        self.amount += cents
        self.unapplied += cents
        if self.customer:
            self.customer.on_account += cents


def exact_sets(unpaid: list[Invoice], cents: int) -> list[tuple[Invoice, ...]]:
    sets = (chosen for size in (1, 2, 3) for chosen in itertools.combinations(unpaid, size))
    return [chosen for chosen in sets if sum(invoice.open for invoice in chosen) == cents]


class Books:
    def __init__(self, rng: random.Random, edge: bool) -> None:
        self.rng = rng
        names = rng.sample([f"{trade} {town}" for trade in TRADES for town in TOWNS.split()], 12 if edge else 60)
        self.customers = [
            Customer(
                str(number),
                name,
                list(TERMS)[index % 5],
                [self.iban() for _ in range([1, 1, 2, 1, 1, 1, 0][index % 7])],
            )
            for index, (name, number) in enumerate(zip(names, rng.sample(range(10000, 19999), len(names)), strict=True))
        ]
        self.serials = itertools.count(250000 + rng.randrange(900))
        self.references = iter(rng.sample(range(10**6, 10**7), 9000))
        self.documents: list[Json] = []
        self.payments: dict[str, Payment] = {}
        self.entries: list[tuple[date, str, Payment]] = []
        self.advices: list[tuple[int, Payment, list[tuple[Invoice, int]]]] = []
        self.unquoted: set[str] = set()
        self.ledgers: dict[date, Json] = {}
        self.opening = []
        for number in rng.sample(range(240000, 249999), len(names) * 2):
            customer, issued = rng.choice(self.customers), date(2024, 12, 10) - timedelta(days=rng.randrange(90))
            invoice = Invoice(
                str(number), issued, issued + timedelta(days=rng.choice([21, 60])), rng.randint(9000, 400000)
            )
            customer.invoices.append(invoice)
            self.opening.append((customer, invoice))
        for offset in range((LAST_DAY - FIRST_DAY).days + 1):
            day = FIRST_DAY + timedelta(days=offset)
            if day.weekday() < 5:
                self._trade(day)
                if edge and offset > 20 and offset % 3 == 0:
                    self._take_back(day)
            if day in (SAMPLE_DAY, MIDDLE_DAY, LAST_DAY):
                self.ledgers[day] = self._ledger(day)

    def iban(self) -> str:
        return f"DE{self.rng.randint(10, 99)}99{self.rng.randrange(10**16):016}"

    def _trade(self, day: date) -> None:
        rng, count = self.rng, len(self.customers)
        for customer in rng.sample(self.customers, count // 4):
            self._invoice(customer, day)
        for customer in rng.sample(self.customers, max(1, count // 30)):
            self._credit(customer, day)
        for customer in rng.sample(self.customers, count // 6):
            if customer.unpaid():
                self._payment(customer, day)
        if day.day % 9 == 0:
            stray = Payment(
                f"B{next(self.references)}", day, None, self.iban(), rng.choice(["Erstattung 731904", "Rechnung Mai"])
            )
            stray.overpay(rng.randint(1000, 90000))
            self._receive(stray)

    def _document(self, kind: str, number: str, customer: Customer, day: date, lines: list[Json]) -> Json:
        self.documents.append(
            {
                "type": kind,
                "number": number,
                "customer": int(customer.number),
                "date": str(day),
                "status": "issued",
                "lines": lines,
            }
        )
        return self.documents[-1]

    def _lines(self, most: int) -> tuple[list[Json], int]:
        rng, lines, net = self.rng, [], Counter[int]()
        for _ in range(rng.randint(1, most)):
            item, per, rate = rng.choice(
                [("Faltkarton", 100, 19), ("Etiketten", 1000, 19), ("Palette", 1, 19), ("Katalog", 1, 7)]
            )
            quantity, price = rng.randint(3, 12 * per + 10), rng.randint(900, 9000)
            line = {"item": item, "quantity": quantity + per, "unit_price": euros(price), "vat": f"{rate}%"}
            lines.append(line | ({"per": per} if per > 1 else {}))
            net[rate] += rounded((quantity + per) * price, per)
        return lines, sum(cents + rounded(cents * rate, 100) for rate, cents in net.items())

    def _invoice(self, customer: Customer, day: date) -> None:
        lines, gross = self._lines(4)
        # Standing charges give a customer several invoices of one amount.
        if self.rng.random() < 0.2:
            lines, gross = [{"item": "Lagermiete", "quantity": 1, "unit_price": "250.00", "vat": "19%"}], 29750
        document = self._document("invoice", str(next(self.serials)), customer, day, lines)
        if len(self.documents) % 30 == 0:
            document["status"] = self.rng.choice(["draft", "void"])
            return
        days, next_month = TERMS[customer.terms][0], (day.replace(day=1) + timedelta(days=32))
        due = day + timedelta(days=days) if days else next_month.replace(day=15)
        customer.invoices.append(Invoice(document["number"], day, due, gross))

    def _credit(self, customer: Customer, day: date) -> None:
        lines, gross = self._lines(1)
        invoice = self.rng.choice(customer.invoices[-5:]) if customer.invoices and self.rng.random() < 0.85 else None
        document = self._document("credit_note", f"GS-{len(self.documents):05}", customer, day, lines)
        document["for_invoice"] = invoice.number if invoice else None
        if invoice:
            used = min(gross, invoice.open)
            invoice.settled["credited"] += used
            gross -= used
        customer.on_account += gross

    def _receive(self, payment: Payment) -> None:
        self.payments[payment.reference] = payment
        self.entries.append((payment.day, "CR", payment))

    def _payment(self, customer: Customer, day: date) -> None:
        rng, purpose = self.rng, self.rng.choice(PURPOSES)
        known = bool(customer.ibans) and (purpose in ("advice", "silent", "round") or rng.random() < 0.9)
        payment = Payment(
            f"B{next(self.references)}", day, customer, rng.choice(customer.ibans) if known else self.iban()
        )
        chosen = rng.sample(customer.unpaid(), min(len(customer.unpaid()), rng.choice([1, 1, 2, 3])))
        if known and purpose == "advice":
            self._advised(payment, chosen)
        elif known and purpose in ("silent", "round"):
            self._silent(payment, customer, chosen, purpose)
        else:
            self._quoting(payment, customer, chosen, purpose)
        self._receive(payment)

    def _advised(self, payment: Payment, chosen: list[Invoice]) -> None:
        lines = []
        for invoice in chosen:
            # A customer who overlooks a credit note advises more than is open.
            cents = self.rng.choice(
                [invoice.open, invoice.amount, invoice.open * 3 // 5 + 1, max(1, invoice.open - 150)]
            )
            lines.append((invoice, cents))
            payment.overpay(max(0, cents - invoice.open))
            payment.pay(invoice, min(cents, invoice.open))
        number = 7000 + 3 * len(self.advices)
        self.advices.append((number, payment, lines))
        payment.text = self.rng.choice([f"AVIS {number}", f"Zahlung lt. AVIS {number} u.a. RE {chosen[-1].number}"])

    def _silent(self, payment: Payment, customer: Customer, chosen: list[Invoice], purpose: str) -> None:
        rng, unpaid = self.rng, customer.unpaid()
        others = [invoice for _, invoice in self.opening if invoice not in customer.invoices]
        texts = [
            "Danke",
            f"Kd-Nr {customer.number}",
            f"Bestellung {chosen[0].number}01",
            "AVIS 6990",
            f"RE {rng.choice(others).number}",
        ]
        payment.text = rng.choice(texts)
        self.unquoted.add(payment.reference)
        cents = sum(invoice.open for invoice in chosen) if purpose == "silent" else rng.randint(2, 20) * 10000
        if sets := exact_sets(unpaid, cents):
            unpaid = list(sets[0])
        for invoice in unpaid:
            if share := min(invoice.open, cents - payment.amount):
                payment.pay(invoice, share)
        payment.overpay(cents - payment.amount)

    def _quoting(self, payment: Payment, customer: Customer, chosen: list[Invoice], purpose: str) -> None:
        rng, (_, rate, days) = self.rng, TERMS[customer.terms]
        settled = [invoice for invoice in customer.invoices if not invoice.open]
        if purpose == "discount" and rate:
            chosen = sorted(customer.unpaid(), key=lambda invoice: invoice.issued)[-len(chosen) :]
            offers = [rounded(i.open * rate, 1000) * ((payment.day - i.issued).days <= days) for i in chosen]
            # Taking a discount too late is just paying short.
            if not any(offers):
                chosen, purpose = chosen[-1:], "late"
            else:
                for invoice, discount in zip(chosen, offers, strict=True):
                    payment.pay(invoice, invoice.open - discount, discount)
        elif purpose == "again" and settled:
            chosen = [rng.choice(settled)]
            payment.overpay(chosen[0].amount)
        if not payment.amount:
            owed = chosen[-1].open
            short = {
                "part": owed // 2,
                "short": rng.choice([1, 90, 200, 201, 1500]),
                "late": rounded(owed * rate, 1000),
            }.get(purpose, 0)
            offers = [rounded(i.open * rate, 1000) * ((payment.day - i.issued).days <= days) for i in chosen]
            # A shortfall that happened to equal the discounts would be read as taking them.
            short = 0 if short >= owed or short == sum(offers) else short
            for invoice in chosen:
                payment.pay(invoice, invoice.open - (short if invoice is chosen[-1] else 0))
            payment.overpay(rng.randint(1, 9000) if purpose == "over" else 0)
        numbers = rng.choice([", ", "/", ", RE"]).join(invoice.number for invoice in chosen)
        patterns = [
            "RE {0}",
            "Rechnung Nr.{0} Kd {1}",
            "Kd-Nr. {1} vom {2:%d.%m.%Y} Re.{0}",
            "{0}",
            "RE{0} Vielen Dank ({3})",
        ]
        payment.text = rng.choice(patterns).format(numbers, customer.number, payment.day, chosen[0].number)

    def _take_back(self, day: date) -> None:
        recent = list(self.payments.values())[-12:]
        with_extras = [p for p in recent if any(kind != "paid" and cents for _, kind, cents in p.effects)]
        payment = self.payments.pop(self.rng.choice(with_extras or recent).reference)
        for invoice, kind, cents in payment.effects:
            invoice.settled[kind] -= cents
        if payment.customer:
            payment.customer.on_account -= payment.unapplied
        self.entries.append((day, "RCR", payment))

    def _ledger(self, day: date) -> Json:
        invoices, customers = [], []
        for customer in self.customers:
            aged = dict.fromkeys(BANDS, 0)
            for invoice in customer.invoices:
                aged[BANDS[sum((day - invoice.due).days > limit for limit in (0, 30, 60))]] += invoice.open
                sums = {kind: invoice.settled[kind] for kind in ("credited", "paid", "discount", "written_off")}
                sums |= {"amount": invoice.amount, "open": invoice.open}
                known = {"number": invoice.number, "customer": customer.number, "due": str(invoice.due)}
                invoices.append(known | {name: euros(cents) for name, cents in sums.items()})
            aged |= {"on_account": customer.on_account, "balance": sum(aged.values()) - customer.on_account}
            customers.append({"customer": customer.number} | {name: euros(cents) for name, cents in aged.items()})
        payments = [
            {
                "reference": payment.reference,
                "date": str(payment.day),
                "amount": euros(payment.amount),
                "customer": payment.customer.number if payment.customer else None,
                "applied": {invoice.number: euros(cents) for invoice, kind, cents in payment.effects if kind == "paid"},
                "unapplied": euros(payment.unapplied),
            }
            for payment in self.payments.values()
        ]
        return {"invoices": invoices, "payments": payments, "customers": customers}

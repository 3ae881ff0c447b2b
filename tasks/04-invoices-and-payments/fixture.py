"""Writes the books as the billing system, the bank and the customers would."""

import itertools
import random
from datetime import timedelta
from pathlib import Path

from books import FIRST_DAY, SAMPLE_DAY, Books, Json, Payment, euros

from kit import csv_text, write, write_csv, write_jsonl


def german(cents: int) -> str:
    return f"{cents // 100:,}".replace(",", ".") + f",{cents % 100:02}"


def chopped(text: str, width: int) -> list[str]:
    return [text[start : start + width] for start in range(0, len(text), width)]


def entry(books: Books, booked: str, mark: str, payment: Payment) -> list[str]:
    rng = books.rng
    value = max(FIRST_DAY, payment.day - timedelta(days=rng.choice([0, 0, 1, 3])))
    # The payer's own reference can look just like one of our invoice numbers.
    own = rng.choice(["", "EREF+NOTPROVIDED ", f"EREF+{rng.choice(books.opening)[1].number} "])
    text = "".join(f"?{20 + n}{piece}" for n, piece in enumerate(chopped(f"{own}SVWZ+{payment.text}", 27)))
    name = payment.customer.name if payment.customer else rng.choice(books.customers).name
    kind = {"CR": "166?00GUTSCHRIFT", "DR": "116?00ÜBERWEISUNG", "RCR": "159?00RÜCKBUCHUNG"}[mark]
    details = f":86:{kind}{text}?30BANKDEFFXXX?31{payment.iban}?32{name.upper()}"
    amount = euros(payment.amount).replace(".", ",")
    return [f":61:{value:%y%m%d}{booked}{mark}{amount}NTRFNONREF//{payment.reference}", *chopped(details, 65)]


def statements(books: Books) -> list[str]:
    rng, balance, found = books.rng, 8_000_000, []
    for number, (day, group) in enumerate(itertools.groupby(books.entries, key=lambda entry: entry[0]), 1):
        entries = [(mark, payment) for _, mark, payment in group]
        customer, invoice = rng.choice(books.opening)
        outgoing = Payment(f"B{next(books.references)}", day, customer, books.iban(), f"Ihre RE {invoice.number}")
        outgoing.amount = rng.randint(5000, 60000)
        entries.insert(rng.randrange(len(entries)), ("DR", outgoing))
        lines = [
            ":20:STARTUMS",
            ":25:99050000/4471100",
            f":28C:{number}/1",
            f":60F:C{day:%y%m%d}EUR{euros(balance).replace('.', ',')}",
        ]
        for mark, payment in entries:
            lines += entry(books, f"{day:%m%d}", mark, payment)
            balance += payment.amount if mark == "CR" else -payment.amount
        found.append("\r\n".join([*lines, f":62F:C{day:%y%m%d}EUR{euros(balance).replace('.', ',')}", "-", ""]))
    return found


def advices(books: Books, folder: Path) -> None:
    for index, (number, payment, lines) in enumerate(books.advices):
        assert payment.customer
        name = payment.customer.name
        if index % 2:
            rows = [(f"RE-{i.number}", f"{i.issued:%d.%m.%Y}", german(i.amount), german(cents)) for i, cents in lines]
            rows.append(("Summe", "", "", german(payment.amount)))
            table = csv_text(["Beleg", "Belegdatum", "Rechnungsbetrag", "Zahlbetrag"], rows, delimiter=";")
            write(folder / f"{payment.day:%Y%m%d}-{index}.csv", f"Zahlungsavis;{number}\nAbsender;{name}\n\n{table}")
        else:
            table = "".join(
                f"  {i.number}   {cents / 100:>12,.2f}   {i.amount / 100:>14,.2f}"
                f"{'   part payment' * (cents < i.amount * 0.7)}\n"
                for i, cents in lines
            )
            write(
                folder / f"{payment.day:%Y%m%d}-{index}.txt",
                f"{name}, accounts payable\n\nRemittance advice no. {number}\n\n"
                f"  Invoice    Paid now    Invoice total\n{table}\nTransferred: EUR {payment.amount / 100:,.2f}\n",
            )


def generate(out: Path, seed: int, stage: int, edge: bool) -> Json:
    books, inputs = Books(random.Random(seed), edge), out / "inputs"
    rng = books.rng
    customers = [
        (c.number, c.name, c.terms, " | ".join(rng.choice([iban, " ".join(chopped(iban, 4))]) for iban in c.ibans))
        for c in books.customers
    ]
    text = csv_text(["Kunde", "Name", "Konditionen", "IBAN"], sorted(customers), delimiter=";")
    write(inputs / "customers.csv", text.encode("cp1252"))
    opening = []
    for customer, invoice in books.opening:
        paid = rng.choice([0, 0, rng.randint(1, 30) * 5000])
        dates = f"{invoice.issued:%d.%m.%Y}", f"{invoice.due:%d.%m.%Y}"
        opening.append(
            (invoice.number, customer.number, *dates, german(invoice.amount + paid), german(paid) if paid else "")
        )
    text = csv_text(["Rechnung", "Kunde", "Datum", "Fällig", "Brutto", "Bezahlt"], sorted(opening), delimiter=";")
    write(inputs / "opening-items.csv", text.encode("cp1252"))
    write_jsonl(inputs / "billing.jsonl", sorted(books.documents, key=lambda document: document["customer"]))
    days = statements(books)
    for start, number in zip(range(0, len(days), 20), rng.sample(range(1, 30), 29), strict=False):
        write(inputs / f"bank/umsatz-{number}.sta", "".join(days[max(0, start - 3) : start + 20]).encode("cp1252"))
    advices(books, inputs / "advices")
    sample = sorted(books.ledgers.pop(SAMPLE_DAY)["customers"], key=lambda row: row["customer"])
    write_csv(inputs / f"close-{SAMPLE_DAY}.csv", list(sample[0]), (row.values() for row in sample))
    return {"ledgers": books.ledgers, "unquoted": books.unquoted}

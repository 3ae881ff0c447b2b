"""The payment run and the bank's file."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction

from payables.invoices import Invoice
from payables.records import Records, digits, pence, read_csv

# The finance director pays larger invoices herself.
LARGEST = 12_000


@dataclass
class Payment:
    invoice: Invoice
    due: date
    amount: Fraction


def payments(records: Records, invoices: list[Invoice]) -> Iterator[Payment]:
    paid = {(row["account"], digits(row["invoice"])) for row in read_csv("treasury/paid.csv")}
    for invoice in invoices:
        if invoice.status != "approved" or invoice.identity in paid or invoice.net > LARGEST:
            continue
        supplier = records.suppliers[invoice.supplier]
        [(percent, within, basis, days)] = re.findall(r"(?:(\d+)/(\d+) )?(N|EOM)(\d+)", supplier["terms"])
        month_end = (invoice.day.replace(day=1) + timedelta(31)).replace(day=1) - timedelta(1)
        due = (month_end if basis == "EOM" else invoice.day) + timedelta(int(days))
        discount = int(percent) if percent and records.as_of <= invoice.day + timedelta(int(within)) else 0
        if discount or due <= records.as_of + timedelta(7):
            net = Fraction(pence((invoice.net - invoice.credited) * (100 - discount) / 100), 100)
            yield Payment(invoice, due, net * (100 + int(supplier["vat_percent"])) / 100)


def bank_file(records: Records, run: list[Payment]) -> bytes:
    details = sorted(read_csv("treasury/bank-details.csv"), key=lambda row: row["from"])
    banks = {row["account"]: row for row in details if row["verified_by"] and row["from"] <= str(records.as_of)}
    payees = sorted({payment.invoice.supplier for payment in run})
    lines = [f"H{records.as_of:%d%m%Y}TARNSIDE"]
    for code in payees:
        amounts = [pence(payment.amount) for payment in run if payment.invoice.supplier == code]
        name = re.sub(r"[^A-Z0-9 &]", "", unicodedata.normalize("NFD", records.suppliers[code]["name"].upper()))
        account = f"{digits(banks[code]['sort_code']):06}{int(banks[code]['account_number']):08}"
        lines.append(f"D{account}{sum(amounts):011}{name:<18.18}{code}{len(amounts):03}")
    total = sum(pence(payment.amount) for payment in run)
    control = sum(int(banks[code]["account_number"]) for code in payees) % 10**8
    lines.append(f"T{len(payees):05}{total:013}{control:08}")
    return "".join(f"{line:<60}\r\n" for line in lines).encode("ascii")

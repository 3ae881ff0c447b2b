"""The matching policy and its addendum."""

import tomllib
from fractions import Fraction

from payables.invoices import Invoice, Line, read_credits, read_invoices
from payables.records import INPUTS, OrderLine, Records


def order_line(records: Records, invoice: Invoice, line: Line) -> OrderLine | None:
    for ordered in records.orders.get(invoice.order, {}).values():
        if ordered.supplier == invoice.supplier and line.reference in (ordered.number, ordered.item.code):
            return ordered
    return None


def match_lines(records: Records, invoice: Invoice, credits: list[Line], tolerance: Fraction) -> None:
    invoice.credited = sum((credit.amount for credit in credits), Fraction())
    totals = []
    for position, line in enumerate(invoice.lines, 1):
        ordered = order_line(records, invoice, line)
        if not ordered:
            invoice.problems.append((position, "no_order"))
            continue
        quantity, amount = ordered.item.in_base(line.quantity, records.units[line.unit]), line.amount
        for credit in credits:
            if credit.reference == position:
                quantity -= ordered.item.in_base(credit.quantity, records.units[credit.unit])
                amount -= credit.amount
        cost, billed = quantity * ordered.price, ordered.billed + quantity
        scales = Fraction("1.01") if ordered.item.base == "KG" else 1
        tests = {
            "over_order": billed > ordered.ordered * Fraction("1.05"),
            "price": amount - cost > max(cost * tolerance, Fraction(5)),
            "quantity": billed > ordered.received * scales,
        }
        invoice.problems += [(position, problem) for problem, failed in tests.items() if failed]
        totals.append((ordered, billed))
    if invoice.problems:
        invoice.status = "held"
        return
    for ordered, billed in totals:
        ordered.billed = billed


def match(records: Records) -> list[Invoice]:
    agreements = tomllib.loads((INPUTS / "tolerances.toml").read_text())["agreement"]
    agreements.sort(key=lambda agreement: agreement["from"])
    invoices, credits, seen = read_invoices(records), read_credits(records), set()
    for invoice in invoices:
        if sum(line.amount for line in invoice.lines) != invoice.net:
            invoice.status = "rejected"
        elif invoice.identity in seen:
            invoice.status = "duplicate"
        else:
            seen.add(invoice.identity)
            agreed = [
                a["price_percent"] for a in agreements if a["supplier"] == invoice.supplier and a["from"] <= invoice.day
            ]
            percent = Fraction(str(agreed[-1] if agreed else 2))
            match_lines(records, invoice, credits.get(invoice.identity, []), percent / 100)
    return invoices

"""Suppliers' documents, from each channel, in one shape."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from fractions import Fraction
from xml.etree import ElementTree

from payables.records import INPUTS, Records, day_first, digits, figure, read_csv


@dataclass
class Line:
    reference: int | str
    """An order line's number, or failing that its item. On a credit, the invoice's line."""
    quantity: Fraction
    unit: str
    amount: Fraction


@dataclass
class Invoice:
    supplier: str
    number: str
    day: date
    order: int
    net: Fraction
    lines: list[Line]
    credited: Fraction = Fraction()
    status: str = "approved"
    problems: list[tuple[int, str]] = field(default_factory=list)

    @property
    def identity(self) -> tuple[str, int]:
        return self.supplier, digits(self.number)


def segments(text: str) -> Iterator[list[str]]:
    """Each segment as a flat list of its components, with a decimal point in its figures."""
    component, element, mark, release, _, terminator = list(text[3:9])
    parts, escaped = [""], False
    for character in re.sub(r"[\r\n]", "", text[9:]):
        if escaped or character not in (component, element, release, terminator):
            parts[-1] += character
        elif character == terminator:
            yield [part.replace(mark, ".") for part in parts] if parts[0] in ("QTY", "MOA") else parts
            parts = [""]
        elif character != release:
            parts.append("")
        escaped = character == release and not escaped


def from_edifact(records: Records, text: str) -> Iterator[Invoice]:
    head: dict[str, str] = {}
    lines: list[Line] = []
    for segment in segments(text):
        match segment:
            case ["LIN", *_]:
                lines.append(Line(0, Fraction(), "", Fraction()))
            case ["QTY", "47", quantity, unit]:
                lines[-1].quantity, lines[-1].unit = Fraction(quantity), unit
            case ["MOA", "203", amount]:
                lines[-1].amount = Fraction(amount)
            case ["RFF", "LI", number]:
                lines[-1].reference = int(number)
            case ["UNT", *_]:
                supplier, day = records.account("gln", head["NAD+SU"]), date.fromisoformat(head["DTM+137"])
                yield Invoice(supplier, head["BGM+380"], day, digits(head["RFF+ON"]), Fraction(head["MOA+79"]), lines)
                head, lines = {}, []
            case [tag, qualifier, value, *_]:
                head[f"{tag}+{qualifier}"] = value


def from_ubl(records: Records, root: ElementTree.Element) -> Invoice:
    def text(parent: ElementTree.Element, *path: str) -> str:
        return parent.findtext("/".join(f"{{*}}{step}" for step in path), "")

    lines = [
        Line(
            int(text(line, "OrderLineReference", "LineID")),
            Fraction(text(line, "InvoicedQuantity")),
            line.findall("{*}InvoicedQuantity")[0].attrib["unitCode"],
            Fraction(text(line, "LineExtensionAmount")),
        )
        for line in root.findall("{*}InvoiceLine")
    ]
    return Invoice(
        records.account("vat_number", text(root, "AccountingSupplierParty", "Party", "PartyTaxScheme", "CompanyID")),
        text(root, "ID"),
        date.fromisoformat(text(root, "IssueDate")),
        digits(text(root, "OrderReference", "ID")),
        Fraction(text(root, "LegalMonetaryTotal", "LineExtensionAmount")),
        lines,
    )


def from_sheet() -> list[Invoice]:
    invoices = []
    for row in read_csv("invoices/keyed.csv"):
        if row["account"]:
            day, order = day_first(row["date"]), digits(row["order"])
            invoices.append(Invoice(row["account"].upper(), row["invoice"], day, order, figure(row["net"]), []))
        quantity, unit = row["quantity"].upper().split()
        invoices[-1].lines.append(Line(row["item"].upper(), figure(quantity), unit, figure(row["amount"])))
    return invoices


def read_invoices(records: Records) -> list[Invoice]:
    invoices = from_sheet()
    for path in INPUTS.glob("invoices/edi/*"):
        invoices += from_edifact(records, path.read_text("latin-1"))
    invoices += (from_ubl(records, ElementTree.parse(path).getroot()) for path in INPUTS.glob("invoices/ubl/*"))
    current = (invoice for invoice in invoices if invoice.day <= records.as_of)
    return sorted(current, key=lambda invoice: (invoice.day, invoice.supplier, invoice.number))


def read_credits(records: Records) -> dict[tuple[str, int], list[Line]]:
    """Credited lines by the identity of their invoice."""
    heading = r"(?s)VAT reg\. (\w+).*CREDIT NOTE (\S+).*Date: (.{11}).*invoice: ([^\n]+)"
    credits, seen = defaultdict(list), set()
    for path in INPUTS.glob("credit-notes/*.txt"):
        for note in path.read_text("utf-8").split("\f"):
            [(vat_number, number, day, invoice)] = re.findall(heading, note)
            if (vat_number, number) in seen or datetime.strptime(day, "%d %b %Y").date() > records.as_of:
                continue
            seen.add((vat_number, number))
            for line, reason, count, unit, amount in re.findall(r"(?m)^ *(\d+)  (\D+)(\S+) (\w+) +(\S+) CR", note):
                quantity = Fraction() if reason.startswith("Price") else figure(count)
                credit = Line(int(line), quantity, unit.upper(), figure(amount))
                credits[records.account("vat_number", vat_number), digits(invoice)].append(credit)
    return credits

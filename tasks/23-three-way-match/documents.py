"""Renders what suppliers send: EDIFACT, UBL, paper invoices as we key them, and credit notes."""

import random
import re
from decimal import Decimal
from html import escape

from position import pounds
from world import Credit, Invoice, InvoiceLine, Item, Supplier

# Our unit, then as EDIFACT, UBL and paper write it.
UNIT_CODES = {
    "EA": ("PCE", "C62", "each"),
    "CS": ("CT", "XCS", "case"),
    "KG": ("KGM", "KGM", "kilo"),
    "BAG": ("SA", "XBG", "sack"),
    "PAL": ("PF", "XPX", "plt"),
    "T": ("TNE", "TNE", "tonne"),
}
UBL = "urn:oasis:names:specification:ubl:schema:xsd"


def measure(rng: random.Random, item: Item, quantity: int) -> tuple[Decimal, str]:
    """The quantity in any unit that states it exactly."""
    unit = rng.choice(
        [unit for unit, size in item.units.items() if quantity * (2 if unit == "PAL" else 1) % size == 0 or unit == "T"]
    )
    return Decimal(quantity) / item.units[unit], unit


def vat(supplier: Supplier, pence: int) -> int:
    return (pence * supplier.vat_percent + 50) // 100


def interchange(rng: random.Random, supplier: Supplier, invoices: list[Invoice], continental: bool) -> str:
    mark = "," if continental else "."

    def figure(value: object) -> str:
        return str(value).replace(".", mark)

    segments = [f"UNB+UNOC:3+{supplier.gln}:14+5000000000017:14+{invoices[-1].day:%y%m%d}:1800+1"]
    for reference, invoice in enumerate(invoices, 1):
        message = [
            f"UNH+{reference}+INVOIC:D:96A:UN",
            f"BGM+380+{invoice.number}+9",
            f"DTM+137:{invoice.day:%Y%m%d}:102",
            f"RFF+ON:PO-{invoice.quoted_order}",
            f"NAD+SU+{supplier.gln}::9",
            "NAD+BY+5000000000017::9",
        ]
        for position, line in enumerate(invoice.lines, 1):
            item = line.ordered.item
            quantity, unit = measure(rng, item, line.quantity)
            message += [
                f"LIN+{position}++{item.code}:BP",
                f"IMD+F++:::{re.sub(r"([+:'])", r'?\1', item.description)}",
                f"QTY+47:{figure(quantity)}:{UNIT_CODES[unit][0]}",
                f"MOA+203:{figure(pounds(line.pence))}",
                f"RFF+LI:{line.ordered.number}",
            ]
        tax = vat(supplier, invoice.net)
        totals = {86: invoice.net + tax, 79: invoice.net, 124: tax}
        message += ["UNS+S", *(f"MOA+{code}:{figure(pounds(pence))}" for code, pence in totals.items())]
        segments += [*message, f"UNT+{len(message) + 1}+{reference}"]
    segments = [f"UNA:+{mark}? ", *segments, f"UNZ+{len(invoices)}+1"]
    if not continental:
        return "".join(f"{segment}'\n" for segment in segments)
    # Their mainframe cuts the stream into records of 80 characters.
    text = "".join(f"{segment}'" for segment in segments)
    return "".join(f"{text[at : at + 80]}\r\n" for at in range(0, len(text), 80))


def ubl(rng: random.Random, supplier: Supplier, invoice: Invoice) -> str:
    def amount(tag: str, pence: int) -> str:
        return f'<cbc:{tag} currencyID="GBP">{pounds(pence)}</cbc:{tag}>'

    def party(role: str, name: str, number: str) -> str:
        return f"""<cac:Accounting{role}Party><cac:Party>
    <cac:PartyName><cbc:Name>{escape(name)}</cbc:Name></cac:PartyName>
    <cac:PartyTaxScheme><cbc:CompanyID>{number}</cbc:CompanyID></cac:PartyTaxScheme>
  </cac:Party></cac:Accounting{role}Party>"""

    lines = []
    for position, line in enumerate(invoice.lines, 1):
        quantity, unit = measure(rng, line.ordered.item, line.quantity)
        lines.append(f"""  <cac:InvoiceLine>
    <cbc:ID>{position}</cbc:ID>
    <cbc:InvoicedQuantity unitCode="{UNIT_CODES[unit][1]}">{quantity}</cbc:InvoicedQuantity>
    {amount("LineExtensionAmount", line.pence)}
    <cac:OrderLineReference><cbc:LineID>{line.ordered.number:05}</cbc:LineID></cac:OrderLineReference>
    <cac:Item><cbc:Name>{escape(line.ordered.item.description)}</cbc:Name></cac:Item>
  </cac:InvoiceLine>""")
    number = supplier.vat_number
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<Invoice xmlns="{UBL}:Invoice-2"
    xmlns:cac="{UBL}:CommonAggregateComponents-2"
    xmlns:cbc="{UBL}:CommonBasicComponents-2">
  <cbc:ID>{invoice.number}</cbc:ID>
  <cbc:IssueDate>{invoice.day}</cbc:IssueDate>
  <cac:OrderReference><cbc:ID>{rng.choice(["PO", "PO-", ""])}{invoice.quoted_order}</cbc:ID></cac:OrderReference>
  {party("Supplier", supplier.name, rng.choice([number, f"GB {number[2:5]} {number[5:9]} {number[9:]}"]))}
  {party("Customer", "Tarnside Bakeries", "GB000111222")}
  <cac:LegalMonetaryTotal>
    {amount("LineExtensionAmount", invoice.net)}
    {amount("PayableAmount", invoice.net + vat(supplier, invoice.net))}
  </cac:LegalMonetaryTotal>
{"\n".join(lines)}
</Invoice>
"""


def printed(pence: int) -> str:
    return f"{pence // 100:,}.{pence % 100:02}"


def keyed_rows(rng: random.Random, supplier: Supplier, invoice: Invoice) -> list[list[str]]:
    def money(pence: int) -> str:
        return rng.choice([pounds(pence), printed(pence), f"£{printed(pence)}"])

    def any_case(text: str) -> str:
        return rng.choice([text, text, text, text.swapcase()])

    day = invoice.day.strftime(rng.choice(["%d/%m/%Y", "%d/%m/%y"]))
    order = f"{rng.choice(['PO-', 'po ', '#', ''])}{invoice.quoted_order}"
    heading, rows = [any_case(supplier.code), invoice.number, day, order, money(invoice.net)], []
    for line in invoice.lines:
        quantity, unit = measure(rng, line.ordered.item, line.quantity)
        words = any_case(rng.choice([unit, UNIT_CODES[unit][2]]))
        rows.append([*heading, any_case(line.ordered.item.code), f"{quantity} {words}", money(line.pence)])
        heading = [""] * len(heading)
    return rows


def credit_note(
    rng: random.Random,
    supplier: Supplier,
    invoice: Invoice,
    number: str,
    credits: list[tuple[int, InvoiceLine, Credit]],
) -> str:
    rows = []
    for position, line, credit in credits:
        quantity, unit = measure(rng, line.ordered.item, credit.quantity or line.quantity)
        reason = rng.choice(["Goods returned", "Goods not accepted"]) if credit.quantity else "Price adjustment"
        rows.append(f"{position:>4}  {reason:<20}{quantity:>9,} {UNIT_CODES[unit][2]:<7}{printed(credit.pence):>12} CR")
    total = sum(credit.pence for _, _, credit in credits)
    return f"""{supplier.name}
VAT reg. {supplier.vat_number}

CREDIT NOTE {number}
Date: {credits[0][2].day:%d %b %Y}
Against our invoice: {rng.choice([invoice.number, str(invoice.serial)])}

Line  Reason               Quantity              Amount
{"\n".join(rows)}

{"Net":>40}{printed(total):>15} CR
{"VAT":>40}{printed(vat(supplier, total)):>15} CR
"""

"""Bank statements, in which each line is made to be imported or matched."""

import html
import random
from dataclasses import dataclass
from datetime import date

from world import DAY, Books

from kit import csv_text

RULES = """\
# pattern -> category
# A pattern must fit the whole payee, in any letter case. * stands for any text, and nothing else is special.

*hartley*petrol* -> car:fuel
*hartley*        -> Groceries
cafe ole*        -> food:coffee
ferry & co*      -> travel
roxy [online]    -> fun:cinema
pharmacy         -> health
"""
SHOPS = [
    ("POS HARTLEY'S  MARKET 0412", "food"),
    ("HARTLEY'S PETROL    NORTHWAY", "travel:fuel"),
    ("CAFE OLE STATION RD", "food:coffee"),
    ("FERRY & CO TICKETS", "travel"),
    ("ROXY [ONLINE]", "fun:cinema"),
    ("PHARMACY DIRECT", "uncategorised"),
    ("BÄCKEREI JÜRGENS; MARKT", "uncategorised"),
]


@dataclass(frozen=True)
class Line:
    day: date
    cents: int
    text: str
    category: str
    """Empty if the household has entered it already."""


@dataclass(frozen=True)
class Statement:
    name: str
    content: bytes
    fresh: list[Line]
    skipped: int


def account_lines(books: Books, rng: random.Random, amounts: list[int]) -> list[Line]:
    """One account's lines by date. Those that were also typed in go into the books."""
    start = date(2024, 10, 14)
    lines = [Line(start + n * DAY, amounts.pop(), *SHOPS[n % 7]) for n in range(30)]
    lines.append(Line(start + 9 * DAY, 120_000 - amounts.pop(), "REFUND  TAX OFFICE", "uncategorised"))
    # The days of the entries, then the days of the lines and whether each finds an entry.
    stories = [
        ([2], [(2, True)]),
        ([5], [(8, True)]),
        ([14], [(13, True)]),
        ([4], [(8, False)]),
        ([12], [(12, True), (13, False)]),
        ([15], [(16, True), (18, False)]),
        ([6, 7], [(8, True), (9, True)]),
        ([3, 6], [(5, True), (8, False)]),
    ]
    for typed, shown in stories:
        cents, (text, category) = amounts.pop(), rng.choice(SHOPS)
        for n in typed:
            books.enter(start + n * DAY, cents, "fun", "Typed in")
        lines += [Line(start + n * DAY, cents, text, "" if found else category) for n, found in shown]
    return sorted(lines, key=lambda line: line.day)


def current_account(booked: list[Line], pending: list[Line]) -> bytes:
    rows = []
    for line, status in [(line, "Booked") for line in booked] + [(line, "Pending") for line in pending]:
        amount = f"{abs(line.cents) / 100:,.2f}"
        rows.append([f"{line.day:%d/%m/%Y}", line.text, *([amount, ""] if line.cents < 0 else ["", amount]), status])
    rows.sort(key=lambda row: row[0].split("/")[::-1], reverse=True)
    table = csv_text(["Date", "Description", "Paid out", "Paid in", "Status"], rows, lineterminator="\r\n")
    return f"Account,Joint current ****4417\r\nCurrency,EUR\r\n\r\n{table}".encode("utf-8-sig")


def card(lines: list[Line], tidied: list[Line]) -> bytes:
    text = "OFXHEADER:100\nDATA:OFXSGML\nVERSION:102\nCHARSET:1252\n\n<OFX>\n<CCSTMTRS>\n<CURDEF>EUR\n<BANKTRANLIST>\n"
    for line in lines:
        name = html.escape(line.text.title() + " Ltd" if line in tidied else line.text, quote=False)
        text += (
            f"<STMTTRN>\n<TRNTYPE>{'DEBIT' if line.cents < 0 else 'CREDIT'}\n<DTPOSTED>{line.day:%Y%m%d}120000[0:GMT]\n"
        )
        text += f"<TRNAMT>{line.cents / 100:.2f}\n<FITID>{line.day:%j}{abs(line.cents):07}\n<NAME>{name}\n</STMTTRN>\n"
    return (text + "</BANKTRANLIST>\n</CCSTMTRS>\n</OFX>\n").encode("cp1252")


def downloads(books: Books, rng: random.Random) -> list[Statement]:
    """Two overlapping files from each bank, in the order in which they are to be imported."""
    amounts = [-n * 10 - 7 for n in rng.sample(range(20, 900), 90)]
    found = []
    for bank in ("current", "card"):
        lines = account_lines(books, rng, amounts)
        early = [line for line in lines if line.day <= date(2024, 10, 30)]
        late = lines[len(early) :]
        if bank == "current":
            coffee = Line(date(2024, 10, 30), amounts.pop(), *SHOPS[2])
            early, late = [*early, coffee, coffee], [coffee, *late]
        overlap = [line for line in early if line.day >= date(2024, 10, 26)]
        if bank == "current":
            suffix, contents = "csv", [current_account(early, late[:2]), current_account(overlap + late, [])]
        else:
            suffix, contents = "ofx", [card(early, []), card(overlap + late, overlap)]
        found.append(Statement(f"{bank}-2024-10.{suffix}", contents[0], early, 0))
        found.append(Statement(f"{bank}-2024-11.{suffix}", contents[1], late, len(overlap)))
    return found

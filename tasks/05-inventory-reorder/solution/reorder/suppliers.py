"""Suppliers' terms, price lists and order responses. Prices are exact fractions of a pound."""

import configparser
import csv
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

type Terms = configparser.SectionProxy
# A barcode as a number or the supplier's own code, the pack, and the net price of a unit.
type Listing = Iterator[tuple[int | str, int, Fraction]]


@dataclass(frozen=True, order=True)
class Offer:
    price: Fraction
    supplier: str
    pack: int
    arrives: date

    def pence(self, units: int) -> int:
        return int(self.price * units * 100 + Fraction(1, 2))


def read_terms(folder: Path) -> configparser.ConfigParser:
    terms = configparser.ConfigParser()
    terms.read(folder / "suppliers.ini")
    return terms


def arrival(folder: Path, terms: Terms, today: date) -> date:
    lines = (folder / "closed.txt").read_text().splitlines()
    closed = {datetime.strptime(line, "%a %d %b %Y").date() for line in lines if not line.startswith("#")}
    day, left = today, int(terms["lead_days"])
    while True:
        day += timedelta(1)
        if day.weekday() < 5 and day not in closed:
            left -= 1
            if left <= 0 and f"{day:%a}" in terms["delivers"]:
                return day


def aldermoor(path: Path, terms: Terms) -> Listing:
    for row in csv.reader(path.read_text("utf-8-sig").splitlines()):
        if len(row) == 5 and row[3].startswith("£"):
            net = Fraction(row[3][1:]) * (1 - Fraction(terms[f"discount_{row[4]}"]) / 100)
            yield int(row[0]), int(row[2]), net / int(row[2])


def brassica(path: Path, today: date) -> Listing:
    for article in ElementTree.parse(path).iterfind("{*}article[@status='active']"):
        prices = {price.attrib["from"]: price for price in article.iterfind("{*}price")}
        price = prices[max(start for start in prices if start <= str(today))]
        pack = int(article.findtext("{*}orderMultiple", ""))
        yield int(article.attrib["gtin"]), pack, Fraction(price.text or "") / int(price.attrib["per"])


def corvin(path: Path) -> Listing:
    for line in path.read_text().splitlines():
        if re.match(r"C\d{5} ", line) and not line.endswith("X"):
            unit = line[36:40].strip()
            pack = {"EA": 1, "PR": 2, "DZ": 12}.get(unit) or int(unit[1:])
            yield line[:6], pack, Fraction(int(line[40:47]), 100 * pack)


def dunmarrow(path: Path, terms: Terms) -> Listing:
    with zipfile.ZipFile(path) as book:
        strings = ["".join(entry.itertext()) for entry in ElementTree.fromstring(book.read("xl/sharedStrings.xml"))]
        sheet = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml"))
    for row in sheet.iterfind(".//{*}row"):
        cells = {}
        for cell in row:
            text = cell.findtext("{*}v", "")
            cells[cell.attrib["r"][0]] = strings[int(text)] if cell.get("t") == "s" else text
        if cells.get("C", "").isdigit() and cells.get("B") != "Discontinued":
            pack = int(cells["D"])
            yield int(cells["C"]), pack, Fraction(cells["E"]) * Fraction(terms["pounds_per_euro"]) / pack


def best_offers(folder: Path, today: date, skus: dict[int | str, str]) -> dict[str, Offer]:
    terms = read_terms(folder)
    listings = {
        "ALD": aldermoor(folder / "prices/aldermoor.csv", terms["ALD"]),
        "BRA": brassica(folder / "prices/brassica.xml", today),
        "COR": corvin(folder / "prices/CORVIN.PRN"),
        "DUN": dunmarrow(folder / "prices/dunmarrow.xlsx", terms["DUN"]),
    }
    best: dict[str, Offer] = {}
    for supplier, listing in listings.items():
        arrives = arrival(folder, terms[supplier], today)
        for code, pack, price in listing:
            if sku := skus.get(code):
                offer = Offer(price, supplier, pack, arrives)
                best[sku] = min(offer, best.get(sku, offer))
    return best


def order_responses(folder: Path) -> dict[tuple[str, int], dict[str, str]]:
    """The latest word on each order line: its action, and its quantities and dates by qualifier."""
    mentions = []
    for path in sorted(folder.glob("edi/*.edi")):
        # Released characters occur only in remarks, which are not needed.
        text = re.sub(r"\?.", "", path.read_text().replace("\n", ""))
        for message in text.split("'UNH+")[1:]:
            head, *lines = (dict(re.findall(r"'(\w+\+\w+)[:+](\w+)", part)) for part in re.split("(?='LIN)", message))
            for line in lines:
                tag = next(iter(line))
                mentions.append((head["DTM+137"], (head["RFF+ON"], int(tag[4:])), line | {"action": line[tag]}))
    return {key: line for _, key, line in sorted(mentions, key=lambda mention: mention[0])}

"""Reads Pellam & Rook's trade prices off their site: crawl.py BASE_URL OUT_DIR."""

import configparser
import csv
import html
import math
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import Request, urlopen
from urllib.robotparser import RobotFileParser

TRIES = 4
VAT = Decimal("1.2")
STOCK = {"In": "in_stock", "Only": "in_stock", "Due": "on_order", "Sold": "out_of_stock"}
OLD_STOCK = {"Y": "in_stock", "B": "on_order", "N": "out_of_stock"}
CATALOGUE = ["code", "name", "departments", "pack_size", "pack_price", "unit_price", "availability"]
REVIEW = ["item", "status", "code", "unit_price", "yearly_change"]

Row = dict[str, str]


class SiteDown(Exception):
    pass


class Site:
    def __init__(self, base: str, account: str) -> None:
        self.base = base
        self.headers = {"X-Trade-Account": account}
        self.robots = RobotFileParser()
        self.robots.parse(self.get("/robots.txt").splitlines())

    def allows(self, address: str) -> bool:
        return self.robots.can_fetch("*", urljoin(self.base, address))

    def get(self, address: str, may_be_gone: bool = False) -> str:
        """A page's text after any redirects. It is empty for a page that may be gone and is."""
        url, failures = urljoin(self.base, address), 0
        while failures < TRIES:
            try:
                with urlopen(Request(url, headers=self.headers), timeout=30) as response:
                    return str(response.read().decode(response.headers.get_content_charset("utf-8")))
            except HTTPError as error:
                if error.code == 429:
                    time.sleep(int(error.headers["Retry-After"]))
                    continue
                if may_be_gone and error.code in (404, 410):
                    return ""
            except (OSError, HTTPException):
                pass
            failures += 1
            time.sleep(0.1)
        raise SiteDown(url)


@dataclass
class Listing:
    code: str
    name: str
    units: int
    price: Decimal | None
    availability: str
    as_at: datetime
    has_breaks: bool = False


def find(pattern: str, markup: str) -> str:
    match = re.search(pattern, markup, re.DOTALL)
    return match[1] if match else ""


def plain(markup: str) -> str:
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def rounded(amount: Decimal, places: int) -> Decimal:
    return amount.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def money(markup: str) -> Decimal:
    return Decimal(find(r"£([\d,.]+)", markup).replace(",", ""))


def units_in(pack: str) -> int:
    count = math.prod(int(number) for number in re.findall(r"\d+", pack.replace(",", "")))
    return count * 12 if "doz" in pack.lower() else count


def cards(page: str) -> Iterator[Listing]:
    as_at = datetime.strptime(find(r"Prices as at (.*?)<", page), "%d %B %Y, %H:%M")
    own = find(r"<main>(.*)</main>", page)
    for card in re.findall(r"<article.*?</article>", own, re.DOTALL):
        pack, price, stock = (find(rf'<p class="{part}">(.*?)</p>', card) for part in ("pack", "price", "stock"))
        units = units_in(plain(pack))
        amount = money(find(r"<ins>(.*?)</ins>", price) or price) if "£" in price else None
        if amount and "per 100" in price:
            amount = rounded(amount * units / 100, 2)
        code, name = find(r'data-code="(.*?)"', card), plain(find(r"<h3>(.*?)</h3>", card))
        yield Listing(code, name, units, amount, STOCK[stock.split()[0]], as_at, "Quantity prices" in price)


def table_rows(page: str) -> Iterator[Listing]:
    as_at = datetime.strptime(find(r"Prices as at (.*?)<", page), "%d/%m/%y %H:%M")
    for row in find(r"<TABLE.*?>(.*)</TABLE>", page).split("<TR>")[2:]:
        code, name, stock, pack, price = map(plain, re.split(r"<TD[^>]*>", row)[1:])
        yield Listing(code, name, units_in(pack), rounded(money(price) / VAT, 2), OLD_STOCK[stock], as_at)


def department_listings(site: Site, address: str) -> Iterator[Listing]:
    while site.allows(address):
        page = site.get(address)
        yield from table_rows(page) if "<TABLE" in page else cards(page)
        onward = find(r'rel="next" href="(.*?)"', page) or find(r'<A HREF="([^"]*)">More', page)
        if not onward:
            return
        address = urljoin(address, html.unescape(onward))


def catalogue(site: Site) -> dict[str, Row]:
    listings: dict[str, list[Listing]] = defaultdict(list)
    departments: dict[str, set[str]] = defaultdict(set)
    menu = find(r'<nav id="departments">(.*?)</nav>', site.get("/"))
    for address, department in re.findall(r'<a href="(.*?)">(.*?)</a>', menu):
        for listing in department_listings(site, html.unescape(address)):
            listings[listing.code].append(listing)
            departments[listing.code].add(plain(department))
    rows = {}
    for code in sorted(listings):
        latest = max(listings[code], key=lambda listing: listing.as_at)
        price = latest.price
        if latest.has_breaks:
            price = money(find(r"<td>1 to \d+</td>(.*?)</tr>", site.get(f"/p/{code}")))
        rows[code] = {
            "code": code,
            "name": latest.name,
            "departments": ";".join(sorted(departments[code])),
            "pack_size": str(latest.units),
            "pack_price": "" if price is None else str(price),
            "unit_price": "" if price is None else str(rounded(price / latest.units, 4)),
            "availability": latest.availability,
        }
    return rows


def review(site: Site, products: dict[str, Row]) -> list[Row]:
    with open("inputs/stocklist.csv", newline="", encoding="utf-8") as file:
        items = list(csv.DictReader(file))
    rows = []
    for item in items:
        code, status = "PR-" + find(r"(\d{5})", item["supplier_code"]), "listed"
        if code not in products:
            code, status = find(r'<main data-code="(.*?)"', site.get(f"/p/{code}", may_be_gone=True)), "replaced"
        if code not in products:
            code, status = "", "discontinued"
        price, change = products[code]["unit_price"] if code else "", ""
        if price:
            change = str(rounded((Decimal(price) - Decimal(item["last_unit_price"])) * int(item["yearly_units"]), 2))
        rows.append(dict(zip(REVIEW, (item["item"], status, code, price, change), strict=True)))
    return sorted(rows, key=lambda row: (not row["yearly_change"], -Decimal(row["yearly_change"] or 0), row["item"]))


def save(path: Path, header: list[str], rows: list[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, header)
        writer.writeheader()
        writer.writerows(rows)


def main(base: str, out: str) -> int:
    settings = configparser.ConfigParser()
    settings.read("inputs/account.ini")
    try:
        site = Site(base, settings["pellam-rook"]["account"])
        products = catalogue(site)
        reviewed = review(site, products)
    except SiteDown as error:
        print(f"gave up on {error}", file=sys.stderr)
        return 3
    save(Path(out, "catalogue.csv"), CATALOGUE, list(products.values()))
    save(Path(out, "review.csv"), REVIEW, reviewed)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Matches bank lines to receipts and splits them by category. Money is in pence throughout."""

import csv
import email
import email.policy
import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from pathlib import Path

INPUTS, OUTPUT = Path("inputs"), Path("output")
POSTING_DAYS = 5


@dataclass
class Payment:
    shop: str
    receipt: str
    day: date
    card: str
    amount: int
    items: Counter[str]
    cashback: int = 0


@dataclass
class Line:
    account: str
    day: date
    text: str
    amount: int


def pence(text: str) -> int:
    return int(Decimal(text.replace(",", "") or 0) * 100)


def pounds(amount: int) -> str:
    return f"{Decimal(amount) / 100:.2f}"


def table(name: str) -> list[dict[str, str]]:
    with open(INPUTS / name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.M)
    return found[1] if found else ""


CATEGORIES = {(row["shop"], row["department"]): row["category"] for row in table("departments.csv")}


def bank_lines() -> list[Line]:
    lines: dict[object, Line] = {}
    for path in sorted(INPUTS.glob("bank/*.csv")):
        for cells in csv.reader(path.read_text("cp1252").splitlines()):
            if len(cells) == 5 and cells[0] != "Date":
                day = datetime.strptime(cells[0], "%d/%m/%Y").date()
                # The running balance tells two equal purchases from one that was downloaded twice.
                lines[tuple(cells)] = Line("current", day, cells[1], pence(cells[2]) - pence(cells[3]))
    for path in sorted(INPUTS.glob("bank/*.ofx")):
        for entry in path.read_text("cp1252").split("<STMTTRN>")[1:]:
            tags = dict(re.findall(r"<(\w+)>(.+)", entry))
            day = date.fromisoformat(tags["DTPOSTED"][:8])
            lines[tags["FITID"]] = Line("credit", day, html.unescape(tags["NAME"]), -pence(tags["TRNAMT"]))
    return sorted(lines.values(), key=lambda line: line.day)


def market_payments(rolls: Iterable[str]) -> Iterator[Payment]:
    for number, roll in {first(r"RECEIPT (\S+)", roll): roll for roll in rolls}.items():
        goods, tenders = re.split(r"^-{5,}$", roll, flags=re.M)
        items: Counter[str] = Counter()
        category = ""
        for line in goods.splitlines():
            if item := re.fullmatch(r"\S.* ([A-Z]) +(-?\d+\.\d\d)", line):
                category = CATEGORIES["Greenhollow", item[1]]
                items[category] += pence(item[2])
            elif saving := first(r"^  .* (-\d+\.\d\d)$", line):
                items[category] += pence(saving)
        day = datetime.strptime(first(r"^(\d\d/\d\d/\d\d)", tenders), "%d/%m/%y").date()
        cashback = pence(first(r"^CASHBACK +(\S+)", tenders))
        for card, amount in re.findall(r"^VISA \*+(\d{4}) +(\S+)", tenders, re.M):
            yield Payment("Greenhollow", number, day, card, pence(amount), items, cashback)


def hardware_payments(rolls: Iterable[str]) -> Iterator[Payment]:
    by_number = {first(r"No\. (\S+)", roll): roll for roll in rolls}
    for number, roll in by_number.items():
        original = first(r"^Original sale: (\S+)", roll)
        sale = by_number[original or number]
        items: Counter[str] = Counter()
        for code, amount in re.findall(r"^(\d{5})  .* (\S+)$", roll, re.M):
            department = re.findall(r"^\[(.+)\]", sale[: sale.index(f"\n{code} ")], re.M)[-1]
            items[CATEGORIES["Tolliver", department]] += pence(amount)
        day = datetime.strptime(first(r"^Date: (.+)", roll), "%d %b %Y").date()
        [(card, amount)] = re.findall(r"card X+(\d{4}) +(\S+)", roll)
        yield Payment("Tolliver", number, day, card, -pence(amount) if original else pence(amount), items)


def online_payments() -> Iterator[Payment]:
    mails = []
    departments = {}
    for path in sorted(INPUTS.glob("receipts/mail/*.eml")):
        message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        body = message.get_content()
        order = first(r"order (PW-\d+)", body)
        mails.append((order, parsedate_to_datetime(message["Date"]).date(), body))
        for name, department in re.findall(r"^  \d+ x (.+) \.{4} £\S+\n +in (.+)", body, re.M):
            departments[order, name] = department
    for order, day, body in mails:
        for verb, amount, card in re.findall(r"We have (charged|refunded) £(\S+) to your card ending (\d{4})", body):
            items: Counter[str] = Counter()
            for name, cost in re.findall(r"^  \d+ x (.+) \.{4} £(\S+)", body, re.M):
                items[CATEGORIES["Parcelwick", departments[order, name]]] += pence(cost)
            yield Payment("Parcelwick", order, day, card, pence(amount) * (-1 if verb == "refunded" else 1), items)


def all_payments() -> list[Payment]:
    rolls = [path.read_text("utf-8") for path in sorted(INPUTS.glob("receipts/till/*.txt"))]
    payments = [
        *market_payments(roll for roll in rolls if "GREENHOLLOW MARKET" in roll),
        *hardware_payments(roll for roll in rolls if roll.startswith("Tolliver")),
        *online_payments(),
    ]
    return sorted(payments, key=lambda payment: (payment.day, payment.receipt))


def split(payment: Payment) -> dict[str, int]:
    amount, whole = abs(payment.amount) - payment.cashback, payment.items.total()
    shares = {name: amount * cost // whole for name, cost in payment.items.items()}
    by_loss = sorted(shares, key=lambda name: (-(amount * payment.items[name] % whole), name))
    for name in by_loss[: amount - sum(shares.values())]:
        shares[name] += 1
    shares["Cash"] = payment.cashback
    return {name: share if payment.amount > 0 else -share for name, share in shares.items() if share}


def save(name: str, header: str, rows: Iterable[Iterable[object]]) -> None:
    OUTPUT.mkdir(exist_ok=True)
    with open(OUTPUT / name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def main() -> None:
    accounts = {row["last_four"]: row["account"] for row in table("cards.csv")}
    shops = sorted(table("shops.csv"), key=lambda row: -len(row["bank_text"]))
    free = [payment for payment in all_payments() if payment.card in accounts]
    lines, splits = [], []
    months: Counter[tuple[str, str]] = Counter()
    for line in bank_lines():
        known = (row for row in shops if row["bank_text"].casefold() in line.text.casefold())
        shop = next(known, {"shop": "", "category": "Unsorted"})
        fitting = [
            payment
            for payment in free
            if (accounts[payment.card], payment.shop, payment.amount) == (line.account, shop["shop"], line.amount)
            and 0 <= (line.day - payment.day).days <= POSTING_DAYS
        ]
        receipt, shares = "", {shop["category"]: line.amount}
        if fitting:
            payment = fitting[0]
            free.remove(payment)
            receipt, shares = payment.receipt, split(payment)
            splits += [(line.account, line.day, receipt, name, pounds(share)) for name, share in shares.items()]
        lines.append((line.account, line.day, shop["shop"], pounds(line.amount), receipt))
        for name, share in shares.items():
            months[f"{line.day:%Y-%m}", name] += share
    save("lines.csv", "account,date,shop,amount,receipt", lines)
    save("splits.csv", "account,date,receipt,category,amount", splits)
    missing = [(accounts[left.card], left.day, left.receipt, pounds(left.amount)) for left in free]
    save("missing.csv", "account,date,receipt,amount", missing)
    spent = [(month, name, pounds(total)) for (month, name), total in sorted(months.items()) if total and name != "-"]
    save("months.csv", "month,category,amount", spent)


if __name__ == "__main__":
    main()

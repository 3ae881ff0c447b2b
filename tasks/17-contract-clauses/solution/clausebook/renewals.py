"""Renewal dates and liability caps, from the words of the clauses."""

import csv
import re
from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

from clausebook.contracts import INPUTS, Clause, Contract, find

LENGTH = r"(\S+ (?:\(\d+\) )?(?:day|week|month|year))"
NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]


def shift(day: date, length: str, sign: int = 1) -> date:
    *_, amount, unit = length.split()
    number = sign * (NUMBERS.index(amount) if amount.isalpha() else int(amount.strip("()")))
    if unit in ("day", "week"):
        return day + timedelta(number * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + number * (12 if unit == "year" else 1), 12)
    return day.replace(year, month + 1)


def money(text: str) -> Decimal:
    return Decimal(text.replace(",", "").replace("(", "-").rstrip(")"))


def annual_charges(day: date) -> dict[str, Decimal]:
    charges: dict[str, Decimal] = defaultdict(Decimal)
    with open(INPUTS / "finance/purchase-ledger.tsv", newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            dated = datetime.strptime(row["Doc date"], "%d-%b-%y").date()
            typed = re.search(r"WX\W?(\d{4})\W(\d+)", row["Narrative"], re.I)
            if typed and row["St"] != "V" and dated <= day < shift(dated, "1 year"):
                charges[f"WX-{typed[1]}-{int(typed[2]):04}"] += money(row["Gross"]) - money(row["VAT"])
    return charges


def cap(clause: Clause | None, charges: Decimal) -> str:
    limit = find(r"the Supplier’s total liability (.+?)\.(?: |$)", clause.text) if clause else ""
    amounts = [charges * int(percent) / 100 for percent in re.findall(r"(\d+)%", limit.replace("twice", "200%"))]
    for figure, million in re.findall(r"(?:£|GBP )([\d,.]*\d)( million)?", limit):
        amounts.append(money(figure) * (10**6 if million else 1))
    if not amounts:
        return "unlimited"
    return str((min(amounts) if "lower" in limit else max(amounts)).quantize(Decimal("0.01"), ROUND_HALF_UP))


def renewal(contract: Contract, clauses: dict[str, Clause], charges: Decimal, day: date) -> list[str] | None:
    text = clauses["term"].text
    ends = shift(contract.effective, find(f"(?:initial term of|first period is|appointed for) {LENGTH}", text))
    again = find(f"(?:successive periods of|by a further|rolls over for) {LENGTH}", text)
    while again and ends <= day:
        ends = shift(ends, again)
    if ends <= day:
        return None
    status, notice_by = "expires", ""
    if again:
        deadline = shift(ends, find(f"(?:notice at least|no later than|must arrive) {LENGTH}", text), -1)
        status, notice_by = "open" if deadline >= day else "locked", str(deadline)
    limit, wording = cap(clauses.get("liability"), charges), contract.quote(clauses["term"])
    return [contract.reference, contract.counterparty, status, str(ends), notice_by, limit, wording]

"""Our own records: suppliers, items, orders, and goods received and returned."""

import csv
import json
import re
from dataclasses import dataclass
from datetime import date, datetime
from fractions import Fraction
from pathlib import Path

INPUTS = Path("inputs")


def read_csv(name: str, delimiter: str = ",") -> list[dict[str, str]]:
    with (INPUTS / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def digits(text: str) -> int:
    return int(re.sub(r"\D", "", text))


def figure(text: str) -> Fraction:
    return Fraction(re.sub(r"[£,]", "", text))


def day_first(text: str) -> date:
    return datetime.strptime(text, "%d/%m/%Y" if len(text) > 8 else "%d/%m/%y").date()


def pence(amount: Fraction) -> int:
    return int(amount * 100 + Fraction(1, 2))


def money(amount: Fraction) -> str:
    return "{}.{:02}".format(*divmod(pence(amount), 100))


@dataclass
class Item:
    code: str
    base: str
    packing: dict[str, tuple[int, str]]

    def in_base(self, quantity: Fraction, unit: str) -> Fraction:
        while unit != self.base:
            count, unit = self.packing[unit]
            quantity *= count
        return quantity


@dataclass
class OrderLine:
    order: str
    number: int
    supplier: str
    item: Item
    ordered: Fraction
    price: Fraction
    """For one base unit, in which the quantities are too."""
    received: Fraction = Fraction()
    billed: Fraction = Fraction()


class Records:
    def __init__(self, as_of: date) -> None:
        self.as_of = as_of
        self.suppliers = {row["account"]: row for row in read_csv("suppliers.csv")}
        self.units = {code.upper(): row["ours"] for row in read_csv("unit-codes.csv") for code in row.values()}
        self.orders: dict[int, dict[int, OrderLine]] = {}
        self._read_orders()
        self._read_returns(self._read_receipts())

    def account(self, column: str, value: str) -> str:
        return next(code for code, row in self.suppliers.items() if row[column] == value.replace(" ", ""))

    def _read_orders(self) -> None:
        items = {}
        for row in read_csv("items.csv"):
            packing = {unit: (int(count), of) for unit, count, of in re.findall(r"(\w+) = (\d+) (\w+)", row["packing"])}
            items[row["item"]] = Item(row["item"], row["base_unit"], packing | {"T": (1000, "KG")})
        revisions = map(json.loads, (INPUTS / "orders.jsonl").read_text().splitlines())
        for order in sorted(revisions, key=lambda order: order["revision"]):
            if order["status"] == "approved":
                lines = self.orders[digits(order["order"])] = {}
                for line in order["lines"]:
                    item = items[line["item"]]
                    quantity = item.in_base(Fraction(line["quantity"]), line["unit"])
                    price = Fraction(line["price"]) / item.in_base(Fraction(line["per"]), line["unit"])
                    lines[line["line"]] = OrderLine(
                        order["order"], line["line"], order["supplier"], item, quantity, price
                    )

    def _read_receipts(self) -> dict[str, OrderLine]:
        """Gives the order line of each GRN."""
        receipts, voided = {}, set()
        for path in INPUTS.glob("goods-in/*.log"):
            for entry in path.read_text().splitlines():
                day, _, kind, rest = entry.split(maxsplit=3)
                fields = dict(re.findall(r"(\w+)=(\S+)", rest))
                if kind == "VOID":
                    voided.add(fields["GRN"])
                elif kind == "RCV" and date.fromisoformat(day) <= self.as_of:
                    receipts[fields["GRN"]] = fields
        lines = {}
        for grn in receipts.keys() - voided:
            order, number = map(int, receipts[grn]["PO"].split("/"))
            line = lines[grn] = self.orders[order][number]
            for name, sign in (("QTY", 1), ("DMG", -1)):
                for quantity, unit in re.findall(r"([\d.]+)(\w+)", receipts[grn].get(name, "")):
                    line.received += sign * line.item.in_base(Fraction(quantity), unit)
        return lines

    def _read_returns(self, lines: dict[str, OrderLine]) -> None:
        for row in read_csv("returns.tsv", "\t"):
            if "/" in row["collected"] and day_first(row["collected"]) <= self.as_of:
                line = lines[row["grn"]]
                line.received -= line.item.in_base(Fraction(row["quantity"]), row["unit"])

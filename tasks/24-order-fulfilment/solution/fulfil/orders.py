"""Web and trade orders."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from fulfil.catalogue import Catalogue
from fulfil.stock import Units

CHANNELS = ["express", "trade", "standard"]


@dataclass
class Order:
    id: str
    channel: str
    placed: datetime
    zone: str
    complete: bool
    wants: Counter[str] = field(default_factory=Counter)
    has: Units = field(default_factory=Counter)
    held: str = ""

    def add(self, parts: list[tuple[str, int]], quantity: int) -> None:
        if not parts:
            self.held = "unknown_item"
        for sku, each in parts:
            self.wants[sku] += each * quantity

    def lacks(self) -> Counter[str]:
        lacking = self.wants.copy()
        for (_, sku), quantity in self.has.items():
            lacking[sku] -= quantity
        return +lacking


def web(path: Path, catalogue: Catalogue) -> Iterator[Order]:
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    for line in {line["order"]: line for line in sorted(lines, key=lambda line: line["rev"])}.values():
        if line["status"] == "paid":
            delivery, placed = line["delivery"], datetime.fromisoformat(line["placed"])
            zone = catalogue.zone(delivery["postcode"])
            order = Order(line["order"], delivery["service"], placed, zone, delivery["ship_complete"])
            for item in line["items"]:
                order.add(catalogue.parts(item["sku"]), item["qty"])
            yield order


def trade(path: Path, catalogue: Catalogue) -> list[Order]:
    # Escaped characters occur only in names, which are not needed.
    text = re.sub(r"\?.", "_", path.read_text().replace("\n", ""))
    orders, withdrawn, barcode = [], set(), ""
    for segment in text.split("'"):
        match re.split(r"[+:]", segment):
            case ["BGM", _, number, purpose]:
                orders.append(Order(number, "trade", datetime.min, "", False))
                if purpose == "1":
                    withdrawn.add(number)
            case ["DTM", "137", time, _]:
                orders[-1].placed = datetime.strptime(time, "%Y%m%d%H%M").replace(tzinfo=UTC)
            case ["NAD", "DP", *_, postcode, _]:
                orders[-1].zone = catalogue.zone(postcode)
            case ["FTX", "DEL", *_, "SHIP COMPLETE"]:
                orders[-1].complete = True
            case ["LIN", *_, code, _]:
                barcode = code
            case ["QTY", "21", quantity, unit]:
                orders[-1].add(catalogue.parts(barcode, unit == "CS"), int(quantity))
    return [order for order in orders if order.id not in withdrawn]


def read(folder: Path, catalogue: Catalogue) -> list[Order]:
    """In the sequence of their turns."""
    orders = [*web(folder / "web.jsonl", catalogue), *trade(folder / "trade.edi", catalogue)]
    for order in orders:
        if not order.zone:
            order.held = order.held or "unknown_postcode"
    return sorted(orders, key=lambda order: (CHANNELS.index(order.channel), order.placed, order.id))

"""Applies the afternoon's news to the morning's allocations."""

from pathlib import Path

from fulfil.catalogue import Catalogue, table
from fulfil.orders import Order
from fulfil.stock import Units


def floor(path: Path, stock: Units, catalogue: Catalogue) -> set[str]:
    """Puts the recounts into `stock`, and returns the closed warehouses."""
    closed = set()
    for line in sorted(path.read_text().splitlines()):
        match line.split():
            case [_, place, "VAN", "DEPARTED", *_]:
                closed.add(place)
            case [_, place, "RECOUNT", code, units, *_]:
                stock[place, catalogue.sku(code)] = int(units.removeprefix("units="))
    return closed


def cancel(path: Path, orders: list[Order], closed: set[str], catalogue: Catalogue) -> list[tuple[object, ...]]:
    """Returns the recalls."""
    requests = {
        (row["order"], row["item"] and catalogue.sku(row["item"])): row["request"]
        for row in sorted(table(path), key=lambda row: row["time"])
    }
    recalls: list[tuple[object, ...]] = []
    for order in orders:
        for sku in list(order.wants):
            if "cancel" in (requests.get((order.id, "")), requests.get((order.id, sku))):
                del order.wants[sku]
        for (place, sku), quantity in list(order.has.items()):
            if sku not in order.wants and place in closed:
                recalls.append((order.id, place, sku, quantity))
            elif sku not in order.wants:
                del order.has[place, sku]
    return recalls


def take_back(orders: list[Order], free: Units) -> None:
    for order in reversed(orders):
        for shelf, quantity in order.has.items():
            excess = min(quantity, max(0, -free[shelf]))
            order.has[shelf] -= excess
            free[shelf] += excess
        order.has = +order.has

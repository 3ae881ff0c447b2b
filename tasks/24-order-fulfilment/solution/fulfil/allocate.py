"""An order's turn, which in the morning begins with nothing."""

import itertools
from collections import Counter

from fulfil.catalogue import Catalogue
from fulfil.orders import Order
from fulfil.stock import Units


def draw(lacking: dict[str, int], places: list[str], free: Units) -> Units:
    taken: Units = Counter()
    for sku, needed in lacking.items():
        for place in places:
            taken[place, sku] = min(needed, free[place, sku])
            needed -= taken[place, sku]
    return +taken


def take_turn(order: Order, free: Units, catalogue: Catalogue, closed: set[str]) -> None:
    days = {place: count for place, count in catalogue.days(order.zone).items() if place not in closed}
    used = {place for place, _ in order.has}
    lacking = {
        sku: n for sku, n in order.lacks().items() if (catalogue.kind[sku], order.zone) != ("chemical", "islands")
    }
    most = draw(lacking, list(days), free).total()
    if order.complete and most < order.lacks().total() and not used & closed:
        free.update(order.has)
        order.has.clear()
        return
    others = [place for place in days if place not in used]
    choices = [extra for size in range(len(others) + 1) for extra in itertools.combinations(others, size)]
    for choice in sorted(choices, key=lambda extra: (len(extra), sum(days[place] for place in extra))):
        taken = draw(lacking, [*sorted(used - closed), *choice], free)
        if taken.total() == most:
            free.subtract(taken)
            order.has.update(taken)
            return

"""Audits a plan against the world. Many plans are right, so each turn is judged on what its earlier turns left."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from exports import pounds
from world import WAREHOUSES, Order, World

from fixture import News
from kit import Case, equal, expect, same_items

type Units = Counter[tuple[str, ...]]
type Holding = Counter[tuple[str, str]]
"""By warehouse and product."""

HEADERS = {
    "allocations": "order,warehouse,sku,quantity",
    "shortages": "order,sku,quantity",
    "stock_left": "warehouse,sku,quantity",
    "held": "order,reason",
    "parcels": "parcel,order,warehouse,sku,quantity",
    "labels": "parcel,service,grams,price",
    "recalls": "order,warehouse,sku,quantity",
}
BOX_GRAMS, MOST_GRAMS = 350, 25000


class Plan:
    """A folder of results. A file that cannot be read fails only the checks that need it."""

    def __init__(self, case: Case, folder: str) -> None:
        self.folder = folder
        self._tables: dict[str, list[dict[str, str]] | AssertionError] = {}
        for name, header in HEADERS.items():
            try:
                self._tables[name] = case.csv(f"{folder}/{name}.csv", header.split(","))
            except AssertionError as error:
                self._tables[name] = error

    def rows(self, name: str) -> list[tuple[str, ...]]:
        if isinstance(table := self._tables[name], AssertionError):
            raise table
        return [tuple(row.values()) for row in table]

    def units(self, name: str) -> Units:
        units: Units = Counter()
        for row in self.rows(name):
            fine = row[:-1] not in units and row[-1].isdecimal() and int(row[-1]) > 0
            expect(fine, f"{self.folder}/{name}.csv: expected one row with a positive quantity, got {row}")
            units[row[:-1]] = int(row[-1])
        return units

    def holdings(self) -> dict[str, Holding]:
        holdings: dict[str, Holding] = defaultdict(Counter)
        for (order, place, sku), quantity in self.units("allocations").items():
            holdings[order][place, sku] = quantity
        return holdings

    def shipments(self) -> dict[tuple[str, str], dict[str, dict[str, int]]]:
        """The contents of each parcel, by order and warehouse."""
        shipments: dict[tuple[str, str], dict[str, dict[str, int]]] = defaultdict(dict)
        for (parcel, order, place, sku), quantity in self.units("parcels").items():
            shipments[order, place].setdefault(parcel, {})[sku] = quantity
        return dict(shipments)


def same_units(got: Mapping[Any, int], expected: Mapping[Any, int], what: str) -> None:
    for key in sorted({*got, *expected}):
        equal(got.get(key, 0), expected.get(key, 0), f"{what} of {key}")


def by_product(holding: Holding) -> Counter[str]:
    totals: Counter[str] = Counter()
    for (_, sku), quantity in holding.items():
        totals[sku] += quantity
    return totals


def stock(world: World, news: News, plan: Plan) -> None:
    accounted = plan.units("stock_left")
    for (_, place, sku), quantity in plan.units("allocations").items():
        accounted[place, sku] += quantity
    same_units(accounted, dict(world.stock) | news.counts, f"{plan.folder}: units allocated plus units left")


def demand(world: World, news: News, plan: Plan) -> None:
    held = [(order.id, f"unknown_{order.fault.split()[0]}") for order in world.orders if order.fault]
    same_items(plan.rows("held"), held, f"{plan.folder}/held.csv")
    accounted = plan.units("shortages")
    for (number, place, sku), quantity in plan.units("allocations").items():
        if place not in news.closed or (number, sku) not in news.cancelled:
            accounted[number, sku] += quantity
    wanted = {
        (order.id, sku): quantity
        for order in world.orders
        for sku, quantity in order.wants.items()
        if not order.fault and (order.id, sku) not in news.cancelled
    }
    same_units(accounted, wanted, f"{plan.folder}: units allocated plus units short")


def turn(world: World, news: News, order: Order, had: Holding, has: Holding, free: Holding) -> None:
    what = f"order {order.id} ({order.channel}, {order.zone}{', ship-complete' * order.complete})"
    places = [place for place in WAREHOUSES if (place, order.zone) in world.transit and place not in news.closed]
    lacks = Counter({sku: n for sku, n in order.wants.items() if (order.id, sku) not in news.cancelled}) - by_product(
        had
    )

    def supply(sources: list[str]) -> Counter[str]:
        allowed = [sku for sku in lacks if (world.products[sku].kind, order.zone) != ("chemical", "islands")]
        return +Counter({sku: min(lacks[sku], sum(free[place, sku] for place in sources)) for sku in allowed})

    due, used = supply(places), {place for place, _ in had}
    if order.complete and due != lacks and not used & news.closed:
        equal(dict(has), {}, f"{what} cannot be completed; its allocations")
        return
    expect(not had - has, f"{what}: expected it to keep {dict(had)}, got {dict(has)}")
    added = has - had
    same_units(by_product(added), due, f"{what}: units allocated at its turn")
    for (place, sku), quantity in added.items():
        most = free[place, sku] if place in places else 0
        expect(quantity <= most, f"{what}: expected at most {most} of {sku} from {place}, got {quantity}")

    def cost(sources: list[str]) -> tuple[int, int]:
        new = set(sources) - used
        return len(new), sum(world.transit[place, order.zone] for place in new)

    choices = ([*choice] for size in range(len(places) + 1) for choice in itertools.combinations(places, size))
    best = min(cost(choice) for choice in choices if supply(choice) == due)
    equal(cost([place for place, _ in added]), best, f"{what}: warehouses added and their transit days")


def turns(world: World, news: News, before: dict[str, Holding], plan: Plan) -> None:
    after, free = plan.holdings(), Counter(dict(world.stock) | news.counts)
    for holding in before.values():
        free.subtract(holding)
    for order in world.orders:
        had, has = before.get(order.id, Counter()), after[order.id]
        if not order.fault:
            turn(world, news, order, had, has, free)
        free.update(had)
        free.subtract(has)


def surviving(world: World, news: News, morning: Plan) -> dict[str, Holding]:
    """What each order still has after cancellations and recounts: recounted units go to the earliest turns."""
    holdings, counted = morning.holdings(), dict(news.counts)
    for order in world.orders:
        holding = holdings[order.id]
        for place, sku in holding:
            if (order.id, sku) in news.cancelled and place not in news.closed:
                holding[place, sku] = 0
            elif (place, sku) in counted:
                holding[place, sku] = min(holding[place, sku], counted[place, sku])
                counted[place, sku] -= holding[place, sku]
    return {order: +holding for order, holding in holdings.items()}


def prices(world: World, order: Order, grams: int, chemical: bool) -> dict[str, int]:
    tariff, offers = world.haulwell, {}
    for service, rate in tariff.per_kg.items():
        net = tariff.base[service, order.zone] + rate * len(range(tariff.included_kg * 1000, grams, 1000))
        offers[service] = (net * (1000 + tariff.fuel_tenths_percent) + 500) // 1000 + chemical * tariff.chemical
    for (service, band, zone), price in world.swiftpost.items():
        if zone == order.zone and grams <= band and not chemical:
            offers.setdefault(service, price)
    return {s: price for s, price in offers.items() if order.channel != "express" or s in ("SWIFT24", "HAUL-ND")}


def parcels(world: World, plan: Plan) -> None:
    packed: Units = Counter()
    for key, quantity in plan.units("parcels").items():
        packed[key[1:]] += quantity
    same_units(packed, plan.units("allocations"), f"{plan.folder}: units packed")
    shipments, orders = plan.shipments(), {order.id: order for order in world.orders}
    ids = [parcel for shipment in shipments.values() for parcel in shipment]
    same_items(ids, set(ids), f"{plan.folder}: parcel ids, each in one shipment")
    same_items((row[0] for row in plan.rows("labels")), ids, f"{plan.folder}: labels")
    labels = {row[0]: row[1:] for row in plan.rows("labels")}
    for (order, _), shipment in shipments.items():
        grams = {p: BOX_GRAMS + sum(world.products[sku].grams * n for sku, n in c.items()) for p, c in shipment.items()}
        kinds = {p: {world.products[sku].kind for sku in contents} for p, contents in shipment.items()}
        for parcel in shipment:
            what = f"{plan.folder}: parcel {parcel} of order {order}"
            expect(grams[parcel] <= MOST_GRAMS, f"{what}: expected at most {MOST_GRAMS} g, got {grams[parcel]}")
            expect(not kinds[parcel] >= {"feed", "chemical"}, f"{what}: expected feed apart from chemicals, got both")
            offers = prices(world, orders[order], grams[parcel], "chemical" in kinds[parcel])
            right = [
                (s, str(grams[parcel]), pounds(price)) for s, price in offers.items() if price == min(offers.values())
            ]
            expect(labels[parcel] in right, f"{what}: expected the label {right[0]}, got {labels[parcel]}")
        for one, other in itertools.combinations(shipment, 2):
            apart = grams[one] + grams[other] - BOX_GRAMS > MOST_GRAMS or kinds[one] | kinds[other] >= {
                "feed",
                "chemical",
            }
            expect(
                apart, f"{plan.folder}: order {order}: expected one parcel, got {one} and {other}, which fit together"
            )


def kept_parcels(morning: Plan, afternoon: Plan) -> None:
    before, printed = morning.shipments(), {row[0]: row for row in morning.rows("labels")}

    def contents(shipment: dict[str, dict[str, int]]) -> Counter[str]:
        return sum(map(Counter, shipment.values()), Counter[str]())

    for key, shipment in afternoon.shipments().items():
        if contents(shipment) == contents(before.get(key, {})):
            equal(shipment, before[key], f"parcels of the unchanged shipment {key}")
        else:
            equal(sorted(shipment.keys() & printed.keys()), [], f"morning parcel ids in the changed shipment {key}")
    for row in afternoon.rows("labels"):
        equal(row, printed.get(row[0], row), "a label that was already printed")

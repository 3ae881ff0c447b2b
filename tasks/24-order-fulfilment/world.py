"""A day at the firm as it really is, in single units of current products."""

import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

WAREHOUSES = ["AVN", "DON", "KET", "LIV"]
ZONES = {
    "south": ["BS8", "BA1", "EC1A", "W1D", "PO4", "PO22", "TR2", "E17"],
    "midlands": ["B15", "B3", "LE2", "NN16"],
    "north": ["S10", "LS6", "M4", "NE21"],
    "scotland": ["G12", "EH3", "PA2", "PA19", "KA3", "KA29"],
    "islands": ["PO30", "PO41", "PA20", "PA75", "KA27", "TR21", "HS1"],
}
RANGES = {
    "chemical": ["Path weedkiller", "Moss killer", "Patio cleaner"],
    "feed": ["Wild bird seed", "Suet balls", "Hedgehog food"],
    "general": ["Hand trowel", "Hose reel", "Glazed pot", "Jute twine", "Potting grit", "Secateurs"],
}


@dataclass(frozen=True)
class Code:
    text: str
    barcode: str
    case: int


@dataclass(frozen=True)
class Product:
    name: str
    kind: str
    grams: int
    codes: list[Code]
    """The current one first, then the one that it replaced, and so on."""


@dataclass
class Order:
    id: str
    channel: str
    placed: datetime
    zone: str
    complete: bool
    lines: list[tuple[str, int]]
    """Products or bundles."""
    wants: Counter[str] = field(default_factory=Counter)
    fault: str = ""


@dataclass(frozen=True)
class Haulwell:
    """In pence, but for the percentage."""

    base: dict[tuple[str, str], int]
    included_kg: int
    per_kg: dict[str, int]
    chemical: int
    fuel_tenths_percent: int


class World:
    def __init__(self, rng: random.Random, edge: bool) -> None:
        self.rng = rng
        self.now = datetime(2025, 4, 7, 6, tzinfo=UTC) + timedelta(days=rng.randrange(60))
        self.products = self._products(30 if edge else 150)
        skus = list(self.products)
        self.bundles = {f"KIT-{n}": {sku: rng.randint(1, 3) for sku in rng.sample(skus, 3)} for n in range(101, 109)}
        self.transit = {(place, zone): rng.randint(1, 4) for place in WAREHOUSES for zone in ZONES}
        for lane in (("LIV", "south"), ("KET", "islands"), (rng.choice(["AVN", "KET"]), "scotland")):
            del self.transit[lane]
        self.orders = self._orders(120 if edge else 1400)
        if edge:
            for channel in ("standard", "trade"):
                chosen = rng.sample([order for order in self.orders if order.channel == channel], 3)
                for order, fault in zip(chosen, ["item", "postcode", "item postcode"], strict=True):
                    order.fault = fault
        self.stock = self._stock()
        self.swiftpost = {
            (service, grams, zone): 250 + grams // 22 + 35 * far + extra + rng.randrange(40)
            for service, extra in (("SWIFT24", 130), ("SWIFT48", 0))
            for grams in (1000, 2000, 5000, 10000, 15000)
            for far, zone in enumerate(ZONES)
            if (service, zone) != ("SWIFT24", "islands")
        }
        extras = {"HAUL-ND": 190, "HAUL-EC": 0}
        base = {
            (s, zone): 480 + 50 * far + extras[s] + rng.randrange(60) for s in extras for far, zone in enumerate(ZONES)
        }
        per_kg = {"HAUL-ND": rng.randint(30, 45), "HAUL-EC": rng.randint(18, 29)}
        self.haulwell = Haulwell(base, rng.randint(4, 7), per_kg, rng.randint(110, 190), rng.randint(6, 11) * 10 + 5)

    def _products(self, count: int) -> dict[str, Product]:
        rng = self.rng
        numbers = iter(rng.sample(range(1000, 9999), count * 3))
        products = {}
        for index in range(count):
            kind = ["chemical", "feed", "general", "general", "general"][index % 5]
            own = [next(numbers) for _ in range(1 + (index % 7 == 0) + (index % 14 == 0))]
            codes = [Code(f"TG-{n}", f"20{n * 7919 + 10**10:011}", rng.choice([4, 6, 10, 12])) for n in own]
            grams = rng.choice([rng.randint(8, 95) * 10, rng.randint(8, 95) * 10, rng.randint(20, 180) * 50])
            products[codes[0].text] = Product(f"{rng.choice(RANGES[kind])} no. {index + 1}", kind, grams, codes)
        return products

    def _orders(self, count: int) -> list[Order]:
        """In the sequence of their turns."""
        rng, orders = self.rng, []
        for index, number in enumerate(rng.sample(range(100000, 999999), count)):
            channel = "trade" if index % 20 == 0 else rng.choice(["express", "standard", "standard", "standard"])
            trade = channel == "trade"
            items = rng.choices(list(self.products), k=rng.randint(3, 7) if trade else rng.randint(1, 5))
            if not trade and index % 9 == 0:
                items.append(rng.choice(list(self.bundles)))
            lines = [(item, rng.choice([6, 8, 12, 20]) if trade else rng.choice([1, 1, 2, 3])) for item in items]
            placed, zone = self.now - timedelta(minutes=rng.randint(10, 1400)), rng.choice(list(ZONES))
            order = Order(f"{'T' if trade else 'W'}{number}", channel, placed, zone, rng.random() < 0.2, lines)
            for item, quantity in lines:
                order.wants.update({sku: each * quantity for sku, each in self.bundles.get(item, {item: 1}).items()})
            orders.append(order)
        return sorted(orders, key=lambda o: (["express", "trade", "standard"].index(o.channel), o.placed, o.id))

    def _stock(self) -> Counter[tuple[str, str]]:
        demand: Counter[str] = Counter()
        for order in self.orders:
            demand.update(order.wants)
        stock: Counter[tuple[str, str]] = Counter()
        for sku in self.products:
            places = self.rng.sample(WAREHOUSES, self.rng.randint(2, 4))
            for place in places:
                stock[place, sku] = 2 + int(demand[sku] * self.rng.uniform(0.4, 2.2) / len(places))
        return stock

    def typed(self, code: str) -> str:
        return self.rng.choice([code] * 6 + [code.lower(), f"{code} "])

    def postcode(self, zone: str) -> str:
        rng = self.rng
        code = f"{rng.choice(ZONES[zone])} {rng.randrange(10)}{''.join(rng.sample('ABDEHJLNPRTW', 2))}"
        return rng.choice([code, code, code.lower(), code.replace(" ", ""), f"{code} "])

"""The wholesaler's range and its pages, before any of it is HTML."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta

CLEARANCE = "Clearance"
RANGES = {
    "Bakeware": ["Loaf tin", "Crème brûlée dish", "Piping bag", "Cake ring"],
    "Bar & Cellar": ["Jigger", "Pourer", "Drip mat", "Rosé cooler"],
    "Barista": ["Milk jug", "Tamper", "Cafetière", "Filter paper"],
    "Cleaning": ["Scourer", "Mop head", "Blue roll", "Bin liner"],
    "Crockery": ["Saucer", "Side plate", "Soufflé cup", "Salt & pepper set"],
    "Cutlery": ["Teaspoon", "Cake fork", "Cook's knife", "Pâté knife"],
    "Glassware": ["Tumbler", "Carafe", "Latte glass", "Sundae dish"],
    "Storage": ["Gastro pan", "Day label", "Dough tray", "Lidded tub"],
    "Takeaway": ["Ripple cup", "Sip lid", "Deli box", "Napkin"],
    "Workwear": ["Apron", "Oven glove", "Chef's cap", "Hair net"],
}
BRANDS = ["Aldwick", "Brindle", "Corvo", "Dunmere", "Élan", "Fenn & Oake", "Kestra"]
SIZES = ["small", "large", '7½"', "12 oz", "200 mm, white", "matt black", "30 × 20 cm"]
# Outer and inner counts.
PACKS = [(1, 1), (1, 6), (1, 12), (1, 24), (1, 50), (6, 12), (4, 25), (1, 500), (10, 100), (1, 2000)]
STYLES = ["plain"] * 12 + ["offer"] * 2 + ["per_hundred"]
AVAILABILITY = ["in_stock"] * 4 + ["on_order", "out_of_stock"]


@dataclass
class Product:
    code: str
    name: str
    pack: tuple[int, int]
    style: str
    """How the price is shown: plain, offer, per_hundred, breaks or ask."""
    pence: int
    availability: str
    departments: set[str] = field(default_factory=set)
    listings: int = 0

    @property
    def units(self) -> int:
        return self.pack[0] * self.pack[1]


@dataclass
class Listing:
    product: Product
    pence: int
    availability: str


@dataclass
class Page:
    as_at: datetime
    listings: list[Listing]
    partners: list[Listing]


@dataclass
class World:
    account: str
    departments: dict[str, list[Page]]
    closed: str
    """The department that robots.txt closes."""
    products: dict[str, Product]
    successors: dict[str, str]
    withdrawn: list[str]
    unknown: list[str]


def make_product(rng: random.Random, code: str, department: str) -> Product:
    kind = rng.choice(RANGES.get(department) or rng.choice(list(RANGES.values())))
    style = "plain" if department == CLEARANCE else rng.choice(STYLES)
    outer, inner = rng.choice(PACKS[-3:] if style == "per_hundred" else PACKS)
    pence = rng.randint(90, 900) * outer * inner // 100 if style == "per_hundred" else rng.randint(250, 9000)
    if style == "plain" and rng.random() < 0.04:
        pence += 100_000
    name = f"{rng.choice(BRANDS)} {kind.lower()}, {rng.choice(SIZES)}"
    return Product(code, name, (outer, inner), style, pence, rng.choice(AVAILABILITY))


def current(product: Product) -> Listing:
    return Listing(product, product.pence, product.availability)


def build(seed: int, edge: bool) -> World:
    rng = random.Random(seed)
    codes = iter(f"PR-{number}" for number in rng.sample(range(10_000, 99_999), 1500))
    closed, *names = rng.sample(sorted(RANGES), 4 if edge else 8)
    counts = dict.fromkeys([*names, CLEARANCE], 2 if edge else 3)
    for name in rng.choices(list(counts), k=0 if edge else 16):
        counts[name] += 1
    counts[closed] = 2
    # Pages are refreshed at distinct times that straddle a month's end, so their dates do not sort as text.
    start = datetime(2026, rng.randint(2, 10), 24)
    hours = iter(rng.sample(range(14 * 24), 50))

    def fresh(department: str, count: int) -> list[Listing]:
        return [current(make_product(rng, next(codes), department)) for _ in range(count)]

    departments = {
        name: [
            Page(start + timedelta(hours=next(hours), minutes=15), fresh(name, rng.randint(14, 18)), fresh(name, 2))
            for _ in range(counts[name])
        ]
        for name in sorted(counts)
    }
    pages = [(name, page) for name, group in departments.items() if name != closed for page in group]
    homes = [(name, page, listing.product) for name, page in pages for listing in page.listings]
    modern = [product for name, _, product in homes if name != CLEARANCE and product.style == "plain"]
    for index, product in enumerate(rng.sample(modern, 18)):
        product.style = "breaks" if index % 2 else "ask"

    for home_name, home, product in homes:
        others = [(name, page) for name, page in pages if page is not home]
        if product.style != "plain":
            others = [(name, page) for name, page in others if name != CLEARANCE]
        extra = rng.sample(others, rng.choice([0] * 10 + [1, 1, 2]))
        for _, page in extra:
            page.listings.insert(rng.randrange(len(page.listings)), current(product))
        places = sorted([(home_name, home), *extra], key=lambda place: place[1].as_at)
        product.departments, product.listings = {name for name, _ in places}, len(places)
        for _, page in places[:-1]:
            stale = next(listing for listing in page.listings if listing.product is product)
            stale.pence = product.pence * rng.choice([88, 93, 100, 106, 115]) // 100
            stale.availability = rng.choice(AVAILABILITY)

    products = {product.code: product for _, _, product in homes}
    successors = {next(codes): code for code in rng.sample(sorted(products), 5)}
    withdrawn = [next(codes) for _ in range(3)]
    # One code was replaced twice, and another by a product that has since gone.
    successors |= {next(codes): next(iter(successors)), next(codes): withdrawn[0]}
    account = f"T{rng.randint(100_000, 999_999)}"
    return World(account, departments, closed, products, successors, withdrawn, [next(codes)])

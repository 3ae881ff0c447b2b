"""A quarter's purchasing as it happened, in base units and pence."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

START = date(2026, 1, 5)
# Each firm's name, and the same as the bank takes it.
FIRMS = {
    "Ashgill Mills Ltd.": "ASHGILL MILLS LTD",
    "Béthune Beurre": "BETHUNE BEURRE",
    "Corran & Daughters Packaging": "CORRAN & DAUGHTERS",
    "D'Arcy Dried Fruit Company": "DARCY DRIED FRUIT ",
    "Eskwith Eggs": "ESKWITH EGGS",
    "Fell-Side Dairies, Limited": "FELLSIDE DAIRIES L",
    "Grünfeld Saaten": "GRUNFELD SAATEN",
    "Hob Lane Sugar": "HOB LANE SUGAR",
    "Ings Cartons (North)": "INGS CARTONS NORTH",
    "Jessop's Yeast": "JESSOPS YEAST",
    "Keld Oils": "KELD OILS",
    "Lowther Labels 2000": "LOWTHER LABELS 200",
}
WEIGHED = ["Baker's flour", "Caster sugar", "Sultanas", "Butter: unsalted", "Seed mix 4+1"]
COUNTED = ["Cake box", "Loaf tin liner", "Baker's twine", "Label roll 10+2", "Egg tray"]
# Discount in per cent, its days, days to pay, and whether they run from the month's end.
TERMS = [
    (0, 0, 30, False),
    (0, 0, 45, False),
    (0, 0, 30, True),
    (2, 10, 30, False),
    (3, 14, 60, False),
    (0, 0, 15, True),
]


@dataclass
class Supplier:
    code: str
    name: str
    channel: str
    gln: str
    vat_number: str
    vat_percent: int
    terms: tuple[int, int, int, bool]
    tolerances: list[tuple[date, int]]
    accounts: list[tuple[date, str, str, bool]]
    """From when, sort code, number and whether verified; oldest first."""
    numbers: list[int]


@dataclass
class Item:
    code: str
    description: str
    base: str
    pack: str
    pack_size: int
    packs_a_pallet: int

    @property
    def units(self) -> dict[str, int]:
        units = {self.base: 1, self.pack: self.pack_size, "PAL": self.pack_size * self.packs_a_pallet}
        return units | ({"T": 1000} if self.base == "KG" else {})


@dataclass
class Receipt:
    grn: str
    day: date
    quantity: int
    damaged: int
    returned: int = 0
    collected: date | None = None


@dataclass(eq=False)
class OrderLine:
    number: int
    item: Item
    quantity: int
    rate: int
    """Pence for 100 base units."""
    receipts: list[Receipt] = field(default_factory=list)


@dataclass
class Credit:
    day: date
    quantity: int
    """0 for a price adjustment."""
    pence: int


@dataclass
class InvoiceLine:
    ordered: OrderLine
    quantity: int
    pence: int
    credits: list[Credit] = field(default_factory=list)


@dataclass(eq=False)
class Invoice:
    serial: int
    number: str
    day: date
    channel: str
    quoted_order: int
    lines: list[InvoiceLine]
    net: int
    kind: str = "original"
    """Or what it was made as: duplicate or rejected."""
    paid: bool = False


@dataclass
class Order:
    number: int
    supplier: Supplier
    day: date
    lines: list[OrderLine]
    unapproved: OrderLine
    """A line that only a draft revision has."""
    invoices: list[Invoice] = field(default_factory=list)


@dataclass
class World:
    suppliers: list[Supplier]
    items: list[Item]
    orders: list[Order]


def make_supplier(rng: random.Random, index: int, code: int, name: str) -> Supplier:
    def account(offset: int, verified: bool) -> tuple[date, str, str, bool]:
        number = rng.randrange(10**5, 10**7 if index % 3 == 0 else 10**8)
        return START + timedelta(offset), f"{rng.randrange(10**6):06}", f"{number:08}", verified

    agreements = [[], [(START, 5)], [(START + timedelta(20), 10), (START + timedelta(55), 0)], []][index % 4]
    return Supplier(
        f"S{code}",
        name,
        ["edi", "ubl", "keyed"][index % 3],
        f"50{rng.randrange(10**11):011}",
        f"GB{rng.randrange(10**8, 10**9)}",
        rng.choice([0, 5, 20, 20]),
        TERMS[index // 2],
        agreements,
        [account(-400, True), *([account(70, True)] * (index % 4 == 1)), *([account(30, False)] * (index % 4 == 2))],
        rng.sample(range(4000, 4400), 400),
    )


def make_item(rng: random.Random, code: int) -> Item:
    if code % 2:
        return Item(f"RM{code}", rng.choice(WEIGHED), "KG", "BAG", rng.choice([10, 16, 25]), rng.choice([20, 40]))
    return Item(f"PK{code}", rng.choice(COUNTED), "EA", "CS", rng.choice([12, 24, 50]), rng.choice([10, 20]))


def deliver(rng: random.Random, line: OrderLine, shipped: int, day: date, grn: str) -> InvoiceLine:
    """One delivery of a line, its billing, and whatever was done later to put it right."""
    pack, rate = line.item.pack_size, line.rate
    story = rng.choice(["clean"] * 20 + ["scales", "scales", "price", "price", "short", "damage", "return", "surplus"])
    receipt, missing = Receipt(grn, day, shipped, 0), 0
    if story == "scales" and line.item.base == "KG":
        receipt.quantity -= shipped * rng.choice([4, 7, 30]) // 1000
    elif story == "price":
        rate = rate * rng.choice([96, 101, 103, 104, 108, 115]) // 100
    elif story == "short":
        missing = pack * 2
        receipt.quantity -= missing
    elif story == "damage":
        missing = receipt.damaged = pack * rng.randint(1, 3)
    elif story == "return":
        missing = receipt.returned = pack * rng.randint(1, 4)
        receipt.collected = rng.choice([None, *(day + timedelta(wait) for wait in (3, 9, 20))])
    elif story == "surplus":
        shipped = receipt.quantity = shipped + pack * rng.choice([1, 5])
    line.receipts.append(receipt)
    billed = InvoiceLine(line, shipped, (shipped * rate + 50) // 100)
    later = day + timedelta(rng.randint(8, 25))
    if missing and rng.random() < 0.6:
        billed.credits.append(Credit(later, missing, missing * rate // 100))
    if rate > line.rate * 1.02 and rng.random() < 0.6:
        billed.credits.append(Credit(later, 0, shipped * (rate - line.rate) // 100))
    return billed


def make_order(rng: random.Random, number: int, supplier: Supplier, items: list[Item], grns: Iterator[str]) -> Order:
    deliveries = rng.choice([1, 1, 2, 3])
    *lines, unapproved = (
        OrderLine(
            10 * at, item, deliveries * item.pack_size * rng.choice([8, 20, 40, 75, 120]), rng.randint(1500, 42000)
        )
        for at, item in enumerate(rng.sample(items, rng.randint(2, 5)), 1)
    )
    order = Order(number, supplier, START + timedelta(rng.randrange(85)), lines, unapproved)
    for delivery in range(deliveries):
        day = order.day + timedelta(4 + 10 * delivery + rng.randrange(3))
        billed = [deliver(rng, line, line.quantity // deliveries, day, next(grns)) for line in lines]
        if rng.random() < 0.03:
            billed.append(InvoiceLine(unapproved, unapproved.quantity, unapproved.quantity * unapproved.rate // 100))
        rng.shuffle(billed)
        serial = supplier.numbers.pop()
        written = {"edi": f"{serial:08}", "ubl": f"INV-{serial:06}", "keyed": f"SI/{serial}"}[supplier.channel]
        dated, net = day + timedelta(rng.randint(-2, 3)), sum(line.pence for line in billed)
        if rng.random() < 0.92:
            paid = dated < START + timedelta(40) and rng.random() < 0.7
            order.invoices.append(Invoice(serial, written, dated, supplier.channel, number, billed, net, paid=paid))
    return order


def build(seed: int, edge: bool) -> World:
    rng = random.Random(seed)
    firms = zip(rng.sample(range(1000, 2000), len(FIRMS)), rng.sample(list(FIRMS), len(FIRMS)), strict=True)
    suppliers = [make_supplier(rng, index, code, name) for index, (code, name) in enumerate(firms)]
    items = [make_item(rng, code) for code in rng.sample(range(100, 999), 40)]
    grns = (f"G{number}" for number in rng.sample(range(100_000, 199_999), 9000))
    numbers = rng.sample(range(40_000, 49_999), 48 if edge else 420)
    orders = [make_order(rng, number, suppliers[at % 12], items, grns) for at, number in enumerate(numbers)]
    for index, order in enumerate(orders):
        if not order.invoices:
            continue
        first = order.invoices[0]
        if index % 41 == 40:
            # An order that does not exist, or the previous supplier's.
            first.quoted_order = orders[index - 1].number if index % 2 else order.number + 10_000
        uncredited = replace(first, lines=[replace(line, credits=[]) for line in first.lines], paid=False)
        if index % 13 == 12:
            number, channel = rng.choice([(first.number, first.channel), (f"Inv {first.serial}", "keyed")])
            again = first.day + timedelta(rng.randint(5, 30))
            order.invoices.append(replace(uncredited, number=number, channel=channel, day=again, kind="duplicate"))
        if edge and index % 4 == 0:
            wrong = first.net + rng.choice([-900, 1, 10_000])
            order.invoices.append(replace(uncredited, net=wrong, day=first.day - timedelta(2), kind="rejected"))
    return World(suppliers, items, orders)

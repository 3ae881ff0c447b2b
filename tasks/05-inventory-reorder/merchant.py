"""A plumbers' merchant: the true figures come first, and a ledger is made up to reach them."""

import math
import random
from dataclasses import dataclass, field
from datetime import date, timedelta
from fractions import Fraction
from itertools import pairwise, permutations, product

BRANCHES = {
    "ASH": "Ashgarth",
    "BRK": "Brackwell",
    "KEL": "Kelderby",
    "MOS": "Mossdale",
    "RAV": "Ravensike",
    "THO": "Thornwick",
}
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri"]
SAFETY = {"A": 10, "B": 7, "C": 3}
EFFECT = {"SA": -1, "PJ": -1, "WO": -1, "TO": -1, "RT": 1, "GR": 1, "TI": 1}


@dataclass
class Supplier:
    code: str
    lead_days: int
    weekdays: list[int]
    arrives: date
    carriage: int
    carriage_paid: int = 0


@dataclass(frozen=True)
class Offer:
    supplier: str
    pack: int
    listed: int
    """For a pack, in pence or cents."""
    group: str
    unit_pence: Fraction
    live: bool


@dataclass
class Item:
    sku: str
    description: str
    barcode: str
    grade: str
    inner: int
    replaced_by: str | None = None
    offers: list[Offer] = field(default_factory=list)

    @property
    def best(self) -> Offer | None:
        live = [offer for offer in self.offers if offer.live]
        return min(live, key=lambda offer: (offer.unit_pence, offer.supplier), default=None)


@dataclass
class OrderLine:
    id: int
    supplier: str
    branch: str
    sku: str
    ordered: int
    due: date
    state: str
    responses: list[tuple[int, int, date]]
    """Action, quantity and date, oldest first."""


@dataclass
class Level:
    branch: str
    item: Item
    on_hand: int = 0
    reserved: int = 0
    on_order: int = 0
    sold: int = 0
    arrives: date | None = None
    reorder_point: int = 0
    target: int = 0

    @property
    def need(self) -> int:
        position = self.on_hand - self.reserved + self.on_order
        return self.target - position if position < self.reorder_point else 0

    @property
    def spare(self) -> int:
        return max(0, self.on_hand - self.reserved - max(0, self.target - self.on_order))


class Merchant:
    """Its levels are those under the last stage's rules."""

    def __init__(self, seed: int, edge: bool) -> None:
        self.rng = rng = random.Random(seed)
        self.today = date(2024, 1, 8) + timedelta(7 * rng.randrange(90) + rng.randrange(3))
        monday = self.today - timedelta(self.today.weekday())
        self.closed = [monday + timedelta(days) for days in (-21, 4, 7, rng.choice([15, 16, 17]), 49)]
        self.discounts = {group: rng.randrange(40, 90, 5) / 2 for group in ("CU", "BR", "PL")}
        self.euro = rng.randint(8300, 8900)
        self.suppliers = {code: self._supplier(code) for code in ("ALD", "BRA", "COR", "DUN")}
        runs = rng.sample(list(permutations(BRANCHES, 2)), 19)
        self.runs, self.suspended = sorted(runs[:15]), runs[15:]
        self.items: list[Item] = []
        self.strangers: list[Item] = []
        self.levels: list[Level] = []
        self.movements: list[tuple[date, str, str, str, int, int | None]] = []
        self.reservations: list[tuple[str, str, int, str, str | None]] = []
        self.order_lines: list[OrderLine] = []
        self._numbers = rng.sample(range(10000, 99999), 500)
        sizes = dict(zip(BRANCHES, rng.sample([5, 6, 7, 8, 10, 13], 6), strict=True))
        for turn in range(40 if edge else 220):
            family = [self._item() for _ in range({0: 3, 5: 2}.get(turn % 10, 1))]
            for newer, older in pairwise(family):
                older.replaced_by = newer.sku
            if edge and turn % 3 == 0:
                family[0].offers = [offer for offer in family[0].offers if not offer.live]
            self.items += family
            self.levels += [self._level(branch, family, size) for branch, size in sizes.items()]
            if turn % 3 == 0:
                self.strangers.append(self._item())
        self.movements.sort(key=lambda movement: movement[0])
        # About a middling order, so that some orders clear it, some can be topped up and some cannot.
        for supplier in self.suppliers.values():
            offers = [(level.need, level.item.best) for level in self.levels]
            wanted = sum(need * best.unit_pence for need, best in offers if best and best.supplier == supplier.code)
            supplier.carriage_paid = 2500 * math.ceil(wanted / 6 * Fraction(4, 5) / 2500 or 1)

    def _supplier(self, code: str) -> Supplier:
        lead, weekdays = self.rng.randint(2, 9), sorted(self.rng.sample(range(5), self.rng.choice([1, 2, 3])))
        days = (self.today + timedelta(n) for n in range(1, 60))
        working = [day for day in days if day.weekday() < 5 and day not in self.closed]
        arrives = next(day for day in working[lead - 1 :] if day.weekday() in weekdays)
        return Supplier(code, lead, weekdays, arrives, self.rng.randrange(950, 3000, 50))

    def _item(self) -> Item:
        rng, number = self.rng, self._numbers.pop()
        material = rng.choice(["Copper", "Brass", "Push-fit", "Chrome"])
        part = rng.choice(["elbow", "tee", "coupler", "stop end", "gate valve", "tap connector", "reducer"])
        description = f"{material} {part}, {rng.choice([10, 15, 22, 28, 35])}mm"
        barcode = f"{rng.choice(['00', '20', '29'])}{rng.randrange(10**6):06}{number}"
        item = Item(f"P{number}", description, barcode, rng.choice("ABC"), rng.choice([1, 2, 5, 10]))
        worth = rng.randint(60, 600)
        for rank, code in enumerate(rng.sample(list(self.suppliers), rng.randint(2, 4))):
            pack, group = rng.choice([1, 2, 10, 12, 25]), rng.choice(list(self.discounts))
            factors = {"ALD": 1 - Fraction(self.discounts[group]) / 100, "DUN": Fraction(self.euro, 10000)}
            factor = factors.get(code, Fraction(1))
            listed = round(worth * rng.uniform(0.9, 1.1) / factor * (1 if code == "BRA" else pack))
            listed *= pack if code == "BRA" else 1
            # The first two are live, so that the item has a supplier before Dunmarrow's list comes.
            item.offers.append(Offer(code, pack, listed, group, listed * factor / pack, rank < 2 or rng.random() < 0.4))
        return item

    def _level(self, branch: str, family: list[Item], size: int) -> Level:
        rng, item = self.rng, family[0]
        level = Level(branch, item, arrives=self.suppliers[item.best.supplier].arrives if item.best else None)
        if rng.random() < 0.04:
            return level
        level.on_hand = max(0, sum(self._ledger(level, member.sku, size // len(family)) for member in family))
        level.sold = max(0, level.sold)
        days = ((level.arrives or self.today) - self.today).days + SAFETY[item.grade]
        level.reorder_point = math.ceil(Fraction(level.sold * days, 56))
        level.target = math.ceil(Fraction(level.sold * (days + 14), 56))
        for _ in range(rng.choice([0, 0, 0, 1, 2])):
            quantity, state = rng.randint(1, 15), rng.choice(["HELD", "HELD", "HELD", "COLLECTED", "RELEASED"])
            left = rng.choice([None, -9, -1, 0, 6])
            expires = None if left is None else str(self.today + timedelta(left))
            self.reservations.append((branch, rng.choice(family).sku, quantity, state, expires))
            level.reserved += quantity if state == "HELD" and left not in (-9, -1) else 0
        return level

    def _ledger(self, level: Level, sku: str, size: int) -> int:
        """Book one SKU's history at a branch, and return its closing balance."""
        rng = self.rng
        entries: list[tuple[int, str, int, int | None]] = []
        for kind in rng.choices(["SA", "RT", "PJ", "WO", "TO", "TI"], [40, 3, 1, 1, 1, 1], k=rng.randint(0, 7 * size)):
            age, quantity = rng.randint(1, 110), rng.randint(40, 90) if kind == "PJ" else rng.randint(1, 12)
            entries.append((age, kind, quantity, None))
            level.sold += {"SA": quantity, "RT": -quantity}.get(kind, 0) if age <= 56 else 0
        if rng.random() < 0.4:
            entries += self._order(level, sku)
        entries.sort(key=lambda entry: -entry[0])
        closing = rng.choice([-3, size, 2 * size, 4 * size, 6 * size, 9 * size, 14 * size]) + rng.randint(0, 5)
        counted = rng.randrange(len(entries)) if entries and rng.random() < 0.4 else 0
        since = sum(EFFECT[kind] * quantity for _, kind, quantity, _ in entries[counted:])
        anchor = max(0, closing - since)
        if counted:
            before = sum(EFFECT[kind] * quantity for _, kind, quantity, _ in entries[:counted])
            entries.insert(counted, (entries[counted][0], "CT", anchor, None))
            entries.insert(0, (111, "OB", max(0, anchor - before + rng.randint(-6, 14)), None))
        else:
            entries.insert(0, (111, "OB", anchor, None))
        for age, kind, quantity, line in entries:
            self.movements.append((self.today - timedelta(age), level.branch, sku, kind, quantity, line))
        return anchor + since

    def _order(self, level: Level, sku: str) -> list[tuple[int, str, int, int | None]]:
        """Raise a purchase order line, and return what has been received against it."""
        rng = self.rng
        ordered, due = rng.randint(2, 6) * 10, self.today + timedelta(rng.randint(-6, 20))
        state = rng.choice(["OPEN", "OPEN", "OPEN", "OPEN", "CLOSED", "CANCELLED"])
        supplier = rng.choice(["ALD", "BRA", "COR"])
        line = OrderLine(len(self.order_lines) + 1, supplier, level.branch, sku, ordered, due, state, [])
        self.order_lines.append(line)
        for action in rng.choice([[], [], [5], [3], [7], [5, 3], [3, 3], [3, 7]]):
            if action != 5:
                ordered = 0 if action == 7 else line.ordered - rng.choice([0, 5, 10])
                due = self.today + timedelta(rng.randint(1, 24))
            line.responses.append((action, ordered, due))
        received = rng.choice([[], [], [], [10], [5, 8], [line.ordered + 2]])
        if state == "OPEN" and due <= (level.arrives or self.today):
            level.on_order += max(0, ordered - sum(received))
        return [(rng.randint(1, 9), "GR", quantity, line.id) for quantity in received]

    def purchase_orders(self) -> dict[str, list[OrderLine]]:
        orders = {}
        for number, key in enumerate(product(self.suppliers, BRANCHES)):
            lines = [line for line in self.order_lines if (line.supplier, line.branch) == key]
            for start in range(0, len(lines), 12):
                orders[f"PO{4100 + number * 20 + start // 12}"] = lines[start : start + 12]
        return orders

"""A household's true books, in cents, and what each report should say of them."""

import calendar
import random
from dataclasses import dataclass, field
from datetime import date, timedelta

DAY = timedelta(days=1)
RENAMED = {"supermarket": "groceries", "groceries": "food", "car": "travel", "kids": "children"}
SHOPS = {
    "food": ["Hartley's Market", "Bäckerei Jürgens", "Corner Shop"],
    "food:coffee": ["Café Olé", "Bean | There"],
    "food:lunch": ["Soup|Salad|Bread", "Noodle Bar"],
    "foodbank": ["Eastside Food Bank"],
    "travel": ["City Transit", "Ferry & Co."],
    "travel:fuel": ["Northway Garage"],
    "clothes": ["Boot Room", "Señora Moda"],
    "children": ["Toy Chest", "School trip – Year 4"],
    "fun": ["The Pier"],
    "fun:cinema": ["Roxy"],
    "funeral-plan": ["Evergreen Mutual"],
    "health": ["Dr. Okafor", "Pharmacy"],
    "income:interest": ["Savings bank"],
    "transfer": ["To savings"],
}
NOTES = [
    *[""] * 14,
    "with Sam",
    "half is Noor's",
    "receipt in the drawer; 2 × large",
    "#taxi home",
    "#tax",
    "keep #TAX 2023",
]


@dataclass(frozen=True)
class Entry:
    number: int
    day: date
    cents: int
    category: str
    payee: str
    note: str = ""

    @property
    def line(self) -> str:
        return f"{self.number}\t{self.day}\t{money(self.cents)}\t{self.category}\t{self.payee}\t{self.note}"

    @property
    def locked(self) -> bool:
        return self.note in NOTES[-2:]

    def within(self, category: str) -> bool:
        return category in (self.category, self.category.split(":")[0])


@dataclass(frozen=True)
class Order:
    payee: str
    cents: int
    category: str
    day: int
    last: date
    every: int = 1
    until: date | None = None

    def due(self) -> list[date]:
        """Every payment of the next few years."""
        days = [self.last.replace(day=1) + n * DAY for n in range(1200)]
        monthly = [day for day in days if day.day == min(self.day, calendar.monthrange(day.year, day.month)[1])]
        return [day for day in monthly[self.every :: self.every] if day <= (self.until or day)]


@dataclass(frozen=True)
class Envelope:
    category: str
    since: str
    opening: int
    carry: str
    cap: int | None = None


def money(cents: int) -> str:
    return f"{cents / 100:.2f}"


def listing(entries: list[Entry]) -> list[str]:
    return [entry.line for entry in sorted(entries, key=lambda entry: (entry.day, entry.number))]


def figures(name: str, *amounts: int) -> str:
    return "\t".join([name, *map(money, amounts)])


@dataclass
class Books:
    entries: list[Entry] = field(default_factory=list)
    highest: int = 0
    budgets: dict[str, dict[str, int]] = field(default_factory=dict)
    orders: list[Order] = field(default_factory=list)
    envelopes: list[Envelope] = field(default_factory=list)

    def enter(self, day: date, cents: int, category: str, payee: str, note: str = "") -> Entry:
        self.highest += 1
        self.entries.append(Entry(self.highest, day, cents, category, payee, note))
        return self.entries[-1]

    def budget(self, category: str, month: str) -> int:
        return max((item for item in self.budgets.get(category, {}).items() if item[0] <= month), default=("", 0))[1]

    def spending(self, month: str) -> dict[str, int]:
        spent: dict[str, int] = {}
        for entry in self.entries:
            if entry.day.isoformat().startswith(month):
                top = entry.category.split(":")[0]
                spent[top] = spent.get(top, 0) - entry.cents
        return spent

    def report(self, month: str) -> list[str]:
        spent = self.spending(month)
        names = sorted({*spent, *(name for name in self.budgets if self.budget(name, month))} - {"income", "transfer"})
        rows = [(name, self.budget(name, month), spent.get(name, 0)) for name in names]
        rows.append(("total", sum(row[1] for row in rows), sum(row[2] for row in rows)))
        return [figures(name, budget, used, budget - used) for name, budget, used in rows]

    def sheet(self, month: str) -> list[str]:
        months = [name for year in range(2022, 2026) for n in range(1, 13) if (name := f"{year}-{n:02}") <= month]
        spent = {name: self.spending(name) for name in months}
        lines, buffer = [], 0
        for envelope in sorted(self.envelopes, key=lambda envelope: envelope.category):
            flows = [
                (self.budget(envelope.category, m), spent[m].get(envelope.category, 0))
                for m in months
                if m >= envelope.since
            ]
            held = envelope.opening
            for budget, used in flows[:-1]:
                closing = held + budget - used
                held = {"all": closing, "surplus": max(closing, 0), "none": 0}[envelope.carry]
                held = min(held, envelope.cap or held)
            if flows:
                buffer += envelope.opening + sum(budget - used for budget, used in flows[:-1]) - held
                budget, used = flows[-1]
                lines.append(figures(envelope.category, held, budget, used, held + budget - used))
        return [*lines, figures("buffer", buffer)]


def household(rng: random.Random, small: bool) -> Books:
    books = Books()
    for n in range(0, (date(2024, 11, 1) - date(2020, 1, 1)).days, 9 if small else 1):
        day = date(2020, 1, 1) + n * DAY
        if day.day == 25:
            books.enter(day, rng.randrange(31_000, 34_000) * 10, "income", "Salary")
        for _ in range(rng.randrange(1, 3)):
            category = rng.choice(list(SHOPS))
            # No amount here ends in 7, which is kept for what the statements show.
            cents = int(rng.random() ** 2 * 900) * 10 + rng.choice([1, 2, 3, 4, 5, 6, 8, 9, 10])
            sign = 1 if category.startswith("income") or rng.random() < 0.05 else -1
            # Numbers that are passed over went to entries that were deleted.
            books.highest += day.year > 2021 and rng.random() < 0.02
            dated = day - rng.choice([0, 0, 0, 2]) * DAY
            # The first format had no notes. Nothing in `fun` is locked, so that moving it tests only the move.
            note = rng.choice(NOTES[:-2] if category.startswith("fun") else NOTES) if dated.year > 2021 else ""
            books.enter(dated, sign * cents, category, rng.choice(SHOPS[category]), note)
    for category in ("food", "travel", "clothes", "children", "fun", "health", "holiday"):
        months = [
            "2020-01",
            f"2021-0{rng.randint(2, 9)}",
            "2022-11",
            "2023-09",
            "2023-10",
            f"2024-0{rng.randint(2, 8)}",
        ]
        books.budgets[category] = {month: rng.randrange(6000, 32_000) for month in months}
    books.budgets["holiday"]["2024-09"] = 0
    books.orders = [
        Order("Landlord", -rng.randrange(9000, 12_000) * 10, "rent", 31, date(2024, 10, 29)),
        Order("Swim club", -rng.randrange(200, 400) * 10 - 9, "children:sport", rng.randint(2, 27), date(2024, 9, 1)),
        Order("Gym", -1999, "health", 15, date(2024, 6, 15), until=date(2024, 6, 30)),
        Order("Nursery", -rng.randrange(300, 400) * 100, "children", 30, date(2024, 10, 28), until=date(2025, 1, 30)),
        Order("Motor insurance", -rng.randrange(1500, 2500) * 10 - 1, "travel", 30, date(2024, 8, 29), every=3),
    ]
    books.envelopes = [
        Envelope("travel", "2023-01", rng.randrange(20_000), "all"),
        Envelope("food", f"2023-0{rng.randint(1, 6)}", 0, "surplus", rng.randrange(50, 150) * 100),
        Envelope("fun", "2022-10", 5000, "none"),
        Envelope("clothes", "2023-07", -rng.randrange(5000), "all", 25_000),
        Envelope("holiday", "2022-06", rng.randrange(90_000), "surplus"),
        Envelope("children", "2024-06", 12_000, "surplus"),
    ]
    return books

"""Lives through a year at the library. People act on the true state, and the journals record only their actions."""

import functools
import itertools
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, NamedTuple

# Days are numbered from the first of January. Due dates run on into the next year.
DATES = [date(2024, 1, 1) + timedelta(day) for day in range(560)]
YEAR, MIDYEAR, LOST_FROM = 366, 181, 274
WEEKDAYS = {"CEN": range(7), "EST": range(6), "HBR": range(1, 6), "RDG": [0, 2, 4, 5]}
HOLIDAYS = [0, 25, 88, 91, 115, 359, 360, 366, 391]
# Extra days, and the percentage of a fine that is paid.
CATEGORIES = {"adult": (0, 100), "junior": (0, 50), "senior": (7, 75), "homebound": (21, 0)}


class Material(NamedTuple):
    days: int
    grace_days: int
    cents_per_day: int
    cap_cents: int


@dataclass(eq=False, slots=True)
class Patron:
    id: str
    category: str
    cards: list[str]
    balance: int = 0
    charges: list[tuple[int, str, str, int]] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Title:
    id: int
    material: str
    price: int
    copies: list["Copy"] = field(default_factory=list)
    holds: list["Hold"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Copy:
    barcode: str
    title: Title
    material: str
    price: int
    on_shelf: bool = True
    loan: "Loan | None" = None
    hold: "Hold | None" = None


@dataclass(eq=False, slots=True)
class Loan:
    copy: Copy
    patron: Patron
    branch: str
    due: int
    renewals: int = 0
    lost_on: int = 0


@dataclass(eq=False, slots=True)
class Hold:
    id: str
    title: Title
    patron: Patron
    branch: str
    state: str = "waiting"
    suspended: int = -1
    copy: Copy | None = None
    until: int = 0


class Event(NamedTuple):
    day: int
    second: int
    action: str
    branch: str
    patron: Patron | None
    subject: Any
    """A copy, a hold, or an amount in cents."""


@dataclass
class Snapshot:
    """The ledger's answers, with dates as text."""

    as_of: date
    loans: dict[str, list[dict[str, Any]]]
    charges: dict[str, list[dict[str, Any]]]
    balance: dict[str, int]
    holds: dict[str, list[dict[str, Any]]]


class Library:
    def __init__(self, seed: int, edge: bool) -> None:
        self.rng = rng = random.Random(seed)
        self.careless = edge
        self.scale = 1 if edge else 20
        self.materials = {
            "book": Material(21, 2, rng.choice([15, 25, 35]), rng.choice([500, 750])),
            "dvd": Material(7, 0, rng.choice([55, 75]), 900),
            "magazine": Material(14, 1, rng.choice([10, 15]), 245),
            "express": Material(rng.choice([7, 10]), 0, 100, 1500),
        }
        self.works = {branch: rng.randint(40, 320) for branch in WEEKDAYS}
        self.open = {
            branch: [
                when.weekday() in weekdays and day not in HOLIDAYS and not 0 <= day - self.works[branch] < 9
                for day, when in enumerate(DATES)
            ]
            for branch, weekdays in WEEKDAYS.items()
        }
        cards = (f"2900{number:07}" for number in rng.sample(range(10**7), 900 * self.scale))
        self.patrons = [
            Patron(f"P{number:05}", category, list(itertools.islice(cards, rng.choice([1, 1, 1, 2, 3]))))
            for number, category in enumerate(rng.choices(list(CATEGORIES), [12, 4, 3, 1], k=300 * self.scale), 1)
        ]
        self.titles: list[Title] = []
        self.copies: list[Copy] = []
        for number in range(1, 450 * self.scale + 1):
            title = Title(number, rng.choice(["book"] * 5 + ["dvd", "magazine"]), rng.randint(8, 60) * 100 - 5)
            for _ in range(rng.randint(1, 4)):
                material = "express" if rng.random() < 0.05 else title.material
                price = title.price + 1200 * (rng.random() < 0.1)
                title.copies.append(Copy(f"3900{len(self.copies) * 7 + 1000:07}", title, material, price))
                self.copies.append(title.copies[-1])
            self.titles.append(title)
        self.day = self.second = 0
        self.branches: list[str] = []
        self.hold_ids = (f"H{number:06}" for number in itertools.count(1))
        self.agenda: dict[int, list[Callable[[], None]]] = defaultdict(list)
        self.nightly: dict[int, list[Loan | Hold]] = defaultdict(list)
        self.events: list[Event] = []

    def note(self, action: str, patron: Patron | None, subject: object, branch: str = "") -> str:
        branch = branch or self.rng.choice(self.branches)
        self.events.append(Event(self.day, self.second, action, branch, patron, subject))
        return branch

    def later(self, day: int, action: Callable[[Any], None], subject: object) -> None:
        self.agenda[max(day, self.day + 1)].append(functools.partial(action, subject))

    def charge(self, loan: Loan, kind: str, cents: int) -> None:
        if cents:
            loan.patron.charges.append((self.day, loan.copy.barcode, kind, cents))
            loan.patron.balance += cents
            if self.rng.random() < 0.6:
                self.later(self.day + self.rng.randrange(30), self.pay, loan.patron)

    def pay(self, patron: Patron) -> None:
        if patron.balance > 0:
            cents = min(patron.balance, self.rng.choice([200, 1000, 5000]))
            patron.balance -= cents
            self.note("waive" if self.rng.random() < 0.1 else "pay", patron, cents)

    def fine(self, loan: Loan, returned: int) -> None:
        terms, late = self.materials[loan.copy.material], sum(self.open[loan.branch][loan.due + 1 : returned + 1])
        if returned > loan.due and late > terms.grace_days:
            percent = CATEGORIES[loan.patron.category][1]
            self.charge(loan, "overdue", min(terms.cap_cents, late * terms.cents_per_day) * percent // 100)

    def extend(self, loan: Loan) -> None:
        period = self.materials[loan.copy.material].days + CATEGORIES[loan.patron.category][0]
        loan.due = self.open[loan.branch].index(True, max(loan.due, self.day) + period)
        self.nightly[max(loan.due + 45, LOST_FROM)].append(loan)
        luck = self.rng.random()
        lateness = luck * 15 - 11 if luck < 0.9 else (luck - 0.9) * 250 if luck < 0.985 else (luck - 0.983) * 12000
        self.later(loan.due + int(lateness), self.bring_back, loan)

    def close(self, copy: Copy, returned: int) -> None:
        if (loan := copy.loan) and loan.lost_on:
            self.charge(loan, "found", -(copy.price // (1 if self.day - loan.lost_on <= 30 else 2)))
        elif loan:
            self.fine(loan, returned)
        copy.loan = None

    def offer(self, copy: Copy) -> None:
        eligible = (hold for hold in copy.title.holds if hold.state == "waiting" and hold.suspended < self.day)
        copy.hold = hold = next(eligible, None)
        copy.on_shelf = not hold
        if hold:
            open_days = (day for day in itertools.count(self.day + 1) if self.open[hold.branch][day])
            hold.state, hold.copy, hold.until = "ready", copy, next(itertools.islice(open_days, 4, None))
            self.nightly[hold.until].append(hold)
            self.later(self.day + self.rng.randint(1, 9), self.visit, hold)

    def settle(self, hold: Hold, state: str) -> None:
        copy, hold.copy, hold.state = hold.copy, None, state
        if copy:
            self.offer(copy)

    def lend(self, copy: Copy, patron: Patron) -> None:
        branch = self.note("checkout", patron, copy)
        self.close(copy, self.day)
        if copy.hold:
            copy.hold.state, copy.hold.copy = "waiting", None
        copy.hold, copy.on_shelf, copy.loan = None, False, Loan(copy, patron, branch, self.day)
        self.extend(copy.loan)
        for hold in copy.title.holds:
            if hold.patron is patron and hold.state in ("waiting", "ready"):
                self.settle(hold, "collected")

    def browse(self) -> None:
        while not (copy := self.rng.choice(self.copies)).on_shelf:
            pass
        self.lend(copy, self.rng.choice(self.patrons))

    def bring_back(self, loan: Loan) -> None:
        luck, copy = self.rng.random(), loan.copy
        if luck < 0.25 and loan.renewals < 2 and not loan.lost_on:
            self.note("renew", loan.patron, copy)
            self.fine(loan, self.day)
            loan.renewals += 1
            self.extend(loan)
        elif luck > 0.995:
            copy.on_shelf = True
        else:
            branch = self.note("drop" if luck > 0.85 else "checkin", None, copy)
            back = next(back for back in itertools.count(1) if self.open[branch][self.day - back]) if luck > 0.85 else 0
            self.close(copy, self.day - back)
            self.offer(copy)

    def place_hold(self) -> None:
        rng = self.rng
        title, patron = rng.choice(self.titles[: 45 * self.scale]), rng.choice(self.patrons)
        if all(hold.patron is not patron for hold in title.holds):
            hold = Hold(next(self.hold_ids), title, patron, rng.choice(list(WEEKDAYS)))
            title.holds.append(hold)
            self.note("place", patron, hold)
            self.later(self.day + 1, self.pull, title)
            if rng.random() < 0.3:
                self.later(self.day + rng.randrange(12), rng.choice([self.cancel, self.suspend, self.visit]), hold)

    def pull(self, title: Title) -> None:
        if copy := next((copy for copy in title.copies if copy.on_shelf), None):
            self.note("checkin", None, copy)
            self.close(copy, self.day)
            self.offer(copy)

    def cancel(self, hold: Hold) -> None:
        if hold.state in ("waiting", "ready"):
            self.note("cancel", hold.patron, hold)
            self.settle(hold, "cancelled")

    def suspend(self, hold: Hold) -> None:
        if hold.state == "waiting":
            hold.suspended = self.day + self.rng.randint(3, 40)
            self.note("suspend", hold.patron, hold)

    def visit(self, hold: Hold) -> None:
        luck, shelved = self.rng.random(), [copy for copy in hold.title.copies if copy.on_shelf]
        if hold.state in ("waiting", "ready") and shelved and luck < 0.3:
            self.lend(shelved[0], hold.patron)
        elif hold.copy and luck > 0.9:
            self.note("checkin", None, hold.copy)
        elif hold.copy:
            self.lend(hold.copy, self.rng.choice(self.patrons) if self.careless and luck > 0.6 else hold.patron)

    def live_through(self, day: int) -> None:
        self.day, self.branches = day, [branch for branch in WEEKDAYS if self.open[branch][day]]
        plans = self.agenda.pop(day, [])
        if self.branches:
            plans += [self.browse] * (16 * self.scale) + [self.place_hold] * (3 * self.scale // 2)
            self.rng.shuffle(plans)
            # No two things happen in the same second, so the journals have one order.
            seconds = sorted(self.rng.sample(range(9 * 3600, 19 * 3600), len(plans)))
            for second, plan in zip(seconds, plans, strict=True):
                self.second = second
                plan()
        else:
            self.agenda[day + 1] += plans
        tonight = self.nightly.pop(day, [])
        for hold in sorted((hold for hold in tonight if isinstance(hold, Hold)), key=lambda hold: hold.id):
            if hold.state == "ready" and hold.until == day:
                self.settle(hold, "expired")
        for loan in tonight:
            if isinstance(loan, Loan) and loan.copy.loan is loan and not loan.lost_on and day - loan.due >= 45:
                loan.lost_on = day
                self.fine(loan, day)
                self.charge(loan, "lost", loan.copy.price)

    def snapshot(self) -> Snapshot:
        taken = Snapshot(DATES[self.day], {}, {}, {}, {})
        for patron in self.patrons:
            taken.loans[patron.id], taken.balance[patron.id] = [], patron.balance
            taken.charges[patron.id] = [
                {"date": str(DATES[day]), "barcode": barcode, "kind": kind, "cents": cents}
                for day, barcode, kind, cents in patron.charges
            ]
        for copy in self.copies:
            if (loan := copy.loan) and not loan.lost_on:
                entry = {"barcode": copy.barcode, "due": str(DATES[loan.due]), "renewals": loan.renewals}
                taken.loans[loan.patron.id].append(entry)
        for title in self.titles:
            taken.holds[str(title.id)] = [
                {"id": hold.id, "patron": hold.patron.id, "state": hold.state}
                | {"barcode": hold.copy and hold.copy.barcode, "until": hold.copy and str(DATES[hold.until])}
                for hold in title.holds
            ]
        return taken


@functools.cache
def build(seed: int, edge: bool) -> tuple[Library, Snapshot, Snapshot]:
    """The library after its year, and its ledger at midyear and on a day in December."""
    library = Library(seed, edge)
    wanted, snapshots = (MIDYEAR, library.rng.randint(340, 358)), []
    for day in range(YEAR):
        library.live_through(day)
        if day in wanted:
            snapshots.append(library.snapshot())
    return library, snapshots[0], snapshots[1]

"""The staff, the shifts that they really worked, and what those are worth, counted minute by minute."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

DAY = 1440
SITES = ["bakehouse", "shop", "depot"]
GRADES = ["B1", "B2", "B3", "B4", "B5"]
FIRST_NAMES = ["Ava", "Bao", "Cleo", "Dinesh", "Esi", "Finn", "Gita", "Hemi", "Inés", "Jarrah", "Kofi", "Lucy"]
SURNAMES = ["Nguyen", "Kelly", "Rossi", "Singh", "Tuala", "Walsh", "Yilmaz", "Zhou", "Moss"]


class Person(NamedTuple):
    number: str
    name: str
    login: str
    site: str
    weekly_minutes: int
    keyholder: bool


class Shift(NamedTuple):
    """Start and end are minutes after the midnight that begins the shift's date."""

    start: int
    end: int
    rest: int
    flag: str

    @property
    def paid(self) -> int:
        return self.end - self.start - self.rest


class Period(NamedTuple):
    name: str
    first: date

    def day(self, number: int) -> date:
        return self.first + timedelta(number)

    @property
    def days(self) -> list[date]:
        return [self.day(number) for number in range(14)]

    @property
    def cutoff(self) -> date:
        return self.day(15)

    @property
    def payday(self) -> date:
        return self.day(17)


def clock(minute: int) -> str:
    return f"{minute // 60 % 24:02}:{minute % 60:02}"


def dollars(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"


def in_force[T](history: dict[date, T], day: date) -> T:
    return history[max(since for since in history if since <= day)]


@dataclass
class Bakery:
    periods: list[Period]
    staff: list[Person]
    grades: dict[str, dict[date, str]]
    scale: dict[str, dict[date, int]]
    holidays: dict[date, list[str]]
    roster: dict[tuple[str, date], tuple[int, int]] = field(default_factory=dict)
    leave: set[tuple[str, date]] = field(default_factory=set)
    shifts: dict[tuple[str, date], Shift] = field(default_factory=dict)
    punches: dict[tuple[str, date], list[tuple[int, str]]] = field(default_factory=dict)

    def earnings(self, person: Person, period: Period) -> Counter[str]:
        """Minutes of each kind, and amounts in cents."""
        total: Counter[str] = Counter()
        ordinary: dict[int, int] = defaultdict(int)
        for index, day in enumerate(period.days):
            rate = in_force(self.scale[in_force(self.grades[person.number], day)], day)
            kinds = ["leave"] * (person.weekly_minutes // 5) if (person.number, day) in self.leave else []
            if shift := self.shifts.get((person.number, day)):
                holiday = person.site in self.holidays.get(day, [])
                for minute in range(shift.paid):
                    if holiday or minute >= 720:
                        kinds.append("double")
                    elif minute >= 480 or ordinary[index // 7] == 2400:
                        kinds.append("overtime")
                    else:
                        kinds.append("ordinary")
                        ordinary[index // 7] += 1
                if not 240 <= shift.start < 1200:
                    total["night"] += 2 * shift.paid * in_force(self.scale["NIGHT"], day)
                if person.keyholder and shift.start < 360 and shift.flag != "missing_in":
                    total["allowance"] += 640
            total.update(kinds)
            total["wages"] += rate * (2 * len(kinds) + kinds.count("overtime") + 2 * kinds.count("double"))
        # So far these two are in 120ths of a cent: half rates, by the minute.
        for amount in ("wages", "night"):
            total[amount] = (total[amount] + 60) // 120
        total["gross"] = total["wages"] + total["night"] + total["allowance"]
        return total


def work(rng: random.Random, start: int, end: int, rostered: bool) -> tuple[Shift, list[tuple[int, str]]]:
    """Decide what a shift is paid, and then punch the clock to match."""
    flag = rng.choices(["", "missing_in", "missing_out"], [88, 6, 6])[0] if rostered else "unrostered"
    came, left = start - rng.randint(0, 15), end + rng.randint(0, 10)
    if not rostered or (flag != "missing_in" and rng.random() < 0.25):
        start = came = start + rng.choice([-rng.randint(16, 45), rng.randint(1, 40)])
    if not rostered or (flag != "missing_out" and rng.random() < 0.3):
        end = left = end + rng.choice([-rng.randint(1, 50), rng.randint(11, 40), rng.randint(41, 220)])
    punches = [(at, kind) for at, kind in ((came, "in"), (left, "out")) if flag != f"missing_{kind}"]
    rest = 30 if end - start > 360 else 0
    habit, pause = rng.random(), (start + end) // 2 - 20
    if habit < 0.5:
        rest = rng.randint(12, 55)
        punches += [(pause, "break_start"), (pause + rest, "break_end")]
    elif habit < 0.58:
        punches.append((pause, rng.choice(["break_start", "break_end"])))
    return Shift(start, end, rest, flag), punches


def invent(seed: int) -> Bakery:
    rng = random.Random(seed)
    first = date(2024, 1, 1) + timedelta(weeks=rng.randrange(52, 90))
    fortnight = first.isocalendar().week // 2 + 1
    periods = [Period(f"{first.year}-F{fortnight + n:02}", first + timedelta(14 * n)) for n in range(4)]
    days = [day for period in periods for day in period.days]
    long_ago = first - timedelta(300)

    names = rng.sample([(given, family) for given in FIRST_NAMES for family in SURNAMES], 70)
    staff = []
    for number, (given, family) in zip(sorted(rng.sample(range(20, 1500), 70)), names, strict=True):
        login, weekly = (given[0] + family).lower(), rng.choice([2280, 2400, 1800, 1350])
        staff.append(Person(f"E{number:04}", f"{given} {family}", login, rng.choice(SITES), weekly, rng.random() < 0.3))
    grades = {person.number: {long_ago: rng.choice(GRADES[:-1])} for person in staff}
    for person in rng.sample(staff, 20):
        grades[person.number][rng.choice(days)] = GRADES[GRADES.index(grades[person.number][long_ago]) + 1]
    scale = {grade: {long_ago: 2400 + 230 * n + rng.randrange(99)} for n, grade in enumerate(GRADES)}
    scale["NIGHT"] = {long_ago: rng.randint(280, 390)}
    rise = days[rng.randint(16, 25)]
    for history in scale.values():
        history[rise] = history[long_ago] * 1035 // 1000
    holidays = {
        period.day(week + rng.randrange(5)): sites
        for period in periods
        for week, sites in ((0, SITES), (7, rng.sample(SITES, rng.randint(1, 2))))
    }

    bakery = Bakery(periods, staff, grades, scale, holidays)
    for index, person in enumerate(staff):
        usual = 60 * rng.choice([3, 5, 6, 9, 14, 20, 22])
        busy = 0.85 if person.weekly_minutes > 2000 else 0.55
        # Every twelfth person leaves before the third period.
        for day in days[: rng.randint(18, 27)] if index % 12 == 5 else days:
            key, luck = (person.number, day), rng.random()
            start = usual + 30 * rng.randint(-2, 2)
            end = start + rng.choice([240, 360, 450, 480, 510, 510, 540, 600])
            if luck < 0.04 and day not in holidays:
                bakery.leave.add(key)
                continue
            if luck < busy:
                bakery.roster[key] = start, end
            if rng.random() < (0.97 if luck < busy else 0.1):
                bakery.shifts[key], bakery.punches[key] = work(rng, start, end, rostered=luck < busy)
    return bakery

"""The co-operative's members, meters and prices. Time is a count of half hours, and energy is whole watt-hours."""

import random
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta

DAY, HALF_HOUR = timedelta(days=1), timedelta(minutes=30)
PLANS = ["HOME", "NIGHTOWL", "HERITAGE", "TRADE"]
PROVIDERS = ["southgrid", "lastwerk", "wattle"]

type Readings = dict[int, int]


class Season:
    """Two months to bill and a fortnight before them. The clocks change in the second."""

    def __init__(self, spring: bool) -> None:
        self.first, self.second = (
            (date(2025, 9, 1), date(2025, 10, 1)) if spring else (date(2025, 3, 1), date(2025, 4, 1))
        )
        self.origin = datetime.combine(self.first - 14 * DAY, time())
        self.slots = range(75 * 48)
        # Either change comes at 02:00 standard time.
        self.change_day = date(2025, 10, 5) if spring else date(2025, 4, 6)
        change = self.slot(self.change_day, 2)
        self.local = [self.standard(n) + 2 * HALF_HOUR * ((n >= change) == spring) for n in range(len(self.slots) + 1)]

    def slot(self, day: date, hour: int = 0) -> int:
        return (day - self.origin.date()).days * 48 + 2 * hour

    def standard(self, slot: int) -> datetime:
        return self.origin + slot * HALF_HOUR

    def utc(self, slot: int) -> datetime:
        return (self.standard(slot) - 20 * HALF_HOUR).replace(tzinfo=UTC)


@dataclass(frozen=True)
class Tariff:
    plan: str
    since: date
    prices: dict[str, int]
    """In hundredths of a cent."""
    hours: dict[str, list[tuple[str, int, int]]]
    """By period: the kind of day, and the half hours of the day at which a span starts and ends."""

    @property
    def name(self) -> str:
        return f"{self.plan} {self.since}"


@dataclass
class Meter:
    id: str
    serial: str
    provider: str
    multiplier: int
    used: Readings
    exported: Readings
    gaps: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class Account:
    id: str
    meter: Meter
    plans: list[tuple[date, str]]
    moved_in: date
    moved_out: date | None
    hardship: bool


@dataclass(frozen=True)
class Notice:
    meter: Meter
    kind: str
    slots: range
    status: str = "final"
    channel: str = "import"
    values: tuple[int, ...] = ()
    permille: int = 1000


class Cooperative:
    def __init__(self, seed: int, edge: bool) -> None:
        self.rng = rng = random.Random(seed)
        self.season = season = Season(spring=edge)
        self.holidays = [
            (season.first + 9 * DAY, "Labour Day", "VIC TAS"),
            (season.first + 2 * DAY, "Show Day", "WA"),
            (season.second + (rng.randrange(2) + 1) * DAY, "Founders' Day", "NSW ACT"),
            (season.second + 20 * DAY, "Autumn Holiday" if not edge else "Spring Holiday", "all"),
            (season.change_day + rng.randrange(16, 20) * DAY, "Cup Day", "VIC"),
        ]
        self.tariffs = [tariff for plan in PLANS for tariff in self.price_list(plan)]
        self.meters = [self.meter(n) for n in range(9 if edge else 24)]
        numbers = iter(rng.sample(range(10_000, 99_999), 50))
        self.accounts = []
        for n, meter in enumerate(self.meters):
            start = season.second if meter.provider == "wattle" else date(2024, 1, 1) + rng.randrange(300) * DAY
            plans = [(date.min, PLANS[n % 4])]
            if n % 5 == 2:
                plans.append((season.second + rng.randrange(8, 25) * DAY, PLANS[(n + 1) % 4]))
            end = None
            if n in (1, 6, 9, 16):
                end = (season.first if n < 7 else season.second) + rng.randrange(8, 22) * DAY
                newcomer = Account(
                    f"MV-{next(numbers)}", meter, [(date.min, "HOME")], end + n % 2 * 3 * DAY, None, False
                )
                self.accounts.append(newcomer)
            self.accounts.append(Account(f"MV-{next(numbers)}", meter, plans, start, end, n in (3, 4, 11, 19)))
        self.notices = [notice for n, meter in enumerate(self.meters) for notice in self.audit(n, meter)]

    def price_list(self, plan: str) -> list[Tariff]:
        rng = self.rng
        usual = {"supply": 9000, "peak": 3800, "shoulder": 2400, "offpeak": 1500}
        prices = {item: price + rng.randrange(700) for item, price in usual.items()}
        evening = rng.choice([30, 31, 32])
        hours = {
            "HOME": {"peak": [("workdays", evening, 42)], "offpeak": [("everyday", 44, 14), ("restdays", 22, 28)]},
            "NIGHTOWL": {"peak": [("workdays", 14, 18), ("everyday", 34, 40)], "offpeak": [("everyday", 0, 5)]},
            "HERITAGE": {"peak": [("workdays", 14, evening + 10)], "offpeak": [("everyday", 46, 14)]},
            "TRADE": {"peak": [("workdays", 18, evening + 6)], "offpeak": [("workdays", 42, 12), ("restdays", 0, 48)]},
        }[plan]
        first = Tariff(plan, date(2025, 1, 1), prices, hours)
        added = {"demand": rng.randrange(2000, 4000)} if plan in ("TRADE", "NIGHTOWL") else {}
        added |= {"feed_in": rng.randrange(330, 700)} if plan != "HERITAGE" else {}
        second = replace(first, since=self.season.second, prices=prices | added)
        dearer = second.prices | {item: prices[item] + rng.randrange(50, 300) for item in ("peak", "shoulder")}
        later_hours = hours | ({"peak": [("workdays", evening + 2, 43)]} if plan == "HOME" else {})
        third = Tariff(plan, self.season.second + rng.randrange(10, 20) * DAY, dearer, later_hours)
        return [first, second, third] if added else [first]

    def meter(self, n: int) -> Meter:
        rng, season, provider = self.rng, self.season, PROVIDERS[n % 3]
        slots = [s for s in season.slots if provider != "wattle" or season.local[s].date() >= season.second]
        large = n % 8 == 7
        used = {
            s: 20 + int(rng.random() ** 2 * (300 if large else 900)) * (1 + (season.local[s].hour > 16)) for s in slots
        }
        exported = {}
        if provider == "wattle" or n % 6 == 0:
            exported = {s: int(rng.random() * 1900) * (8 <= season.local[s].hour < 17) for s in slots}
        meter = Meter(
            f"61{rng.randrange(10**8):08}", f"LW{rng.randrange(10**6):06}", provider, 20 if large else 1, used, exported
        )
        if n // 3 % 2 == 0:
            # The early hours a week after the clock change, a whole day, and one evening in several weeks.
            sunday = season.slot(season.change_day + 7 * DAY)
            whole = season.slot(season.second + rng.randrange(13, 28) * DAY)
            evening = season.slot(season.second + DAY, 17)
            meter.gaps = {*range(sunday, sunday + 9), *range(whole, whole + 48)}
            meter.gaps |= {evening + week * 7 * 48 + k for week in range(3) for k in range(3)}
        return meter

    def audit(self, n: int, meter: Meter) -> list[Notice]:
        """A meter's corrections, in the order in which they were issued."""
        rng, season = self.rng, self.season
        start = season.slot(season.second + rng.randrange(1, 4) * DAY, rng.randrange(24))

        def values(slots: range, most: int, status: str = "final", channel: str = "import") -> Notice:
            return Notice(meter, "replace", slots, status, channel, tuple(rng.randrange(most) for _ in slots))

        week, fortnight = range(start, start + 7 * 48), range(start + 48, start + 15 * 48)
        before = range(season.slot(season.second - 7 * DAY), season.slot(season.second - 2 * DAY))
        if n in (3, 11):
            return [values(week, 3500)]
        return [
            [values(fortnight, 2500), values(week, 300)],
            [values(before, 4000), values(week, 5000, "provisional")],
            [Notice(meter, "void", week), values(week[:20], 900, channel="export")],
            [Notice(meter, "scale", fortnight, permille=925)],
            [values(week, 600), Notice(meter, "scale", fortnight, permille=875)],
            [Notice(meter, "scale", week, permille=1015), Notice(meter, "void", fortnight, "withdrawn")],
            [Notice(meter, "scale", fortnight, permille=1250), values(week[:30], 900)],
            [values(week[:40], 300)] if n > 7 else [],
        ][n % 8 if meter.exported or n % 8 != 2 else 3]

"""What each supply really used, and which meter was on it."""

import random
from dataclasses import dataclass, field
from datetime import date, timedelta

# Digits, and litres to a step.
MODELS = [(6, 1), (5, 10), (4, 100), (7, 1), (5, 100)]
WEEKDAYS = {"school": 5, "office": 5, "depot": 6, "care home": 7}
PLACES = [
    "Fenby",
    "Aldwick",
    "Marsh End",
    "Corley",
    "St Osyth's",
    "Harrowgate",
    "Nether Tay",
    "Brill",
    "Oxcombe",
    "Wray",
]


@dataclass
class Meter:
    serial: str
    digits: int
    step: int
    network: str
    opening: int
    final: int = 0
    fitted: int = 0
    """The day of the exchange that brought it, if one did."""
    closings: dict[int, int] = field(default_factory=dict)
    """The readings that get through, in steps, by day."""


@dataclass
class Day:
    number: int
    litres: int
    is_open: bool
    event: str
    """`gap`, `exchange`, `rollover` or `plain`."""


@dataclass
class Supply:
    code: str
    site: str
    calendar: str
    meters: list[Meter] = field(default_factory=list)
    days: list[Day] = field(default_factory=list)


@dataclass
class World:
    start: date
    length: int
    closures: dict[str, list[tuple[int, int]]]
    supplies: list[Supply] = field(default_factory=list)

    def date(self, day: int) -> date:
        return self.start + timedelta(day)

    def is_open(self, calendar: str, day: int) -> bool:
        shut = any(first <= day <= last for first, last in self.closures[calendar])
        return self.date(day).weekday() < WEEKDAYS[calendar] and not shut


def demand(rng: random.Random, world: World, calendar: str, trouble: int) -> list[int]:
    usual, idle = rng.randint(700, 3600), rng.choice([0, 0.05, 0.3])
    litres = [
        int(usual * (1 if world.is_open(calendar, day) else idle) * rng.uniform(0.85, 1.15))
        for day in range(world.length + 1)
    ]
    first = rng.randint(40, world.length - 35)
    days, extra = {
        0: (range(first, first + rng.randint(4, 30)), usual),
        1: (range(first, first + rng.randint(1, 2)), rng.randint(1200, 6000)),
        2: (range(world.length - rng.randint(5, 20), world.length + 1), usual),
        3: (range(first, first + rng.randint(3, 14)), -10 * usual),
        4: (range(first, first + 20), usual // 3),
    }.get(trouble, (range(0), 0))
    for day in days:
        litres[day] = max(0, litres[day] + extra)
    return litres


def connect(rng: random.Random, world: World, supply: Supply, index: int, edge: bool) -> None:
    def new_meter(fitted: int) -> Meter:
        digits, step = rng.choice(MODELS)
        serial = f"{rng.choice('HKT')}{rng.randint(14, 24)}M{index:03}{len(supply.meters)}{rng.randrange(100):02}"
        opening = rng.randrange(40) if fitted else 10**digits - rng.randint(20_000, 600_000) // step
        supply.meters.append(Meter(serial, digits, step, rng.choice(["aquanet", "flowlink"]), opening, fitted=fitted))
        return supply.meters[-1]

    litres = demand(rng, world, supply.calendar, index % 7)
    first, last = rng.choice([0, 0, rng.randint(1, 12)]), world.length - rng.choice([0, 0, 0, 2])
    exchanges = [rng.randint(30, 50), rng.randint(65, last - 10)][: [0, 1, 0, 2, 0][index % 5]]
    outages = rng.sample(range(20, last - 10, 9), 3)
    silent = {day + offset for day in outages for offset in range(rng.randint(1, 5))}
    if exchanges:
        # Half of the first exchanges happen while the radio is down.
        silent -= set(range(exchanges[0] - 3, exchanges[0] + 4))
        silent |= {exchanges[0] - 1, exchanges[0], exchanges[0] + 1} if index % 2 else set()

    meter = new_meter(0)
    meter.closings[first] = meter.opening
    # A register that never rolls over, in litres. Water below one step stays in it until it adds up.
    volume = meter.opening * meter.step
    unread: list[Day] = []
    for number in range(first + 1, last + 1):
        day = Day(number, 0, world.is_open(supply.calendar, number), "plain")
        morning = litres[number] // 3
        for part in morning, litres[number] - morning:
            before, volume = volume // meter.step, volume + part
            day.litres += (volume // meter.step - before) * meter.step
            if day.event == "plain" and before // 10**meter.digits != volume // meter.step // 10**meter.digits:
                day.event = "rollover"
            if number in exchanges and meter.fitted != number:
                meter.final = volume // meter.step % 10**meter.digits
                meter = new_meter(number)
                volume, day.event = meter.opening * meter.step, "exchange"
        supply.days.append(day)
        unread.append(day)
        if number not in silent:
            meter.closings[number] = volume // meter.step % 10**meter.digits
            share(unread)
            unread = []
        elif edge and (good := meter.closings.get(number - len(unread), 0)) > 100:
            # Misreads: each is above the one before, yet below the last good reading.
            meter.closings[number] = good - 50 + len(unread)


def share(days: list[Day]) -> None:
    if len(days) > 1:
        left = sum(day.litres for day in days)
        for position, day in enumerate(days):
            day.litres, day.event = -(-left // (len(days) - position)), "gap"
            left -= day.litres


def build(rng: random.Random, edge: bool) -> World:
    length = 110 if edge else 240
    closures = {
        name: [(day, day + (8 if name == "school" else 1)) for day in range(rng.randint(25, 45), length, 55)]
        for name in WEEKDAYS
    }
    world = World(date(2024, 1, 1) + timedelta(rng.randrange(200)), length, closures | {"care home": []})
    for index, number in enumerate(rng.sample(range(100, 2000), 14 if edge else 120)):
        calendar = list(WEEKDAYS)[index % 4]
        site = f"{PLACES[index // 4 % 10]} {['', 'North ', 'South '][index // 40]}{calendar.title()}"
        world.supplies.append(Supply(f"WS-{number:04}", site, calendar))
        connect(rng, world, world.supplies[-1], index, edge)
    return world

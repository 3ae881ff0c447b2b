"""Invents a season, and publishes it in each airline's own way."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from pathlib import Path
from zoneinfo import ZoneInfo

from network import AIRPORTS, Connections, Flight, local, minutes

from kit import write, write_csv, write_json

HUBS = {"KV": ["LHR", "LGW"], "TZ": ["ORD", "JFK", "YYZ"], "OY": ["FRA", "IST"]}
CLOCK_CHANGES = [date(2025, 3, 9), date(2025, 3, 30), date(2025, 10, 26), date(2025, 11, 2), date(2026, 3, 29)]
WEEKS = {"daily": "1234567", "Mo-Fr": "12345", "Mo,We,Fr-Su": "13567", "Tu,Th,Sa": "246", "Mo-Th,Su": "12347"}
DAY_NAMES = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


@dataclass(frozen=True)
class Line:
    """A line of a timetable, around a sample flight on its first date."""

    airline: str
    number: int
    origin: str
    destination: str
    leaves: datetime
    lands: datetime
    last: date
    week: str
    fare: int
    skipped: tuple[date, ...] = ()

    def flights(self, rate: int) -> Iterator[Flight]:
        # Adding days keeps the wall clock, which is UTC for Orrery and local for the others.
        for shift in map(timedelta, range((self.last - self.leaves.date()).days + 1)):
            leaves, lands = self.leaves + shift, self.lands + shift
            if str(leaves.isoweekday()) in WEEKS[self.week] and leaves.date() not in self.skipped:
                day, cents = local(minutes(leaves), self.origin).date(), (self.fare * rate + 5000) // 10_000
                route = self.origin, self.destination
                yield Flight(self.airline, self.number, day, *route, minutes(leaves), minutes(lands), cents)


def invent_line(rng: random.Random, airline: str, number: int, origin: str, destination: str, first: date) -> Line:
    here, there = AIRPORTS[origin], AIRPORTS[destination]
    block = 5 * round(13 + math.hypot(here.north - there.north, 0.65 * (here.east - there.east)) * 1.5)
    while True:
        leaves = datetime.combine(first, time(rng.randint(6, 21), 5 * rng.randrange(12)), ZoneInfo(here.zone))
        lands = local(minutes(leaves) + block, destination)
        # Clocks change in the small hours, where a local time could be missing or come twice.
        if not 1 <= lands.hour <= 3:
            break
    if airline == "OY":
        leaves, lands = leaves.astimezone(UTC), lands.astimezone(UTC)
    week = rng.choices(list(WEEKS), [9, 1, 1, 1, 1])[0]
    fare = 1000 * round(block * rng.uniform(0.05, 0.11)) + rng.choice([900, 950])
    return Line(airline, number, origin, destination, leaves, lands, first + timedelta(11), week, fare)


def invent_lines(rng: random.Random, first: date) -> list[Line]:
    lines = []
    for airline, hubs in HUBS.items():
        numbers = rng.sample(range(2, 990), 300)
        for hub in hubs:
            spokes = [code for code in AIRPORTS if AIRPORTS[code].city != AIRPORTS[hub].city]
            for spoke in rng.sample(spokes, 10):
                for route in [(hub, spoke), (spoke, hub)] * rng.randint(1, 2):
                    line = invent_line(rng, airline, numbers.pop(), *route, first)
                    if airline == "KV" and rng.random() < 0.2:
                        change = first + timedelta(rng.randint(3, 8))
                        later = invent_line(rng, airline, line.number, *route, change)
                        lines.append(replace(later, last=line.last))
                        line = replace(line, last=change - timedelta(1))
                    if airline == "TZ" and rng.random() < 0.2:
                        line = replace(line, skipped=tuple(first + timedelta(n) for n in rng.sample(range(12), 2)))
                    lines.append(line)
    return sorted(lines, key=lambda line: (line.airline, line.number, line.leaves))


def kestrel(lines: list[Line], codeshares: dict[int, int]) -> str:
    records = ["1 KESTREL AIRWAYS SEASONAL SCHEDULE  LOCAL TIMES"]
    for line in lines:
        days = "".join(day if day in WEEKS[line.week] else " " for day in "1234567")
        later = (line.lands.date() - line.leaves.date()).days or " "
        records.append(
            f"3 KV {line.number:04} {line.leaves:%d%b%y}{line.last:%d%b%y} {days} {line.origin}{line.leaves:%H%M} "
            f"{line.destination}{line.lands:%H%M}{later} {line.fare:07}".upper()
        )
    records += [f"4 KV {sold_as:04} TZ {number:04}" for number, sold_as in codeshares.items()]
    return "\r\n".join([*records, f"5 KV {len(records) + 1:06} RECORDS", ""])


def tamarack(lines: list[Line]) -> object:
    def entry(line: Line) -> dict[str, object]:
        skipped = {"except": [f"{day:%m/%d/%Y}" for day in sorted(line.skipped)]} if line.skipped else {}
        return {
            "flight": f"TZ {line.number}",
            "depart": {"airport": line.origin, "time": f"{line.leaves:%-I:%M %p}"},
            "arrive": {"airport": line.destination, "time": f"{line.lands:%-I:%M %p}"},
            "effective": f"{line.leaves:%m/%d/%Y} - {line.last:%m/%d/%Y}",
            "days": [DAY_NAMES[int(day) - 1] for day in WEEKS[line.week]],
            **skipped,
            "fare": f"${line.fare / 100:,.2f}",
        }

    return {"carrier": "Tamarack Air", "schedule": [entry(line) for line in lines]}


def orrery_row(line: Line) -> list[str]:
    block = minutes(line.lands) - minutes(line.leaves)
    return [
        f"OY{line.number:03}",
        f"{line.origin}-{line.destination}",
        f"{line.leaves:%d.%m.%Y}",
        f"{line.last:%d.%m.%Y}",
        line.week,
        f"{line.leaves:%H:%M}",
        f"{block // 60}h{block % 60:02}",
        f"{line.fare / 100:.2f}".replace(".", ","),
    ]


def write_timetables(inputs: Path, rng: random.Random) -> tuple[list[Flight], dict[int, int], date]:
    """Returns the flights, Kestrel's numbers for Tamarack's flights, and the day on which clocks change."""
    change = rng.choice(CLOCK_CHANGES)
    lines = invent_lines(rng, change - timedelta(5))
    # Every season has a four-figure fare in dollars, so that the thousands separator is never a surprise.
    lines[-1] = replace(lines[-1], fare=104_900)
    of = {airline: [line for line in lines if line.airline == airline] for airline in HUBS}
    codeshares = {line.number: 7000 + index for index, line in enumerate(of["TZ"][::2])}
    write(inputs / "timetables/kestrel.ssim", kestrel(of["KV"], codeshares))
    write_json(inputs / "timetables/tamarack.json", tamarack(of["TZ"]))
    header = ["flight", "route", "valid_from", "valid_to", "days", "std", "block", "fare"]
    write_csv(inputs / "timetables/orrery.csv", header, map(orrery_row, of["OY"]), delimiter=";")
    rates = {"KV": rng.randint(11_400, 12_100), "TZ": rng.randint(8600, 9500), "OY": 10_000}
    shown = [(code, f"{rate / 10_000:.4f}") for code, rate in zip(["GBP", "USD", "EUR"], rates.values(), strict=True)]
    write_csv(inputs / "rates.csv", ["currency", "euros"], shown)
    places = [(code, *airport[:3]) for code, airport in AIRPORTS.items()]
    write_csv(inputs / "airports.csv", ["code", "city", "country", "timezone"], places)
    return [flight for line in lines for flight in line.flights(rates[line.airline])], codeshares, change


CONNECTIONS = """\
# Minimum connection times, in minutes from landing to take-off.
# KIND is two letters, for the arriving flight and then the departing one:
# D if both its ends are in one country, otherwise I.

[standard]
# AIRPORT KIND MINUTES. The * lines are for when an airport has no line of that kind.
{standard}

[terminals]
# AIRPORT, then each airline's terminal. Airports that are not listed have only one.
{terminals}

[terminal change]
# Minutes added to the standard time when the two airlines use different terminals.
{walk}

[agreed]
# AIRPORT KIND ARRIVING>DEPARTING MINUTES. Where one of these fits, it is the whole minimum:
# it replaces the standard time, and nothing is added for a change of terminal.
{agreed}
"""


def write_connections(inputs: Path, rng: random.Random) -> Connections:
    hubs = [hub for hubs in HUBS.values() for hub in hubs]
    standard = {("*", "DD"): 40, ("*", "DI"): 55, ("*", "ID"): 80, ("*", "II"): 65}
    kinds = [kind for _, kind in standard]
    standard |= {key: 5 * rng.randint(9, 26) for key in product(hubs, kinds) if rng.random() < 0.7}
    agreed = {key: 5 * rng.randint(6, 30) for key in product(hubs, kinds, HUBS, HUBS) if rng.random() < 0.15}
    terminals = {key: rng.choice("123") for key in product(hubs[:-1], HUBS)}
    connections = Connections(standard, agreed, terminals, walk=5 * rng.randint(6, 10))
    text = CONNECTIONS.format(
        standard="\n".join(f"{airport:3} {kind} {needed:3}" for (airport, kind), needed in standard.items()),
        terminals="\n".join(" ".join([hub, *(f"{a}=T{terminals[hub, a]}" for a in HUBS)]) for hub in hubs[:-1]),
        walk=connections.walk,
        agreed="\n".join(f"{airport} {kind} {a}>{b} {needed:3}" for (airport, kind, a, b), needed in agreed.items()),
    )
    write(inputs / "connections.txt", text)
    return connections

"""Airports, dated flights and connections as they really are. Times are minutes since the epoch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

HOUR = 60
DAY = 24 * HOUR


class Airport(NamedTuple):
    city: str
    country: str
    zone: str
    north: int
    east: int


AIRPORTS = {
    "LHR": Airport("London", "GB", "Europe/London", 51, 0),
    "LGW": Airport("London", "GB", "Europe/London", 51, 0),
    "EDI": Airport("Edinburgh", "GB", "Europe/London", 56, -3),
    "FRA": Airport("Frankfurt", "DE", "Europe/Berlin", 50, 9),
    "MUC": Airport("Munich", "DE", "Europe/Berlin", 48, 12),
    "LIS": Airport("Lisbon", "PT", "Europe/Lisbon", 39, -9),
    "HEL": Airport("Helsinki", "FI", "Europe/Helsinki", 60, 25),
    "IST": Airport("Istanbul", "TR", "Europe/Istanbul", 41, 29),
    "DEL": Airport("Delhi", "IN", "Asia/Kolkata", 29, 77),
    "KEF": Airport("Reykjavík", "IS", "Atlantic/Reykjavik", 64, -23),
    "JFK": Airport("New York", "US", "America/New_York", 41, -74),
    "EWR": Airport("New York", "US", "America/New_York", 41, -74),
    "ORD": Airport("Chicago", "US", "America/Chicago", 42, -88),
    "SEA": Airport("Seattle", "US", "America/Los_Angeles", 47, -122),
    "YYZ": Airport("Toronto", "CA", "America/Toronto", 44, -80),
    "YYT": Airport("St. John's", "CA", "America/St_Johns", 48, -53),
}


def airports_of(place: str) -> set[str]:
    return {code for code, airport in AIRPORTS.items() if place in (code, airport.city)}


def minutes(moment: datetime) -> int:
    return int(moment.timestamp()) // 60


def local(at: int, airport: str) -> datetime:
    return datetime.fromtimestamp(at * 60, ZoneInfo(AIRPORTS[airport].zone))


def stamp(at: int) -> str:
    return f"{datetime.fromtimestamp(at * 60, UTC):%Y-%m-%dT%H:%MZ}"


def money(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"


class Flight(NamedTuple):
    airline: str
    number: int
    day: date
    origin: str
    destination: str
    departs: int
    arrives: int
    cents: int

    @property
    def id(self) -> str:
        return f"{self.airline}{self.number}/{self.day}"

    @property
    def reach(self) -> str:
        return "D" if AIRPORTS[self.origin].country == AIRPORTS[self.destination].country else "I"


Journey = tuple[Flight, ...]


@dataclass
class Connections:
    standard: dict[tuple[str, str], int]
    """By airport, or `*`, and kind."""
    agreed: dict[tuple[str, str, str, str], int]
    """By airport, kind and the two airlines."""
    terminals: dict[tuple[str, str], str]
    walk: int

    def hold(self, inbound: Flight, onward: Flight) -> bool:
        airport, kind = inbound.destination, inbound.reach + onward.reach
        needed = self.standard.get((airport, kind), self.standard["*", kind])
        if self.terminals.get((airport, inbound.airline)) != self.terminals.get((airport, onward.airline)):
            needed += self.walk
        needed = self.agreed.get((airport, kind, inbound.airline, onward.airline), needed)
        return airport == onward.origin and onward.departs - inbound.arrives >= needed


def journeys(
    firsts: Iterable[Flight], flights: Iterable[Flight], connections: Connections, longest_wait: int, shunned: set[str]
) -> Iterator[Journey]:
    """Every journey of one to three flights, by brute force."""
    leaving = defaultdict(list)
    for flight in flights:
        if AIRPORTS[flight.origin].country not in shunned:
            leaving[flight.origin].append(flight)
    found: list[Journey] = [(flight,) for flight in firsts]
    for _ in range(2):
        yield from found
        found = [
            (*journey, onward)
            for journey in found
            for onward in leaving[journey[-1].destination]
            if 0 < onward.departs - journey[-1].arrives <= longest_wait and connections.hold(journey[-1], onward)
        ]
    yield from found

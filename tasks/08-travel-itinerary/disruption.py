"""The bad day: bookings, what became of their flights, and the seats that are left."""

import random
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path

from network import AIRPORTS, DAY, HOUR, Connections, Flight, Journey, journeys, local, stamp

from kit import write, write_csv

NAMES = ["ADEYEMI/TOLA", "BERG/INGRID", "COSTA/RUI", "DAS/MEERA", "EVANS/HUW", "FUJII/AOI", "GRAY/SAM", "HOLM/LARS"]
TIERS = ["GOLD", "SILVER", ""]


@dataclass(frozen=True)
class Booking:
    locator: str
    booked: Journey
    party: int
    tier: str
    ticketed: int
    saver: bool
    shunned: set[str]


@dataclass
class Disruption:
    now: int
    running: dict[str, Flight]
    """The flights that are not cancelled, as they now are."""
    seats: dict[str, int]
    bookings: list[Booking]
    """In order of priority."""
    connections: Connections

    def feasible(self, booking: Booking) -> Journey:
        """As much of the booking as can still be flown."""
        flights = [self.running[f.id] for f in takewhile(lambda f: f.id in self.running, booking.booked)]
        held = takewhile(lambda pair: self.connections.hold(*pair), pairwise(flights))
        return (*flights[:1], *(onward for _, onward in held))

    def intact(self, booking: Booking) -> bool:
        return [f.destination for f in self.feasible(booking)] == [f.destination for f in booking.booked]

    def taken(self, booking: Booking) -> Journey:
        return tuple(flight for flight in self.feasible(booking) if flight.departs < self.now)


def invent_bookings(rng: random.Random, flights: list[Flight], connections: Connections, now: int) -> list[Booking]:
    near = [flight for flight in flights if now - 12 * HOUR < flight.departs < now + 30 * HOUR]
    firsts = rng.sample([flight for flight in near if flight.departs < now + 8 * HOUR], 90)
    routes = [
        journey
        for journey in journeys(firsts, near, connections, 4 * HOUR, set())
        if len({AIRPORTS[journey[0].origin].city, *(AIRPORTS[f.destination].city for f in journey)}) > len(journey)
    ]
    chosen = rng.choices(routes, [6 / len(journey) ** 2 for journey in routes], k=140)
    bookings = []
    for booked, hours in zip(chosen, rng.sample(range(300, 1200), len(chosen)), strict=True):
        locator = "".join(rng.choices("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=6))
        shunned = set(rng.sample(["US", "GB", "CA", "TR"], rng.choice([0, 0, 1, 2])))
        shunned -= {AIRPORTS[flight.origin].country for flight in booked[1:]}
        party, saver = rng.choice([1, 1, 2, 3, 4]), rng.random() < 0.35
        bookings.append(Booking(locator, booked, party, rng.choice(TIERS), now - hours * HOUR, saver, shunned))
    return bookings


def booking_text(rng: random.Random, booking: Booking, flights: list[Flight], codeshares: dict[int, int]) -> str:
    names = rng.sample(NAMES, booking.party)
    lines = [f"RP/LONWF2100  {booking.locator}"]
    for first in range(0, booking.party, 3):
        lines.append("".join(f"{n:3}.{name}" for n, name in enumerate(names[first : first + 3], first + 1)))
    segments = [(flight, "HK") for flight in booking.booked]
    if rng.random() < 0.2:
        dropped = rng.choice([flight for flight in flights if flight.origin == booking.booked[-1].origin])
        segments.insert(-1, (dropped, "XX"))
    for position, (flight, status) in enumerate(segments, booking.party + 1):
        shared = flight.airline == "TZ" and flight.number in codeshares and rng.random() < 0.6
        sold_as = f"KV{codeshares[flight.number]}" if shared else f"{flight.airline}{flight.number:4}"
        route = flight.origin + flight.destination
        lines.append(f"{position:3}  {sold_as} Y {flight.day:%d%b} {route} {status}{booking.party}".upper())
    lines.append(f"     TK OK {stamp(booking.ticketed)} FARE {'SAVER' if booking.saver else 'FLEX'}")
    if booking.tier:
        lines.append(f"     FQTV {booking.tier}")
    if booking.shunned:
        lines.append(f"     RM NO TRANSIT {'/'.join(sorted(booking.shunned))}")
    return "\n".join(lines) + "\n"


def write_disruption(
    folder: Path,
    rng: random.Random,
    flights: list[Flight],
    connections: Connections,
    codeshares: dict[int, int],
    now: int,
    diversions: bool,
) -> Disruption:
    bookings = invent_bookings(rng, flights, connections, now)
    write(folder / "now.txt", stamp(now) + "\n")
    write(folder / "bookings.txt", "\n".join(booking_text(rng, booking, flights, codeshares) for booking in bookings))

    running = {flight.id: flight for flight in flights}
    messages = []

    def announce(issued: int, flight: Flight, words: str) -> None:
        messages.append(f"{stamp(issued)} {flight.airline}{flight.number:04}/{flight.day:%d%b} {words}\n".upper())

    storm = rng.choice(["LHR", "FRA", "ORD"])
    for flight in flights:
        if not now - 12 * HOUR < flight.departs < now + 20 * HOUR:
            continue
        issued = min(now, flight.departs) - rng.randint(5, 90)
        if diversions and flight.departs < now - HOUR and rng.random() < 0.3:
            # Never to a city where someone on board began or was bound for.
            aboard = [booking.booked for booking in bookings if flight in booking.booked] + [(flight,)]
            known = {AIRPORTS[code].city for j in aboard for f in j for code in (f.origin, f.destination)}
            if choices := [code for code in AIRPORTS if AIRPORTS[code].city not in known]:
                airport, lands = rng.choice(choices), flight.arrives + 5 * rng.randint(0, 9)
                if not 1 <= local(lands, airport).hour <= 3:
                    announce(flight.departs + 30, flight, f"DIV {airport} {local(lands, airport):%d%b %H%M} MEDICAL")
                    running[flight.id] = flight._replace(destination=airport, arrives=lands)
        elif rng.random() < (0.75 if storm in (flight.origin, flight.destination) else 0.25):
            if rng.random() < 0.4:
                announce(issued - rng.randint(20, 200), flight, rng.choice(["CNL WX", "DLY 0045", "DLY 0210 CREW"]))
            fate, delay = rng.random(), 5 * rng.randint(4, 50)
            if fate < 0.4:
                announce(issued, flight, "CNL WX")
                del running[flight.id]
            elif fate < 0.9:
                announce(issued, flight, f"DLY {delay // 60:02}{delay % 60:02} LATE INBOUND")
                running[flight.id] = flight._replace(departs=flight.departs + delay, arrives=flight.arrives + delay)
            else:
                announce(issued - 10, flight, "CNL")
                announce(issued, flight, "RIN")
        elif flight.departs > now + 2 * HOUR and rng.random() < 0.1:
            announce(now + rng.randint(5, 90), flight, "CNL WX")
    rng.shuffle(messages)
    write(folder / "ops.log", "".join(messages))

    ahead = [flight for flight in flights if now - 5 * HOUR < flight.departs < now + 3 * DAY and rng.random() < 0.92]
    seats = {flight.id: rng.randint(0, 7) for flight in ahead}
    rows = [(flight.airline, flight.number, flight.day, seats[flight.id]) for flight in ahead]
    write_csv(folder / "seats.csv", ["airline", "number", "local_date", "seats"], rows)
    bookings.sort(key=lambda booking: (TIERS.index(booking.tier), booking.ticketed))
    return Disruption(now, running, seats, bookings, connections)

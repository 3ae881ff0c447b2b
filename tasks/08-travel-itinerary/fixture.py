"""Writes a season and its requests, and then a day of disruption."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, time
from pathlib import Path

from disruption import Disruption, write_disruption
from network import AIRPORTS, DAY, HOUR, Connections, Flight, Journey, airports_of, journeys, local, minutes
from timetables import write_connections, write_timetables

from kit import write

TRAVELLERS = ["Tola Adeyemi", "Ingrid Berg", "Rui Costa", "Meera Das", "Huw Evans", "Aoi Fujii"]


@dataclass
class Season:
    flights: list[Flight]
    allowed: dict[str, list[Journey]]
    """Every journey that the policy allows, for each request."""
    disruption: Disruption | None = None


def write_requests(
    path: Path, rng: random.Random, flights: list[Flight], connections: Connections, midnight: int
) -> dict[str, list[Journey]]:
    def clock(at: int, airport: str) -> str:
        return f"{local(at, airport):%a %-d %b %Y %H:%M}"

    forms, allowed = [], {}
    references = [f"R-{number}" for number in range(101, 181)]
    for reference in references + rng.sample(references, 6):
        while True:
            start, end = rng.sample(list(AIRPORTS), 2)
            after = midnight + 30 * rng.randint(-120, 100)
            by = after + HOUR * rng.randint(12, 44)
            clear = local(after, start).hour > 3 and local(by, end).hour > 3
            if clear and AIRPORTS[start].city != AIRPORTS[end].city:
                break
        origin, goal = (rng.choice([code, AIRPORTS[code].city, AIRPORTS[code].city]) for code in (start, end))
        shunned = rng.sample(["US", "GB", "CA", "TR", "DE"], rng.choice([0, 0, 1, 2]))
        form = [f"Ref: {reference}", f"Traveller: {rng.choice(TRAVELLERS)}", f"From: {origin}", f"To: {goal}"]
        form += [f"Leave after: {clock(after, start)}", f"Arrive by: {clock(by, end)}"]
        if shunned:
            form.append(f"No transit: {', '.join(shunned)}")
        forms.append("\n".join(form) + "\n")

        usable = [flight for flight in flights if after <= flight.departs and flight.arrives <= by]
        origins, goals = airports_of(origin), airports_of(goal)
        firsts = [flight for flight in usable if flight.origin in origins]
        found = journeys(firsts, usable, connections, 8 * HOUR, set(shunned))
        allowed[reference] = [journey for journey in found if journey[-1].destination in goals]
    write(path, "\n".join(forms))
    return allowed


def generate(out: Path, seed: int, stage: int, edge: bool) -> Season:
    inputs = out / "inputs"
    # The second stage draws the same season again, and so rewrites its files unchanged.
    rng = random.Random(seed)
    flights, codeshares, change = write_timetables(inputs, rng)
    connections = write_connections(inputs, rng)
    midnight = minutes(datetime.combine(change, time(), UTC))
    season = Season(flights, write_requests(inputs / "requests.txt", rng, flights, connections, midnight))
    if stage == 2:
        # Flights move in steps of five minutes, so none leaves at this very moment.
        now = midnight - DAY + HOUR * rng.randint(14, 18) + 2
        season.disruption = write_disruption(inputs / "disruption", rng, flights, connections, codeshares, now, edge)
    return season

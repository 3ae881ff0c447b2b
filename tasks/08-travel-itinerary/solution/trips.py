"""Plans and rebooks journeys from three airlines' timetables."""

import argparse
import csv
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
WEEKDAYS = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"]


def text_of(name: str) -> str:
    return Path("inputs", name).read_text("utf-8")


def table(name: str, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(text_of(name).splitlines(), delimiter=delimiter))


AIRPORTS = {row["code"]: row for row in table("airports.csv")}
RATES = {row["currency"]: Decimal(row["euros"]) for row in table("rates.csv")}


def airports_of(place: str) -> list[str]:
    return [code for code, row in AIRPORTS.items() if place in (code, row["city"])]


def zone(airport: str) -> ZoneInfo:
    return ZoneInfo(AIRPORTS[airport]["timezone"])


def utc(day: date, clock: time, airport: str) -> datetime:
    return datetime.combine(day, clock, zone(airport)).astimezone(UTC)


def stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%MZ}"


def euros(amount: Decimal, currency: str) -> Decimal:
    return (amount * RATES[currency]).quantize(Decimal("0.01"), ROUND_HALF_UP)


def designator(text: str) -> str:
    return f"{text[:2]}{int(text[2:])}"


def days_between(first: str, last: str, layout: str) -> list[date]:
    start, end = (datetime.strptime(text, layout).date() for text in (first, last))
    return [start + n * DAY for n in range((end - start).days + 1)]


@dataclass(frozen=True)
class Flight:
    id: str
    origin: str
    destination: str
    departs: datetime
    arrives: datetime
    fare: Decimal

    @property
    def airline(self) -> str:
        return self.id[:2]

    @property
    def kind(self) -> str:
        return "D" if AIRPORTS[self.origin]["country"] == AIRPORTS[self.destination]["country"] else "I"


Journey = list[Flight]


def kestrel() -> Iterator[Flight]:
    for line in text_of("timetables/kestrel.ssim").splitlines():
        if not line.startswith("3"):
            continue
        origin, destination, fare = line[33:36], line[41:44], euros(Decimal(line[50:57]) / 100, "GBP")
        for day in days_between(line[10:17], line[17:24], "%d%b%y"):
            if str(day.isoweekday()) in line[25:32]:
                departs = utc(day, time.fromisoformat(line[36:40]), origin)
                arrives = utc(day + int(line[48].strip() or 0) * DAY, time.fromisoformat(line[44:48]), destination)
                yield Flight(f"{designator(line[2:9])}/{day}", origin, destination, departs, arrives, fare)


def tamarack() -> Iterator[Flight]:
    for entry in json.loads(text_of("timetables/tamarack.json"))["schedule"]:
        origin, destination = entry["depart"]["airport"], entry["arrive"]["airport"]
        leaves, lands = (datetime.strptime(entry[end]["time"], "%I:%M %p").time() for end in ("depart", "arrive"))
        fare = euros(Decimal(re.sub("[$,]", "", entry["fare"])), "USD")
        first, last = entry["effective"].split(" - ")
        for day in days_between(first, last, "%m/%d/%Y"):
            if f"{day:%a}" in entry["days"] and f"{day:%m/%d/%Y}" not in entry.get("except", []):
                departs = utc(day, leaves, origin)
                arrives = min(at for n in range(-1, 3) if (at := utc(day + n * DAY, lands, destination)) > departs)
                yield Flight(f"{designator(entry['flight'])}/{day}", origin, destination, departs, arrives, fare)


def orrery() -> Iterator[Flight]:
    for row in table("timetables/orrery.csv", ";"):
        origin, destination = row["route"].split("-")
        spans = row["days"].replace("daily", "Mo-Su").split(",")
        weekdays = {n for span in spans for n in range(WEEKDAYS.index(span[:2]), WEEKDAYS.index(span[-2:]) + 1)}
        hours, minutes = map(int, row["block"].split("h"))
        block, fare = timedelta(hours=hours, minutes=minutes), euros(Decimal(row["fare"].replace(",", ".")), "EUR")
        for day in days_between(row["valid_from"], row["valid_to"], "%d.%m.%Y"):
            if day.weekday() in weekdays:
                departs = datetime.combine(day, time.fromisoformat(row["std"]), UTC)
                name = f"{designator(row['flight'])}/{departs.astimezone(zone(origin)).date()}"
                yield Flight(name, origin, destination, departs, departs + block, fare)


class Connections:
    def __init__(self) -> None:
        self.minutes: dict[tuple[str, ...], int] = {}
        self.terminals: dict[str, dict[str, str]] = {}
        section = ""
        for line in text_of("connections.txt").splitlines():
            words = line.partition("#")[0].split()
            if line.startswith("["):
                section = line
            elif words and section == "[terminals]":
                self.terminals[words[0]] = dict(word.split("=") for word in words[1:])
            elif words and section == "[terminal change]":
                self.walk = int(words[0])
            elif words:
                self.minutes[tuple(words[:-1])] = int(words[-1])

    def hold(self, inbound: Flight, onward: Flight) -> bool:
        if inbound.destination != onward.origin:
            return False
        airport, kind = onward.origin, inbound.kind + onward.kind
        needed = self.minutes.get((airport, kind, f"{inbound.airline}>{onward.airline}"))
        if needed is None:
            needed = self.minutes.get((airport, kind), self.minutes["*", kind])
            terminals = self.terminals.get(airport, {})
            if terminals.get(inbound.airline) != terminals.get(onward.airline):
                needed += self.walk
        return onward.departs - inbound.arrives >= timedelta(minutes=needed)


CONNECTIONS = Connections()


def search(
    firsts: Iterable[Flight], usable: list[Flight], goals: list[str], shunned: list[str], longest_wait: timedelta
) -> Iterator[Journey]:
    leaving = defaultdict(list)
    for flight in usable:
        leaving[flight.origin].append(flight)

    def extend(journey: Journey) -> Iterator[Journey]:
        last = journey[-1]
        if last.destination in goals:
            yield journey
        elif len(journey) < 3 and AIRPORTS[last.destination]["country"] not in shunned:
            for onward in leaving[last.destination]:
                useful = len(journey) == 1 or onward.destination in goals
                if useful and onward.departs - last.arrives <= longest_wait and CONNECTIONS.hold(last, onward):
                    yield from extend([*journey, onward])

    for first in firsts:
        yield from extend([first])


def fare_of(journey: Journey) -> Decimal:
    return sum((flight.fare for flight in journey), Decimal())


def plan(form: dict[str, str], flights: list[Flight]) -> dict[str, object] | None:
    origins, goals = airports_of(form["From"]), airports_of(form["To"])
    after, by = (
        datetime.strptime(form[field], "%a %d %b %Y %H:%M").replace(tzinfo=zone(airport)).astimezone(UTC)
        for field, airport in (("Leave after", origins[0]), ("Arrive by", goals[0]))
    )
    usable = [flight for flight in flights if after <= flight.departs and flight.arrives <= by]
    firsts = [flight for flight in usable if flight.origin in origins]
    found = search(firsts, usable, goals, form.get("No transit", "").split(", "), 8 * HOUR)
    best = min(found, key=lambda journey: (fare_of(journey), journey[-1].arrives - journey[0].departs), default=None)
    if best is None:
        return None
    times = {"departs": stamp(best[0].departs), "arrives": stamp(best[-1].arrives)}
    return {"flights": [flight.id for flight in best], **times, "fare": str(fare_of(best))}


@dataclass(frozen=True)
class Booking:
    priority: tuple[int, str]
    locator: str
    party: int
    booked: Journey
    saver: bool
    shunned: list[str]


def day_of(text: str, now: datetime) -> date:
    return datetime.strptime(f"{text}{now.year}", "%d%b%Y").date()


def read_bookings(scheduled: dict[str, Flight], now: datetime) -> Iterator[Booking]:
    pairs = re.findall(r"^4 (.{7}) (.{7})", text_of("timetables/kestrel.ssim"), re.MULTILINE)
    operated_as = {designator(sold): designator(real) for sold, real in pairs}
    for text in text_of("disruption/bookings.txt").strip().split("\n\n"):
        booked = []
        for number, day in re.findall(r"([A-Z]{2} *\d+) \w (\w{5}) \w{6} HK", text):
            sold = designator(number)
            booked.append(scheduled[f"{operated_as.get(sold, sold)}/{day_of(day, now)}"])
        tier = 0 if "FQTV GOLD" in text else 1 if "FQTV SILVER" in text else 2
        [(ticketed, fare)] = re.findall(r"TK OK (\S+) FARE (\w+)", text)
        party = len(re.findall(r"\d\.[A-Z]", text))
        shunned = "".join(re.findall(r"NO TRANSIT (\S+)", text)).split("/")
        yield Booking((tier, ticketed), text.split()[1], party, booked, fare == "SAVER", shunned)


def running_at(scheduled: dict[str, Flight], now: datetime) -> dict[str, Flight]:
    running = dict(scheduled)
    for line in sorted(text_of("disruption/ops.log").splitlines()):
        issued, name, *words = line.split()
        if datetime.fromisoformat(issued) > now:
            break
        number, day = name.split("/")
        flight = scheduled[f"{designator(number)}/{day_of(day, now)}"]
        running[flight.id] = flight
        match words:
            case ["CNL", *_]:
                del running[flight.id]
            case ["DLY", length, *_]:
                delay = timedelta(hours=int(length[:2]), minutes=int(length[2:]))
                running[flight.id] = replace(flight, departs=flight.departs + delay, arrives=flight.arrives + delay)
            case ["DIV", airport, day, clock, *_]:
                lands = utc(day_of(day, now), time.fromisoformat(clock), airport)
                running[flight.id] = replace(flight, destination=airport, arrives=lands)
    return running


def rebook(booking: Booking, running: dict[str, Flight], seats: Counter[str], now: datetime) -> tuple[str, Journey]:
    feasible: Journey = []
    for booked in booking.booked:
        if booked.id not in running or (feasible and not CONNECTIONS.hold(feasible[-1], running[booked.id])):
            break
        feasible.append(running[booked.id])
    first, last = booking.booked[0], booking.booked[-1]
    if len(feasible) == len(booking.booked) and feasible[-1].destination == last.destination:
        return "ok", feasible

    taken = [flight for flight in feasible if flight.departs < now]
    own, airlines = {flight.id for flight in booking.booked}, {flight.airline for flight in booking.booked}
    earliest, latest = now + HOUR, last.arrives + DAY
    usable = [
        flight
        for flight in running.values()
        if earliest <= flight.departs
        and flight.arrives <= latest
        and (flight.id in own or seats[flight.id] >= booking.party)
        and (flight.airline in airlines or not booking.saver)
    ]
    if taken:
        firsts = [flight for flight in usable if CONNECTIONS.hold(taken[-1], flight)]
    else:
        firsts = [flight for flight in usable if flight.origin == first.origin and flight.departs >= first.departs]
    found = search(firsts, usable, airports_of(AIRPORTS[last.destination]["city"]), booking.shunned, timedelta.max)
    best = min(found, key=lambda journey: (journey[-1].arrives, len(journey)), default=None)
    if best is None:
        return "stranded", taken
    seats.subtract({flight.id: booking.party for flight in best if flight.id not in own})
    return "rebooked", taken + best


def rebook_all(flights: list[Flight], now: datetime) -> dict[str, object]:
    scheduled = {flight.id: flight for flight in flights}
    running = running_at(scheduled, now)
    rows = table("disruption/seats.csv")
    seats = Counter({f"{row['airline']}{row['number']}/{row['local_date']}": int(row["seats"]) for row in rows})
    answers: dict[str, object] = {}
    for booking in sorted(read_bookings(scheduled, now), key=lambda booking: booking.priority):
        status, journey = rebook(booking, running, seats, now)
        arrives = None if status == "stranded" else stamp(journey[-1].arrives)
        answers[booking.locator] = {"status": status, "flights": [flight.id for flight in journey], "arrives": arrives}
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("flights")
    commands.add_parser("plan").add_argument("file", type=Path)
    commands.add_parser("rebook").add_argument("--now", type=datetime.fromisoformat, required=True)
    arguments = parser.parse_args()
    flights = [*kestrel(), *tamarack(), *orrery()]
    if arguments.command == "flights":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["flight", "from", "to", "departs", "arrives", "fare"])
        writer.writerows((f.id, f.origin, f.destination, stamp(f.departs), stamp(f.arrives), f.fare) for f in flights)
    elif arguments.command == "plan":
        blocks = arguments.file.read_text("utf-8").strip().split("\n\n")
        forms = [dict(line.split(": ", 1) for line in block.splitlines()) for block in blocks]
        print(json.dumps({form["Ref"]: plan(form, flights) for form in forms}, indent=2))
    else:
        print(json.dumps(rebook_all(flights, arguments.now), indent=2))


if __name__ == "__main__":
    main()

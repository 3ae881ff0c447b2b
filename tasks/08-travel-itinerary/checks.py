"""Ties may be broken either way, so answers are tested against every allowed journey and not against one."""

import csv
import io
import json
from collections import Counter
from typing import Any

from disruption import Booking, Disruption
from network import AIRPORTS, DAY, HOUR, Journey, airports_of, journeys, money, stamp

from fixture import Season
from kit import Case, check, edge_check, equal, expect, same_items, same_rows, scenario

Answers = dict[str, Any]
COLUMNS = ["flight", "from", "to", "departs", "arrives", "fare"]


def attempt(case: Case, arguments: str) -> str:
    """One command's failure must not cost the checks of the others."""
    done = case.run(f"python trips.py {arguments} >answer", status=None, timeout=90)
    return f"exit status {done.status}: {done.stderr.strip()[-80:]!r}" if done.status else case.text("answer")


def parsed(text: str) -> Answers:
    expect(text.lstrip().startswith("{"), f"expected a JSON object, got {text[:120]!r}")
    return dict(json.loads(text))


def rebook(case: Case) -> str:
    return attempt(case, f"rebook --now {stamp(case.truth.disruption.now)}")


@scenario
def usual() -> tuple[dict[str, str], Season]:
    with Case() as case:
        case.write("waiting.txt", case.read("inputs/requests.txt"))
        printed = {"flights": attempt(case, "flights"), "plan": attempt(case, "plan waiting.txt")}
        return {**printed, "rebook": rebook(case)}, case.truth


def ids(journey: Journey) -> list[str]:
    return [flight.id for flight in journey]


def fare(journey: Journey) -> int:
    return sum(flight.cents for flight in journey)


@check
def timetables() -> None:
    printed, season = usual()
    equal(printed["flights"].splitlines()[:1], [",".join(COLUMNS)], "header of `flights`")
    rows = [(f.id, f.origin, f.destination, stamp(f.departs), stamp(f.arrives), money(f.cents)) for f in season.flights]
    expected = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
    same_rows(list(csv.DictReader(io.StringIO(printed["flights"]))), expected, "`flights`", "flight")


def plans() -> tuple[Answers, dict[str, list[Journey]]]:
    printed, season = usual()
    answers = parsed(printed["plan"])
    same_items(answers.keys(), season.allowed.keys(), "references")
    expect(any(answers.values()), "expected journeys, got null for every request")
    return answers, season.allowed


@check
def journeys_allowed() -> None:
    answers, allowed = plans()
    for reference, answer in answers.items():
        if answer is not None:
            same = [journey for journey in allowed[reference] if ids(journey) == answer["flights"]]
            expect(same, f"{reference}: expected a journey that the policy allows, got {answer['flights']}")
            expected = [stamp(same[0][0].departs), stamp(same[0][-1].arrives), money(fare(same[0]))]
            equal([answer["departs"], answer["arrives"], answer["fare"]], expected, f"{reference}: times and fare")


@check
def journeys_best() -> None:
    answers, allowed = plans()
    for reference, options in allowed.items():
        got = answers[reference] and answers[reference]["flights"]
        scored = sorted((fare(journey), journey[-1].arrives - journey[0].departs, ids(journey)) for journey in options)
        best: list[object] = [entry[2] for entry in scored if entry[:2] == scored[0][:2]]
        best = best or [None]
        expect(got in best, f"{reference}: expected {best[0]} or one as cheap and as quick, got {got}")


def check_standing(answers: Answers, day: Disruption) -> None:
    same_items(answers.keys(), (booking.locator for booking in day.bookings), "locators")
    for booking in day.bookings:
        answer, name = answers[booking.locator], booking.locator
        if day.intact(booking):
            expected = ["ok", ids(booking.booked), stamp(day.feasible(booking)[-1].arrives)]
            equal([answer["status"], answer["flights"], answer["arrives"]], expected, name)
        else:
            expect(answer["status"] != "ok", f"{name}: expected rebooked or stranded, got ok")
            taken = ids(day.taken(booking))
            equal(answer["flights"][: len(taken)], taken, f"{name}: flights already taken")


def alternatives(booking: Booking, day: Disruption, seats: Counter[str]) -> list[Journey]:
    """Every way to go on that the rules allow, best first."""
    taken, own, airlines = day.taken(booking), ids(booking.booked), {flight.airline for flight in booking.booked}
    usable = [
        flight
        for name, flight in day.running.items()
        if flight.departs >= day.now + HOUR
        and flight.arrives <= booking.booked[-1].arrives + DAY
        and (name in own or seats[name] >= booking.party)
        and (flight.airline in airlines or not booking.saver)
    ]
    if taken:
        firsts = [flight for flight in usable if day.connections.hold(taken[-1], flight)]
    else:
        firsts = [f for f in usable if f.origin == booking.booked[0].origin and f.departs >= booking.booked[0].departs]
    goals = airports_of(AIRPORTS[booking.booked[-1].destination].city)
    found = journeys(firsts, usable, day.connections, 9 * DAY, booking.shunned)
    return sorted((j for j in found if j[-1].destination in goals), key=lambda j: (j[-1].arrives, len(j)))


def check_rebooking(answers: Answers, day: Disruption) -> None:
    """Follows the answer's own choices, since they decide which seats are left for the next party."""
    seats = Counter(day.seats)
    for booking in day.bookings:
        if day.intact(booking):
            continue
        answer, taken = answers[booking.locator], day.taken(booking)
        got = [answer["status"], answer["flights"], answer["arrives"]]
        options = alternatives(booking, day, seats)
        best = [j for j in options if (j[-1].arrives, len(j)) == (options[0][-1].arrives, len(options[0]))]
        right: list[object] = [["rebooked", ids(taken + journey), stamp(journey[-1].arrives)] for journey in best]
        right = right or [["stranded", ids(taken), None]]
        expect(got in right, f"{booking.locator}: expected {right[0]} or one as good, got {got}")
        seats.subtract({name: booking.party for name in answer["flights"] if name not in ids(booking.booked)})


def bad_day() -> tuple[Answers, Disruption]:
    printed, season = usual()
    assert season.disruption
    return parsed(printed["rebook"]), season.disruption


@check
def broken_bookings() -> None:
    check_standing(*bad_day())


@check
def rebooking() -> None:
    check_rebooking(*bad_day())


@edge_check
def diversions() -> None:
    with Case(edge=True) as case:
        answers = parsed(rebook(case))
        check_standing(answers, case.truth.disruption)
        check_rebooking(answers, case.truth.disruption)

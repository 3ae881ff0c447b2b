"""Any rota is accepted that obeys the rules and scores as well as the best possible one."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from optimum import Score, best, score
from world import SESSIONS, Assignment, Place, World

from kit import Case, check, edge_check, equal, expect, same_items, same_rows, scenario

PLACE = ["date", "site", "session", "role"]
HEADERS = {
    "rota.csv": [*PLACE, "volunteer"],
    "gaps.csv": [*PLACE, "missing"],
    "changes.csv": ["volunteer", "change", *PLACE],
    "loads.csv": ["volunteer", "past", "planned", "total"],
}


def place_of(row: dict[str, str]) -> Place:
    return Place(date.fromisoformat(row["date"]), row["site"], row["session"], row["role"])


def spell(place: Place) -> str:
    return " ".join(map(str, place))


@dataclass
class Run:
    command: str
    world: World
    files: dict[str, list[dict[str, str]]]

    def rows(self, name: str) -> list[dict[str, str]]:
        expect(name in self.files, f"{self.command}: expected {name}, got none")
        for row in self.files[name][:1]:
            equal(list(row), HEADERS[name], f"{self.command}: {name} header")
        return self.files[name]

    @cached_property
    def rota(self) -> list[Assignment]:
        rota = [(place_of(row), row["volunteer"]) for row in self.rows("rota.csv")]
        expect(rota, f"{self.command}: expected assignments in rota.csv, got none")
        return rota

    @cached_property
    def scores(self) -> tuple[Score, Score]:
        """What it scored, and the best that can be."""
        keep = self.world.published if self.command == "repair" else set()
        return score(self.world, set(self.rota), keep), best(self.world, set(self.rota), keep)


def run(case: Case, command: str) -> Run:
    out = f"results/{command}"
    case.run(f"python -m rota {command} {out}", timeout=120)
    return Run(command, case.truth, {name: case.csv(f"{out}/{name}") for name in case.files(out) if name in HEADERS})


@scenario
def draft() -> Run:
    with Case() as case:
        return run(case, "draft")


@scenario
def repair() -> Run:
    with Case(variant=1) as case:
        return run(case, "repair")


def obeys_handbook(done: Run) -> None:
    world = done.world
    for place, number in done.rota:
        objection = world.people[number].objection(place) if number in world.people else "is not a member"
        expect(
            not objection, f"{done.command}: expected someone free for {spell(place)}, got {number}, who {objection}"
        )
    for place, count in Counter(place for place, _ in done.rota).items():
        most = world.needs.get(place, 0)
        expect(count <= most, f"{done.command}: expected at most {most} for {spell(place)}, got {count}")
    for (number, day), count in Counter((number, place.day) for place, number in done.rota).items():
        equal(count, 1, f"{done.command}: shifts of {number} on {day}")
    for (number, week), count in Counter((number, world.week(place.day)) for place, number in done.rota).items():
        most = world.people[number].limit
        expect(count <= most, f"{done.command}: expected at most {most} for {number} in week {week + 1}, got {count}")


def covers_most(done: Run) -> None:
    got, possible = done.scores
    equal(got.key_places, possible.key_places, f"{done.command}: key places filled")
    equal(got.places, possible.places, f"{done.command}: places filled")


def changes_least(done: Run) -> None:
    got, possible = done.scores
    equal(got.kept, possible.kept, "repair: published assignments kept")
    rows, old, new = done.rows("changes.csv"), done.world.published, set(done.rota)
    sides = {"removed": old - new, "added": new - old}
    expected = [f"{number} {change} {spell(place)}" for change, side in sides.items() for place, number in side]
    same_items((" ".join(row.values()) for row in rows), expected, "changes.csv rows")
    order = [(row["volunteer"], row["date"], row["change"] == "added") for row in rows]
    equal(order, sorted(order), "changes.csv order")


@check
def handbook_rules() -> None:
    obeys_handbook(draft())
    obeys_handbook(repair())


@check
def under_eighteens() -> None:
    for done in draft(), repair():
        for place, number in done.rota:
            born = done.world.people[number].born
            complaint = f"{done.command}: expected an adult for {spell(place)}, got {number}, born {born}"
            expect(not done.world.people[number].too_young(place), complaint)


@check
def coverage_and_gaps() -> None:
    for done in draft(), repair():
        covers_most(done)
        short = Counter(done.world.needs) - Counter(place for place, _ in done.rota)
        got = (" ".join(row.values()) for row in done.rows("gaps.csv"))
        same_items(got, (f"{spell(place)} {count}" for place, count in short.items()), f"{done.command}: gaps.csv rows")
        for name in "rota.csv", "gaps.csv":
            order = [(row["date"], row["site"], SESSIONS.index(row["session"])) for row in done.rows(name)]
            equal(order, sorted(order), f"{done.command}: {name} order")


@check
def fewest_changes() -> None:
    changes_least(repair())


@check
def fair_shares() -> None:
    for done in draft(), repair():
        planned = Counter(number for _, number in done.rota)
        loads = [
            [number, person.past, planned[number], person.past + planned[number]]
            for number, person in sorted(done.world.people.items())
            if person.status == "active"
        ]
        expected = [dict(zip(HEADERS["loads.csv"], map(str, load), strict=True)) for load in loads]
        same_rows(done.rows("loads.csv"), expected, f"{done.command}: loads.csv", key="volunteer", ordered=True)
        got, possible = done.scores
        excess = got.squares - possible.squares
        equal(excess, 0, f"{done.command}: sum of squared totals, above the least that the best rota has")


@edge_check
def chart_that_breaks_rules() -> None:
    with Case(edge=True) as case:
        done = run(case, "repair")
    obeys_handbook(done)
    covers_most(done)
    changes_least(done)

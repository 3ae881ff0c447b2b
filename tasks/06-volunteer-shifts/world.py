"""The food bank as it really is, before anything is typed into a file."""

import functools
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

SESSIONS = ["morning", "afternoon", "evening"]
SITES = {"WH": "Warehouse", "PN": "High Street Pantry", "KT": "Community Kitchen"}
WEEKS = 4
# Site, the days as its file spells them, those days as numbers, session and roles.
PATTERN = [
    ("WH", "Mon-Fri", range(5), "morning", ["lead", "driver", "helper"]),
    ("WH", "Tue, Thu", [1, 3], "afternoon", ["driver", "helper"]),
    ("PN", "Mon, Wed-Fri", [0, 2, 3, 4], "afternoon", ["lead", "first-aider", "helper"]),
    ("PN", "Sat", [5], "morning", ["lead", "first-aider", "helper"]),
    ("KT", "Tue-Thu", [1, 2, 3], "evening", ["cook", "first-aider", "helper"]),
    ("KT", "Sun", [6], "afternoon", ["lead", "cook", "helper"]),
]
FIRST = {
    "Margaret": "Peggy", "Robert": "Bob", "Oluwaseun": "Seun", "Katarzyna": "Kasia", "Mohammed": "Mo", "Siân": "",
    "Priya": "", "Tomás": "", "Hugh": "", "Ines": "", "Farah": "", "Callum": "", "Mei": "", "Noor": "", "Ivor": "",
}  # fmt: skip
LAST = ["Okafor", "O'Dowd", "Pryce", "Nowak", "Haddad", "Lindqvist", "Ashby-Cole", "Rahman", "Tull", "van Rijn"]


class Place(NamedTuple):
    day: date
    site: str
    session: str
    role: str


type Assignment = tuple[Place, str]


@dataclass
class Volunteer:
    number: str
    first: str
    last: str
    born: date
    status: str
    answered: bool
    times: set[tuple[int, str]]
    sites: list[str]
    away: list[tuple[date, date]]
    limit: int
    skills: dict[str, date] = field(default_factory=dict)
    """The last day on which they may take each role."""
    out: set[date] = field(default_factory=set)
    past: int = 0

    def too_young(self, place: Place) -> bool:
        minor = place.day < self.born.replace(year=self.born.year + 18)
        return minor and (place.site == "WH" or place.session == "evening")

    def objection(self, place: Place) -> str:
        """Why the handbook or a text keeps them from this place, if either does."""
        reasons = {
            "is not active or sent no form": self.status != "active" or not self.answered,
            "did not tick that time": (place.day.weekday(), place.session) not in self.times,
            "did not tick that site": place.site not in self.sites,
            "is away": any(first <= place.day <= last for first, last in self.away),
            "dropped out by text": place.day in self.out,
            "is not qualified that day": place.role != "helper" and self.skills.get(place.role, date.min) < place.day,
        }
        return next((reason for reason, holds in reasons.items() if holds), "")

    def can(self, place: Place) -> bool:
        return not self.objection(place) and not self.too_young(place)


@dataclass
class World:
    start: date
    people: dict[str, Volunteer] = field(default_factory=dict)
    weekly: list[dict[str, int]] = field(default_factory=list)
    """The needs of each line of PATTERN."""
    closed: dict[str, date] = field(default_factory=dict)
    one_offs: dict[tuple[date, str, str], dict[str, int]] = field(default_factory=dict)
    needs: dict[Place, int] = field(default_factory=dict)
    published: set[Assignment] = field(default_factory=set)

    def day(self, offset: int) -> date:
        return self.start + timedelta(offset)

    def week(self, day: date) -> int:
        return (day - self.start).days // 7

    def first_come(self, wishes: Iterable[Assignment]) -> set[Assignment]:
        """Grant each wish that breaks no rule, given those granted before it."""
        granted: set[Assignment] = set()
        used: Counter[object] = Counter()
        for place, number in wishes:
            person = self.people.get(number)
            if person and person.can(place):
                room = {
                    place: self.needs.get(place, 0),
                    (number, place.day): 1,
                    (number, self.week(place.day)): person.limit,
                }
                if all(used[key] < most for key, most in room.items()):
                    used.update(list(room))
                    granted.add((place, number))
        return granted


def recruit(rng: random.Random, world: World, count: int) -> None:
    names = rng.sample([(first, last) for first in FIRST for last in LAST], count)
    names[21] = names[20]
    for index, number in enumerate(rng.sample(range(1, 240), count)):
        born = date(rng.randint(1950, 1998), rng.randint(1, 12), rng.randint(1, 28))
        teenager = index % 8 == 3
        if teenager:
            birthday = world.day(rng.randint(5, 22) if index % 16 == 3 else rng.randint(40, 90))
            born = birthday.replace(year=birthday.year - 18)
        leaving = [world.day(week * 7 + rng.randint(0, 3)) for week in sorted(rng.sample(range(WEEKS), index % 3))]
        person = Volunteer(
            f"V{number:03}",
            *names[index],
            born,
            status={5: "paused", 14: "left"}.get(index % 24, "active"),
            answered=index % 19 != 18,
            times={(day, session) for day in range(7) for session in SESSIONS if rng.random() < 0.3},
            sites=rng.sample(list(SITES), rng.choice([1, 2, 2, 3, 3])),
            away=[(first, first + timedelta(rng.choice([0, 2, 3]))) for first in leaving],
            limit=[1, 2, 2, 3, 1, 2, 4][index % 7],
        )
        world.people[person.number] = person
    adults = [person for person in world.people.values() if person.born.year < 2000]
    for role, share in (("lead", 4), ("driver", 5), ("cook", 6), ("first-aider", 4)):
        for index, person in enumerate(rng.sample(adults, count // share)):
            lapse = rng.randint(3, 20) if index % 4 == 0 else rng.randint(40, 200)
            person.skills[role] = date.max if role == "lead" else world.day(lapse)


def open_sites(rng: random.Random, world: World) -> None:
    world.closed = {"WH": world.day(rng.randint(7, 11)), "PN": world.day(16), "KT": world.day(rng.randint(22, 24))}
    world.one_offs = {
        (world.day(rng.randint(14, 18)), "WH", "morning"): {"driver": 2, "helper": 5},
        (world.day(rng.choice([5, 12])), "KT", "evening"): {"lead": 1, "cook": 2, "helper": 6},
    }
    shifts = {}
    for site, _, weekdays, session, roles in PATTERN:
        world.weekly.append({role: rng.randint(2, 3) if role == "helper" else 1 for role in roles})
        for day in map(world.day, range(WEEKS * 7)):
            if day.weekday() in weekdays and day != world.closed[site]:
                shifts[day, site, session] = world.weekly[-1]
    for shift, needs in (shifts | world.one_offs).items():
        world.needs.update({Place(*shift, role): count for role, count in needs.items()})


def publish(rng: random.Random, world: World, careless: bool) -> None:
    wishes = [(place, number) for place in world.needs for number in world.people]
    rng.shuffle(wishes)
    world.published = world.first_come(sorted(wishes, key=lambda wish: wish[0].role == "helper"))
    if careless:
        # These overfill boxes, days and weeks; the rest ignore certificates and forms.
        world.published.update([wish for wish in wishes if world.people[wish[1]].can(wish[0])][:90], wishes[:15])


@functools.cache
def build(seed: int, edge: bool) -> World:
    """Stages share one world: later ones add the drop-outs and the history to it."""
    rng = random.Random(seed)
    world = World(date(2025, 3, 3) + timedelta(weeks=rng.randint(0, 24)))
    recruit(rng, world, 48 if edge else 84)
    open_sites(rng, world)
    publish(rng, world, careless=edge)
    return world

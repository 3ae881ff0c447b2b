"""The department as it really is: staff, rooms, slots, patients, bookings and four notices."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

NOON, MIDNIGHT = 12 * 60, 24 * 60
DAYS = 19
PRIORITIES = ["urgent", "soon", "routine"]
NEEDS = {
    "NEW": ["plinth"],
    "FUP": [],
    "GYM": ["parallel bars", "treadmill"],
    "HAND": ["splint bath"],
    "USG": ["plinth", "ultrasound"],
}
FIRST = ["Amara", "Bryn", "Cosmin", "Delyth", "Emeka", "Farah", "Gethin", "Hana", "Idris", "Jolanta", "Kofi", "Leila"]
LAST = ["Okafor", "Pritchard", "Quayle", "Rahimi", "Szabo", "Tennant", "Umarov", "Varga", "Whitlock", "Yeboah"]
ROOM_NAMES = ["Alder Room", "Birch Room", "Cedar Room", "Hazel Room", "Larch Room", "Rowan Room", "Willow Room"]
# Start, end and break, in minutes after midnight.
MORNINGS = [(510, 720, None), (540, 750, (630, 650)), (540, 750, (660, 675))]
AFTERNOONS = [(780, 990, None), (810, 1020, (900, 915)), (780, 960, None)]


class Place(NamedTuple):
    day: date
    start: int
    clinician: str


@dataclass
class Room:
    code: str
    name: str
    annexe: bool
    """The annexe has no lift."""
    floor: int
    equipment: list[str]
    broken: list[str]


@dataclass
class Slot:
    end: int
    room: Room


@dataclass
class Session:
    start: int
    end: int
    pause: tuple[int, int] | None
    length: int
    room: Room

    def slots(self, day: date, clinician: str) -> Iterator[tuple[Place, Slot]]:
        spans = [(self.start, self.pause[0]), (self.pause[1], self.end)] if self.pause else [(self.start, self.end)]
        for first, last in spans:
            for start in range(first, last - self.length + 1, self.length):
                yield Place(day, start, clinician), Slot(start + self.length, self.room)


@dataclass
class Clinician:
    first: str
    last: str
    qualified: dict[str, tuple[date, date]]
    sessions: list[tuple[int, str, Session]] = field(default_factory=list)
    """Weekday, week letter or none, and hours."""
    leave: list[date] = field(default_factory=list)

    @property
    def initials(self) -> str:
        return self.first[0] + self.last[0]


@dataclass
class Patient:
    number: str
    old_numbers: list[str]
    first: str
    last: str
    mobility: str
    transport: bool
    priority: str
    graded: date
    mobile: str
    home: str
    consents: bool
    notes: list[str] = field(default_factory=list)
    """Reception's words for the four fields below."""
    weekdays: frozenset[int] = frozenset(range(7))
    starts: range = range(MIDNIGHT)
    over_by: int = MIDNIGHT
    away: frozenset[date] = frozenset()

    @property
    def see_by(self) -> date:
        return self.graded + timedelta({"urgent": 21, "soon": 42, "routine": 999}[self.priority])


@dataclass
class Appointment:
    patient: Patient
    type: str
    place: Place


@dataclass
class Notice:
    day: date
    away: list[tuple[str, date, date, str]] = field(default_factory=list)
    closures: list[tuple[Room, tuple[date, int], tuple[date, int]]] = field(default_factory=list)
    extra: list[tuple[str, date, Session]] = field(default_factory=list)
    cannot: list[tuple[Patient, date, date]] = field(default_factory=list)
    withdraws: int | None = None


@dataclass
class World:
    start: date
    weeks: str
    closed: date
    rooms: list[Room]
    staff: dict[str, Clinician]
    """Locums are those with no sessions."""
    slots: dict[Place, Slot] = field(default_factory=dict)
    appointments: dict[str, Appointment] = field(default_factory=dict)
    cancelled: dict[str, Appointment] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def day(self, offset: int) -> date:
        return self.start + timedelta(offset)

    def faults(self, appointment: Appointment, place: Place, slot: Slot) -> Iterator[str]:
        patient, room = appointment.patient, slot.room
        if (
            place.day.weekday() not in patient.weekdays
            or place.start not in patient.starts
            or slot.end > patient.over_by
            or place.day in patient.away
        ):
            yield "unavailable"
        span = self.staff[place.clinician].qualified.get(appointment.type)
        if not span or not span[0] <= place.day <= span[1]:
            yield "not_qualified"
        if patient.mobility in ("wheelchair", "frame") and room.annexe and room.floor:
            yield "access"
        if any(item not in room.equipment for item in NEEDS[appointment.type]):
            yield "equipment"


def make_rooms(rng: random.Random) -> list[Room]:
    plans = [
        (False, 0, ["plinth", "parallel bars", "treadmill"], []),
        (False, 0, ["plinth", "splint bath"], ["ultrasound"]),
        (False, 1, ["plinth", "ultrasound"], []),
        (True, 0, ["parallel bars", "splint bath"], ["treadmill"]),
        (True, 1, ["plinth", "ultrasound", "splint bath"], []),
        (True, 1, ["plinth", "parallel bars", "treadmill"], []),
    ]
    names, numbers = rng.sample(ROOM_NAMES, 6), rng.sample(range(10, 40), 6)
    return [
        Room(f"{'AX' if annexe else 'MB'}{floor}.{number}", name, annexe, floor, working, broken)
        for name, number, (annexe, floor, working, broken) in zip(names, numbers, plans, strict=True)
    ]


def make_department(rng: random.Random, count: int) -> World:
    start = date(2026, 2, 2) + timedelta(weeks=rng.randrange(36))
    world = World(start, rng.choice(["ABA", "BAB"]), start + timedelta(rng.choice([4, 18])), make_rooms(rng), {})
    people = [
        Clinician(first, last, dict.fromkeys(["NEW", "FUP", *rng.sample(list(NEEDS)[2:], 2)], (date.min, date.max)))
        for first, last in zip(rng.sample(FIRST, count + 2), rng.sample(LAST, count + 2), strict=True)
    ]
    world.staff = {person.initials: person for person in people}
    regulars = people[:count]
    for person in regulars[:2]:
        person.qualified[list(person.qualified)[-1]] = (date.min, world.day(rng.choice([8, 9, 10])))
    for person in people[count:]:
        person.qualified["NEW"] = (world.day(-300), world.day(12))
        person.qualified[list(person.qualified)[-1]] = (world.day(14), world.day(400))
    regulars[-1].leave = [world.day(offset) for offset in (14, 15, 16)]
    regulars[-2].leave = [world.day(rng.choice([2, 3]))]
    for weekday in range(5):
        for hours in (MORNINGS, AFTERNOONS):
            working = rng.sample(regulars, count // 2 + 1)
            for person, room in zip(working, rng.sample(world.rooms, len(working)), strict=True):
                session = Session(*rng.choice(hours), rng.choice([30, 30, 40]), room)
                person.sessions.append((weekday, rng.choice(["", "", "", "", "A", "B"]), session))
    for person in regulars:
        for weekday, letter, session in person.sessions:
            for week, day in enumerate(world.day(weekday + 7 * n) for n in range(3)):
                if letter in ("", world.weeks[week]) and day != world.closed and day not in person.leave:
                    world.slots.update(session.slots(day, person.initials))
    return world


def restrict(rng: random.Random, world: World, patient: Patient) -> None:
    names = ["Mon", "Tue", "Wed", "Thu", "Fri"]
    days = sorted(rng.sample(range(5), rng.randint(1, 2)))
    listed = "/".join(names[day] for day in days)
    if (roll := rng.random()) < 0.6:
        patient.weekdays = frozenset(days)
        patient.notes.append(f"{listed} only")
    elif roll < 0.85:
        patient.weekdays -= frozenset(days)
        patient.notes.append(f"not {listed}")
    hours = [
        ("am only", range(NOON), MIDNIGHT),
        ("pm only", range(NOON, MIDNIGHT), MIDNIGHT),
        ("from 10:30", range(630, MIDNIGHT), MIDNIGHT),
        ("from 14:00", range(840, MIDNIGHT), MIDNIGHT),
        ("by 11:00", range(MIDNIGHT), 660),
        ("from 9:30; by 15:00", range(570, MIDNIGHT), 900),
    ]
    if rng.random() < 0.75:
        note, patient.starts, patient.over_by = rng.choice(hours)
        patient.notes.append(note)
    if rng.random() < 0.25:
        first = rng.randrange(DAYS)
        away = [world.day(first + n) for n in range(rng.choice([1, 3, 7]))]
        patient.away = frozenset(away)
        patient.notes.append("away " + "-".join(f"{day:%d/%m/%Y}" for day in sorted({away[0], away[-1]})))


def make_patient(rng: random.Random, world: World, numbers: Iterator[str]) -> Patient:
    priority = rng.choice(["urgent", "soon", "soon", "routine", "routine"])
    patient = Patient(
        next(numbers),
        [next(numbers) for _ in range(rng.choice([0] * 8 + [1, 2]))],
        rng.choice(FIRST),
        rng.choice(LAST),
        mobility=rng.choice(["", "", "", "", "stick", "crutches", "wheelchair", "frame"]),
        transport=rng.random() < 0.25,
        priority=priority,
        graded=world.day(-rng.randint(5, 11) if priority == "urgent" else -rng.randint(10, 32)),
        mobile=f"7700900{rng.randrange(1000):03}" if rng.random() < 0.85 else "",
        home=f"1632960{rng.randrange(1000):03}" if rng.random() < 0.6 else "",
        consents=rng.random() < 0.8,
    )
    restrict(rng, world, patient)
    return patient


def fill_diary(rng: random.Random, world: World) -> None:
    numbers = iter(f"H{number:07}" for number in rng.sample(range(10**7), 60_000))
    references = iter(f"A{number}" for number in rng.sample(range(100_000, 999_999), 1000))

    def booking(place: Place, faults: list[str]) -> Appointment | None:
        """An appointment with just these faults, unless the slot cannot have them."""
        for _ in range(150):
            appointment = Appointment(make_patient(rng, world, numbers), rng.choice(list(NEEDS)), place)
            if list(world.faults(appointment, place, world.slots[place])) == faults:
                return appointment
        return None

    places = rng.sample(sorted(world.slots), len(world.slots))
    planted = [["unavailable"], ["not_qualified"], ["access"], ["equipment"]] * 2 + [["unavailable", "equipment"]]
    taken = places[: len(places) * 94 // 100]
    for place in [*taken, *taken[-2:]]:
        faulty = booking(place, planted[-1]) if planted else None
        if faulty:
            planted.pop()
        if appointment := faulty or booking(place, []):
            world.appointments[next(references)] = appointment
    # Booked on the closed day, in someone's leave, and between two slots.
    on_leave = next(person for person in world.staff.values() if len(person.leave) > 1)
    strays = [
        next(place for place in places if place.day.weekday() == 4)._replace(day=world.closed),
        Place(on_leave.leave[1], 540, on_leave.initials),
        places[0]._replace(start=places[0].start + 5),
    ]
    for place in strays:
        world.appointments[next(references)] = Appointment(make_patient(rng, world, numbers), "FUP", place)
    for place in rng.sample(places, len(places) // 12):
        world.cancelled[next(references)] = Appointment(make_patient(rng, world, numbers), "NEW", place)


def make_notices(rng: random.Random, world: World, edge: bool) -> list[Notice]:
    day = world.day
    by_load = sorted(world.staff, key=lambda who: -len(world.staff[who].sessions))
    one, two, three, four = rng.sample(by_load[:4], 4)
    locum, other_locum = by_load[-2:]
    busy = sorted(world.rooms, key=lambda room: -sum(slot.room is room for slot in world.slots.values()))
    late = [booked for booked in world.appointments.values() if booked.place.day >= day(14)]
    callers = [booked for booked in late if booked.patient.old_numbers][:2]
    callers += rng.sample([booked for booked in late if not booked.patient.old_numbers], 5)

    def in_spare_room(offset: int, hours: tuple[int, int, tuple[int, int] | None]) -> Session:
        used = [
            slot.room
            for place, slot in world.slots.items()
            if place.day == day(offset) and (place.start < 780) == (hours[0] < 780)
        ]
        return Session(*hours, 30, next(room for room in reversed(busy) if room not in used))

    return [
        Notice(day(-4), away=[(one, day(7), day(9), ""), (two, day(1), day(3), "pm")]),
        Notice(
            day(1),
            closures=[(busy[0], (day(8), 615), (day(17), 840)), (busy[1], (day(3), 600), (day(7), 885))],
        ),
        Notice(
            day(7),
            away=[(three, day(10), day(15), "am")],
            extra=[
                (locum, day(12), Session(540, 780, (660, 680), 30, busy[2])),
                (other_locum, day(12), Session(570, 750, None, 40, busy[0])),
                (other_locum, day(14), in_spare_room(14, MORNINGS[1])),
                (locum, day(15), in_spare_room(15, AFTERNOONS[0])),
                (other_locum, day(16), in_spare_room(16, AFTERNOONS[1])),
                (locum, day(17), in_spare_room(17, MORNINGS[0])),
            ],
        ),
        Notice(
            day(10),
            away=[(four, day(11), day(16), "")],
            cannot=[
                (booked.patient, booked.place.day - timedelta(n % 3), booked.place.day)
                for n, booked in enumerate(callers)
            ],
            withdraws=2 if edge else None,
        ),
    ]


def build(seed: int, edge: bool) -> World:
    rng = random.Random(seed)
    world = make_department(rng, 4 if edge else 7)
    fill_diary(rng, world)
    world.notices = make_notices(rng, world, edge)
    return world

"""The studio's meetings: first what takes place, then the copies that the calendars hold of it."""

import calendar
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

BERLIN, NEW_YORK, SYDNEY, LISBON = "Europe/Berlin", "America/New_York", "Australia/Sydney", "Europe/Lisbon"
ZONES = [BERLIN, NEW_YORK, BERLIN, SYDNEY, BERLIN, "Europe/London", "Asia/Kolkata"]
SYSTEMS = ["google", "outlook", "kiosk", "mail"]
HORIZON = date(2026, 1, 31)
DAY, HOUR = timedelta(days=1), timedelta(hours=1)

TOPICS = [
    "Design review",
    "Jour fixe: Möbel, Türen & Böden",
    "Budget; next steps",
    "Übergabe der Entwürfe für Küche, Büro und Außenflächen – Änderungswünsche prüfen (Größe, Höhe, Maße)",
    'Pitch rehearsal "Nordlicht"',
    "Tidy up \\\\nas\\neue-projekte",
    "Site visit\nBring boots",
    "Réunion qualité – échéancier, dépôt légal, créations d’été et pénalités à 1 200 € déjà évoquées",
    "Stand-up",
]
CLIENTS = ["Halvorsen", "Brückner", "Okonjo", "São Bento", "Tamura", "Lindqvist", "Marchetti"]
ROOM_NAMES = [
    "Aquarium",
    "Kombüse",
    "Atelier",
    "Leuchtturm",
    "Werkstatt",
    "Bibliothek",
    "Orangerie",
    "Remise",
    "Loggia",
]


@dataclass(frozen=True)
class Room:
    code: str
    name: str
    seats: int
    former: tuple[str, ...] = ()
    part_of: str = ""


@dataclass(frozen=True)
class Place:
    text: str = ""
    rooms: tuple[str, ...] = ()


@dataclass(frozen=True)
class Event:
    """One VEVENT, or one occurrence. Its times are wall-clock times in `zone`."""

    uid: str
    zone: str
    start: datetime
    length: timedelta
    summary: str
    place: Place
    modified: datetime
    all_day: bool = False
    privacy: str = "PUBLIC"
    free: bool = False
    sequence: int = 0
    rule: str = ""
    until: datetime | None = None
    skipped: tuple[datetime, ...] = ()
    added: tuple[datetime, ...] = ()
    replaces: datetime | None = None
    cancelled: bool = False

    def instant(self, local: datetime) -> datetime:
        return local.replace(tzinfo=ZoneInfo(self.zone)).astimezone(UTC)

    @property
    def begins(self) -> datetime:
        return self.instant(self.start)

    @property
    def ends(self) -> datetime:
        return self.instant(self.start + self.length) if self.all_day else self.begins + self.length


@dataclass
class Story:
    """A meeting, and the check that it is there for."""

    concern: str
    latest: Event
    held: list[Event]
    copies: list[tuple[str, Event]] = field(default_factory=list)


def days_left(day: date) -> int:
    return calendar.monthrange(day.year, day.month)[1] - day.day


def last_workday(day: date) -> bool:
    return day.weekday() < 5 and (days_left(day) == 0 or (day.weekday() == 4 and days_left(day) <= 2))


# Each rule, with a test of a day and of how many days it lies after some Monday.
PATTERNS: list[tuple[str, Callable[[date, int], bool]]] = [
    ("FREQ=WEEKLY", lambda day, n: n % 7 == 2),
    ("FREQ=WEEKLY;BYDAY=MO,TH", lambda day, n: n % 7 in (0, 3)),
    ("FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,FR;WKST=SU", lambda day, n: n % 14 in (1, 4)),
    ("FREQ=DAILY;INTERVAL=10", lambda day, n: n % 10 == 0),
    ("FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR", lambda day, n: n % 7 < 5),
    ("FREQ=MONTHLY;BYDAY=2TU", lambda day, n: n % 7 == 1 and 8 <= day.day <= 14),
    ("FREQ=MONTHLY;BYDAY=-1FR", lambda day, n: n % 7 == 4 and days_left(day) < 7),
    ("FREQ=MONTHLY;BYMONTHDAY=31", lambda day, n: day.day == 31),
    ("FREQ=MONTHLY;BYMONTHDAY=15,-1", lambda day, n: day.day == 15 or days_left(day) == 0),
    ("FREQ=MONTHLY;INTERVAL=2", lambda day, n: day.day == 12 and day.month % 2 == 1),
    ("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", lambda day, n: last_workday(day)),
]


class Studio:
    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        names = rng.sample(ROOM_NAMES, len(ROOM_NAMES))
        codes = [f"{n // 20}.{n % 20:02}" for n in rng.sample(range(21, 79), 7)]
        self.rooms = [
            Room(codes[0], names[0], 8, (names[5], names[6])),
            Room(codes[1], names[1], 4, (names[7],)),
            Room(codes[2], names[2], 6),
            Room(codes[3], names[3], 12),
            Room(codes[4], names[4], 40, (names[8],)),
            Room(codes[5], f"{names[4]} Nord", 20, part_of=codes[4]),
            Room(codes[6], f"{names[4]} Süd", 20, part_of=codes[4]),
        ]
        self.stories: list[Story] = []

    def booking(self, room: Room) -> Place:
        spellings = [
            room.name,
            room.name.lower(),
            f"Raum {room.code}",
            f"BER-{room.code[0]}-{room.name} ({room.seats})",
        ]
        halves = tuple(half.code for half in self.rooms if half.part_of == room.code)
        return Place(self.rng.choice([*spellings, *room.former]), halves or (room.code,))

    def place(self) -> Place:
        one, other = map(self.booking, self.rng.sample(self.rooms, 2))
        return self.rng.choice(
            [
                one,
                one,
                Place(f"Microsoft Teams Meeting; {one.text}", one.rooms),
                Place(f"{one.text}; {other.text}", one.rooms + other.rooms),
                Place(f"Café {self.rooms[0].name}, Torstraße 12, Berlin"),
                Place("https://meet.example.com/studio?pin=4417"),
                Place(),
            ]
        )

    def single(self, zone: str) -> Event:
        rng = self.rng
        return Event(
            uid=f"{rng.getrandbits(48):012x}@cal.example.com"
            if rng.random() < 0.7
            else f"0400{rng.getrandbits(300):X}",
            zone=zone,
            start=datetime(2025, 3, 3, 8) + rng.randrange(265) * DAY + rng.randrange(20) * HOUR / 2,
            length=timedelta(minutes=rng.choice([30, 45, 60, 90, 120])),
            summary=f"{rng.choice(CLIENTS)}: {rng.choice(TOPICS)}",
            place=self.place(),
            modified=datetime(2024, 9, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(5_000_000)),
            privacy=rng.choice(["PUBLIC"] * 6 + ["PRIVATE", "CONFIDENTIAL"]),
            free=rng.random() < 0.12,
            sequence=rng.choice([0, 0, 1, 9]),
        )

    def revised(self, event: Event, step: int = 1) -> Event:
        later = event.modified + timedelta(minutes=self.rng.randrange(60, 9000))
        return replace(event, sequence=event.sequence + step, modified=later, place=self.place(), cancelled=False)

    def tell(self, concern: str, latest: Event, held: list[Event], *copies: Event, system: str = "") -> Story:
        story = Story(concern, latest, held)
        self.stories.append(story)
        for copy in copies:
            self.file(story, copy, system)
        return story

    def file(self, story: Story, copy: Event, system: str = "") -> None:
        """Put a copy into a system, and now and then into a second one."""
        able = [name for name in SYSTEMS if name != "kiosk" or copy.zone == BERLIN]
        chosen = [system] if system else self.rng.sample(able, self.rng.choice([1, 1, 2]))
        story.copies += [(name, copy) for name in chosen]

    def series(self, concern: str, n: int, zone: str, system: str = "") -> Story:
        """Lay out the days, and only then work out the COUNT or UNTIL that describes them."""
        rule, falls_on = PATTERNS[n % len(PATTERNS)]
        event = self.single(zone)
        monday = date(2024, 12, 2) + self.rng.randrange(16) * 7 * DAY
        days = [monday + k * DAY for k in range((HORIZON - monday).days) if falls_on(monday + k * DAY, k)]
        starts = [datetime.combine(day, event.start.time()) for day in days]
        if n % 3:
            starts = starts[: self.rng.randint(5, max(5, min(40, len(starts) - 2)))]
        event = replace(
            event,
            start=starts[0],
            rule=rule + (f";COUNT={len(starts)}" if n % 3 == 1 else ""),
            until=starts[-1] if n % 3 == 2 else None,
        )
        held = [replace(event, start=start) for start in starts]
        if n % 2:
            stale = replace(event, skipped=(starts[1],))
            extra = (starts[3] + DAY + HOUR,) if n % 4 == 1 else ()
            event = replace(self.revised(event), skipped=(starts[2], starts[4]), added=extra)
            held = [replace(event, start=start) for start in [*starts, *extra] if start not in event.skipped]
            return self.tell(concern, event, held, stale, event, system=system)
        return self.tell(concern, event, held, event, system=system)

    def change_one(self, story: Story, system: str = "", *, cancel: bool = False) -> None:
        """Move an occurrence, and then move it again or call it off."""
        planned = self.rng.choice([event for event in story.held if not event.replaces])
        moved = replace(planned, rule="", until=None, skipped=(), added=(), replaces=planned.start, sequence=0)
        for _ in range(2):
            # Minutes that no other occurrence of the series has, so that the agenda's order is settled.
            shift = self.rng.randint(-9, 9) * DAY + timedelta(minutes=len(story.copies) + 1)
            moved = replace(self.revised(moved), start=planned.start + shift)
            self.file(story, moved, system)
        story.held.remove(planned)
        if cancel:
            self.file(story, replace(self.revised(moved), cancelled=True), system)
        else:
            story.held.append(moved)

    def call_off(self, story: Story, system: str = "") -> None:
        story.latest, story.held = replace(self.revised(story.latest), cancelled=True), []
        self.file(story, story.latest, system)

    def move(self, story: Story, step: int, system: str = "") -> None:
        story.latest = replace(self.revised(story.latest, step), start=story.latest.start + DAY + HOUR)
        story.held = [story.latest]
        self.file(story, story.latest, system)

    def one_off(self, concern: str, zone: str, system: str = "") -> Story:
        event = self.single(zone)
        return self.tell(concern, event, [event], event, system=system)

    def berlin(self) -> None:
        for n in range(150):
            story = self.one_off("revisions", ZONES[n % 7])
            for step in [(), (1,), (0,), (1, 0), (2, 1)][n % 5]:
                self.move(story, step)
        for n in range(12):
            # Touching an old copy makes it the last modified, but not the latest.
            event = self.single(BERLIN)
            latest = replace(self.revised(event), start=event.start + HOUR)
            self.tell("revisions", latest, [latest], latest, replace(event, modified=latest.modified + DAY))
            day = replace(self.single(BERLIN), all_day=True, length=(n % 3 + 1) * DAY)
            day = replace(day, start=datetime.combine(day.start, time()))
            self.tell("revisions", day, [day], day, system=SYSTEMS[n % 4])
        for n in range(60):
            # Three crowded mornings, for the room clashes.
            start = datetime(2025, 6, 2, 9) + n % 3 * DAY + self.rng.randrange(8) * HOUR / 2
            event = replace(self.single(BERLIN), start=start)
            self.tell("revisions", event, [event], event)
        for n in range(44):
            story = self.series("series", n, ZONES[n % 7], "" if n % 7 in (0, 2, 4) else SYSTEMS[n // 7 % 2])
            for _ in range(n % 4):
                self.change_one(story)
        for n in range(4):
            event = self.single(ZONES[n])
            guest = replace(event, replaces=event.start - HOUR)
            self.tell("series", guest, [guest], guest, system="mail")
        for n in range(24):
            story = self.one_off("cancellations", BERLIN)
            self.call_off(story, SYSTEMS[n % 4])
            if n % 3 == 0:
                self.move(story, 1)
        for n in range(12):
            story = self.series("cancellations", n, ZONES[n % 7])
            self.change_one(story)
            if n % 3:
                self.change_one(story, "mail" if n % 2 else "google", cancel=True)
            else:
                self.call_off(story, "mail" if n % 2 else "outlook")

    def annex(self) -> None:
        standing = [story for story in self.stories if story.held and not story.latest.replaces]
        for n, story in enumerate(standing[::6]):
            if story.latest.rule:
                self.change_one(story, "annex", cancel=story.concern == "cancellations")
            elif story.concern == "cancellations":
                self.call_off(story, "annex")
            elif not story.latest.all_day:
                self.move(story, n % 2, "annex")
        for n in range(11):
            self.change_one(self.series("series", n, LISBON, "annex"), "annex")
            self.call_off(self.one_off("cancellations", LISBON, "annex"), "annex")
            self.one_off("revisions", LISBON, "annex")
            day = replace(self.single(BERLIN), all_day=True, start=datetime(2025, n + 1, 10), length=2 * DAY)
            self.tell("revisions", day, [day], day, system="annex")

    def maintenance(self) -> None:
        """Weekly jobs in and across the hours that the clocks skip or repeat."""
        nights = [(BERLIN, name) for name in SYSTEMS[:3]] + [(z, s) for z in (NEW_YORK, SYDNEY) for s in SYSTEMS[:2]]
        for zone, system in nights:
            for hour in (0, 1, 2):
                first = datetime(2025, 2, 2, hour, self.rng.choice([15, 30, 45]))
                job = replace(self.single(zone), start=first, length=3 * HOUR, rule="FREQ=WEEKLY;COUNT=43")
                held = [replace(job, start=first + 7 * week * DAY) for week in range(43)]
                self.tell("maintenance", job, held, job, system=system)

"""Writes the feeds, and returns the occurrences and clashes that they describe."""

import itertools
import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from exports import Export
from world import BERLIN, NEW_YORK, SYDNEY, Event, Studio

from kit import write, write_csv

COLUMNS = ["uid", "start", "end", "summary", "location"]
PEOPLE = ["anouk", "bashir", "carla", "dmitri", "efua", "florian", "greta", "hiro"]
REQUEST = """\
From: Facilities <facilities@studio.example.com>
Subject: Double bookings

Could the calendar job tell us when a room is booked twice? rooms.csv is our list.

A location can name several places, separated by semicolons. A place is one of our
rooms if the whole of it, ignoring letter case and surrounding spaces, is

  - the room's name, or one of its former names (people never learn),
  - "Raum" and its code, as on the door, or
  - the label that Google makes up: BER-<floor>-<name> (<seats>).

Anything else is not ours, however much it sounds like it.

A hall with a folding wall is listed once whole and once for each part. Booking the
whole hall books all of its parts. Always report the parts, never the whole hall.

All-day entries don't hold a room, and nor does anything shown as free
(TRANSP:TRANSPARENT). Private meetings do. Back to back is fine.

We would like clashes.csv with the columns room,start,end,first_uid,second_uid: one row
for each room and each pair of occurrences on the agenda that overlap in it. "room" is
the code. "start" and "end" are those of the overlap, written as in the agenda. The first
is whichever comes first in the agenda. Two occurrences of one series can clash as well,
if one was moved. Any order of rows will do.
"""


@dataclass(frozen=True)
class Truth:
    held: list[Event]
    concerns: dict[str, str]

    def between(self, first: str, last: str) -> list[Event]:
        inside = [event for event in self.held if first <= berlin(event.begins)[:10] <= last]
        return sorted(inside, key=lambda event: (event.begins, event.uid))


def berlin(instant: datetime) -> str:
    return instant.astimezone(ZoneInfo(BERLIN)).isoformat()


def agenda_row(event: Event) -> dict[str, str]:
    start, end = (berlin(instant)[: 10 if event.all_day else None] for instant in (event.begins, event.ends))
    return dict(zip(COLUMNS, [event.uid, start, end, event.summary, event.place.text], strict=True))


def clashes(agenda: list[Event]) -> list[tuple[str, ...]]:
    bookings = defaultdict(list)
    for event in agenda:
        if not event.all_day and not event.free:
            for room in set(event.place.rooms):
                bookings[room].append((event.begins, event.ends, event.uid))
    return [
        (room, berlin(later_start), berlin(min(end, later_end)), uid, later_uid)
        for room, booked in bookings.items()
        for (_, end, uid), (later_start, later_end, later_uid) in itertools.combinations(booked, 2)
        if later_start < end
    ]


def write_berlin(feeds: Path, copies: dict[str, list[Event]], rng: random.Random) -> None:
    people = rng.sample(PEOPLE, 5)
    for n, person in enumerate(people[:3]):
        write(feeds / f"google/{person}.ics", Export("google", rng).ics(copies["google"][n::3]))
    for n, zone in enumerate(rng.sample([NEW_YORK, SYDNEY], 2)):
        write(feeds / f"outlook/{people[3 + n]}.ics", Export("outlook", rng, zone).ics(copies["outlook"][n::2]))
    write(feeds / "kiosk/BOOKINGS.ics", Export("kiosk", rng).ics(copies["kiosk"]))
    for n, event in enumerate(copies["mail"]):
        write(feeds / f"mail/{people[n % 5]}/invite-{n // 5 + 1}.ics", Export("mail", rng).ics([event]))


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    studio = Studio(seed)
    if edge:
        studio.maintenance()
    else:
        studio.berlin()
    if stage == 2 and not edge:
        studio.annex()
    truth = Truth(
        [event for story in studio.stories for event in story.held],
        {story.latest.uid: story.concern for story in studio.stories},
    )
    filed = [copy for story in studio.stories for copy in story.copies]
    studio.rng.shuffle(filed)
    copies = defaultdict(list)
    for system, event in filed:
        copies[system].append(event)

    inputs = out / "inputs"
    if stage == 1:
        write_berlin(inputs / "feeds", copies, studio.rng)
        week = [agenda_row(event).values() for event in truth.between("2025-03-24", "2025-03-30")]
        write_csv(inputs / "agenda-2025-03-24-to-30.csv", COLUMNS, week)
    else:
        write(inputs / "feeds/annex/lisboa.json", Export("annex", studio.rng).jcal(copies["annex"]))
        write(inputs / "facilities/request.txt", REQUEST)
        rooms = [(r.code, r.name, r.code[0], r.seats, " / ".join(r.former), r.part_of) for r in studio.rooms]
        header = ["code", "name", "floor", "seats", "former_names", "part_of"]
        write_csv(inputs / "facilities/rooms.csv", header, sorted(rooms), delimiter=";")
    return truth

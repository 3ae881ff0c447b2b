"""Reads the rota, rooms, skills, patients and PAS trail, and says whether a booking is sound."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

INPUTS = Path("inputs")
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
NOON = time(12)
GRADES = {"urgent": ("p1", "urgent", "red"), "soon": ("p2", "soon", "amber"), "routine": ("p3", "routine", "green")}
WITHIN_DAYS = {"urgent": 21, "soon": 42}


class Room(NamedTuple):
    code: str
    name: str
    step_free: bool
    equipment: frozenset[str]


@dataclass(eq=False)
class Slot:
    day: date
    start: time
    end: time
    clinician: str
    room: Room


@dataclass
class Patient:
    number: str
    step_free: bool
    transport: bool
    conditions: list[Callable[[Slot], bool]]
    priority: str = "routine"
    see_by: date = date.max


@dataclass(eq=False)
class Appointment:
    reference: str
    patient: Patient
    type: str
    booked: tuple[date, time, str]
    """Where PAS has it, which may be no slot at all."""


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def dates_in(text: str) -> list[date]:
    return [datetime.strptime(day, "%d/%m/%Y").date() for day in re.findall(r"\d\d/\d\d/\d{4}", text)]


def days_in(text: str) -> list[date]:
    """Every day from the text's first date to its last."""
    ends = dates_in(text)
    return [ends[0] + timedelta(n) for n in range((ends[-1] - ends[0]).days + 1)]


def times_in(text: str) -> list[time]:
    return [time(int(hour), int(minute)) for hour, minute in re.findall(r"(\d?\d):(\d\d)", text)]


def condition(note: str) -> Callable[[Slot], bool]:
    if note in ("am only", "pm only"):
        return lambda slot: (slot.start < NOON) == (note == "am only")
    if note.startswith(("from", "by")):
        [limit] = times_in(note)
        return (lambda slot: slot.start >= limit) if note.startswith("from") else (lambda slot: slot.end <= limit)
    if note.startswith("away"):
        away = set(days_in(note))
        return lambda slot: slot.day not in away
    weekdays = {number for number, name in enumerate(WEEKDAYS) if (name in note) == note.endswith("only")}
    return lambda slot: slot.day.weekday() in weekdays


@dataclass
class Department:
    rooms: dict[str, Room] = field(default_factory=dict)
    needs: dict[str, frozenset[str]] = field(default_factory=dict)
    slots: dict[tuple[date, time, str], Slot] = field(default_factory=dict)
    qualified: dict[tuple[str, str], tuple[date, date]] = field(default_factory=dict)
    patients: dict[str, Patient] = field(default_factory=dict)
    """By every number that they have had."""
    appointments: list[Appointment] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._read_rooms()
        self._read_skills(self._read_rota())
        self._read_patients()
        self._read_triage()
        self._read_trail()

    def _read_rooms(self) -> None:
        for building in json.loads((INPUTS / "rooms.json").read_text()):
            for room in building["rooms"]:
                working = frozenset(each["item"] for each in room["equipment"] if each["status"] != "out of service")
                step_free = building["lift"] or room["floor"] == 0
                self.rooms[room["name"]] = Room(room["code"], room["name"], step_free, working)
        for row in read_csv(INPUTS / "appointment-types.csv"):
            self.needs[row["type"]] = frozenset(filter(None, row["needs"].split(" + ")))

    def add_session(self, clinician: str, day: date, line: str) -> None:
        [(room, minutes)] = re.findall(r"-\d\d:\d\d +(\S.*?) +(\d+) min", line)
        length = timedelta(minutes=int(minutes))
        marks = sorted(datetime.combine(day, mark) for mark in times_in(line))
        for start, end in zip(marks[::2], marks[1::2], strict=True):
            while start + length <= end:
                slot = Slot(day, start.time(), (start + length).time(), clinician, self.rooms[room])
                self.slots[day, slot.start, clinician] = slot
                start += length

    def _read_rota(self) -> dict[str, str]:
        """Gives each clinician's initials by name."""
        top, *blocks = (INPUTS / "rota.txt").read_text().strip().split("\n\n")
        settings = dict(line.split(": ", 1) for line in top.splitlines()[1:])
        period, closed = days_in(settings["Period"]), days_in(settings["Closed"])
        letters = "AB" if settings["First week"] == "A" else "BA"
        initials = {}
        for block in blocks:
            heading, *lines = block.splitlines()
            name, who = heading.removesuffix(")").split(" (")
            initials[name] = who
            off = closed + [day for line in lines if "leave" in line for day in days_in(line)]
            for line in lines:
                weekday, letter = line.split()[:2]
                for offset, day in enumerate(period):
                    this_week = letter not in ("A", "B") or letter == letters[offset // 7 % 2]
                    if weekday.lower() == WEEKDAYS[day.weekday()] and this_week and day not in off:
                        self.add_session(who, day, line)
        return initials

    def _read_skills(self, initials: dict[str, str]) -> None:
        for row in read_csv(INPUTS / "skills.csv"):
            last, first = row.pop("name").split(", ")
            for kind, mark in row.items():
                if mark not in ("", "T"):
                    until = date.max if mark == "Y" else dates_in(mark)[0]
                    self.qualified[initials[f"{first} {last}"], kind] = (date.min, until)
        for worker in ElementTree.parse(INPUTS / "locums.xml").getroot():
            for skill in (element.attrib for element in worker):
                if skill["status"] == "verified":
                    span = date.fromisoformat(skill["from"]), date.fromisoformat(skill["to"])
                    self.qualified[worker.attrib["initials"], skill["type"]] = span

    def _read_patients(self) -> None:
        for row in read_csv(INPUTS / "patients.csv"):
            notes = [note.strip() for note in row["availability"].lower().split(";")]
            conditions = [condition(note) for note in notes if note not in ("", "any")]
            step_free = row["mobility"].lower() in ("wheelchair", "frame")
            patient = Patient(row["number"], step_free, row["transport"] == "PTS", conditions)
            self.patients |= dict.fromkeys([row["number"], *row["old_numbers"].split()], patient)

    def _read_triage(self) -> None:
        gradings = [json.loads(line) for line in (INPUTS / "triage.jsonl").read_text().splitlines()]
        for grading in sorted(gradings, key=lambda grading: grading["graded"]):
            if grading["state"] != "draft":
                patient = self.patients[grading["patient"]]
                patient.priority = next(name for name, words in GRADES.items() if grading["grade"].lower() in words)
                within = WITHIN_DAYS.get(patient.priority)
                patient.see_by = date.fromisoformat(grading["graded"]) + timedelta(within) if within else date.max

    def _read_trail(self) -> None:
        lines = (INPUTS / "pas-audit-trail.txt").read_text().splitlines()
        spans = [(7, 16), (16, 23), (23, 33), (33, 39), (39, 50), (50, 56), (56, 60)]
        entries = [line for line in lines if line[:7].strip().isdigit()]
        state: dict[str, list[str]] = {}
        live = {}
        for line in sorted(entries, key=lambda line: int(line[:7])):
            reference, action, *cells = (line[start:end].strip() for start, end in spans)
            state[reference] = [new or old for new, old in zip(cells, state.get(reference, cells), strict=True)]
            live[reference] = action != "CANC"
        for reference, (number, kind, day, start, who) in sorted(state.items()):
            if live[reference]:
                when = datetime.strptime(f"{day} {start}", "%d-%b-%y %H%M")
                booked = when.date(), when.time(), who
                self.appointments.append(Appointment(reference, self.patients[number], kind, booked))

    def problems(self, appointment: Appointment, slot: Slot) -> Iterator[str]:
        for allows in appointment.patient.conditions:
            if not allows(slot):
                yield "unavailable"
                break
        first, last = self.qualified.get((slot.clinician, appointment.type), (date.max, date.min))
        if not first <= slot.day <= last:
            yield "not_qualified"
        if not self.needs[appointment.type] <= slot.room.equipment:
            yield "equipment"
        if appointment.patient.step_free and not slot.room.step_free:
            yield "access"

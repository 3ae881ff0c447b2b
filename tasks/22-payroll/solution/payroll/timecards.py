"""Turns the roster and the punches into shifts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from xml.etree import ElementTree

from .books import INPUTS, STAFF, table

MINUTE = timedelta(minutes=1)
KINDS = ["in", "out", "break_start", "break_end"]
TILL = dict(zip(["Clock In", "Clock Out", "Start Break", "End Break"], KINDS, strict=True))
DEPOT = dict(zip(["ON", "OFF", "MEAL-START", "MEAL-END"], KINDS, strict=True))
HOURS = re.compile(r"(\d\d?):?(\d\d)\s*(?:-|–|to)\s*(\d\d?):?(\d\d)")
Key = tuple[str, date]
Span = tuple[datetime, datetime]


@dataclass(frozen=True)
class Shift:
    start: datetime
    end: datetime
    rest: int
    flag: str

    @property
    def paid(self) -> int:
        return (self.end - self.start) // MINUTE - self.rest


def span_of(text: str, day: date) -> Span | None:
    if not (match := HOURS.match(text)):
        return None
    start, end = (datetime.combine(day, time(int(match[n]), int(match[n + 1]))) for n in (1, 3))
    return start, end + timedelta(days=end < start)


def read_roster() -> tuple[dict[Key, Span], set[Key]]:
    """Rostered hours, and days of leave."""
    roster, leave = {}, set()
    for path in (INPUTS / "roster").glob("*.csv"):
        for row in table(path):
            number, name, *cells = row.values()
            for offset, cell in enumerate(cells if name else []):
                key = f"E{int(number.lstrip('E')):04}", date.fromisoformat(path.stem) + timedelta(offset)
                if span := span_of(cell, key[1]):
                    roster[key] = span
                elif cell.upper() in ("AL", "A/L"):
                    leave.add(key)
    return roster, leave


def read_punches() -> Iterator[tuple[str, datetime, str]]:
    folder = INPUTS / "clocks"
    holders = defaultdict(list)
    for row in table(folder / "badges.csv"):
        holders[int(row["badge"])].append(row)
    for line in (folder / "bakehouse.dat").read_text("ascii").splitlines():
        badge, stamp, _, code = line.split("\t")
        for row in holders[int(badge)]:
            if row["from"] <= stamp[:10] <= (row["to"] or "9999"):
                yield row["employee"], datetime.fromisoformat(stamp), KINDS[int(code)]

    logins = {row["login"].lower(): employee for employee, row in STAFF.items()}
    for row in table(folder / "shop.csv"):
        if row["Event"] in TILL:
            at = datetime.strptime(f"{row['Date']} {row['Time']}", "%d/%m/%Y %I:%M %p")
            yield logins[row["User"].lower()], at, TILL[row["Event"]]

    for punch in ElementTree.parse(folder / "depot.xml").getroot():
        if punch.get("status") != "void":
            at = datetime.fromisoformat(punch.text or "").replace(tzinfo=None) + timedelta(hours=10)
            yield punch.attrib["staff"], at, DEPOT[punch.attrib["type"]]


def shift_of(punches: dict[str, datetime], rostered: Span | None) -> Shift:
    if rostered:
        start, end = punches.get("in", rostered[0]), punches.get("out", rostered[1])
        if rostered[0] - 15 * MINUTE <= start <= rostered[0]:
            start = rostered[0]
        if rostered[1] <= end <= rostered[1] + 10 * MINUTE:
            end = rostered[1]
        flag = "missing_in" if "in" not in punches else "missing_out" if "out" not in punches else ""
    else:
        start, end, flag = punches["in"], punches["out"], "unrostered"
    if "break_start" in punches and "break_end" in punches:
        return Shift(start, end, (punches["break_end"] - punches["break_start"]) // MINUTE, flag)
    return Shift(start, end, 30 if end - start > 360 * MINUTE else 0, flag)


def read_shifts(roster: dict[Key, Span]) -> dict[Key, Shift]:
    def rostered_day(employee: str, at: datetime) -> date | None:
        for day in (at.date() + timedelta(offset) for offset in (-1, 0, 1)):
            if (span := roster.get((employee, day))) and span[0] - 120 * MINUTE <= at <= span[1] + 240 * MINUTE:
                return day
        return None

    cards: dict[Key, dict[str, datetime]] = defaultdict(dict)
    called_in: dict[str, date] = {}
    for employee, exact, kind in sorted(read_punches()):
        at = exact.replace(second=0)
        day = rostered_day(employee, at)
        if day is None and kind == "in":
            called_in[employee] = at.date()
        # A shift has one punch of each kind, so any other is a second tap.
        cards[employee, day or called_in[employee]].setdefault(kind, at)
    return {key: shift_of(punches, roster.get(key)) for key, punches in cards.items()}

"""Reads the coordinator's files."""

import contextlib
import csv
import json
import re
import sqlite3
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

INPUTS = Path("inputs")
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
SESSIONS = ["morning", "afternoon", "evening"]
MOST_A_WEEK = 4


class Place(NamedTuple):
    day: date
    site: str
    session: str
    role: str


type Assignment = tuple[Place, str]


@dataclass
class Season:
    days: list[date]
    codes: dict[str, str] = field(default_factory=dict)
    """Each site's code, by its name."""
    needs: dict[Place, int] = field(default_factory=dict)


@dataclass
class Volunteer:
    number: str
    name: str
    born: date
    active: bool
    emails: set[str]
    mobile: str
    qualified_until: dict[str, date]
    times: set[tuple[int, str]] = field(default_factory=set)
    sites: set[str] = field(default_factory=set)
    away: set[date] = field(default_factory=set)
    texted_out: set[date] = field(default_factory=set)
    limit: int = 0
    past: int = 0

    def qualify(self, role: str, until: date) -> None:
        self.qualified_until[role] = max(until, self.qualified_until.get(role, date.min))

    def can(self, place: Place) -> bool:
        day = place.day
        adult = (day.year - 18, day.month, day.day) >= (self.born.year, self.born.month, self.born.day)
        return (
            self.active
            and (day.weekday(), place.session) in self.times
            and place.site in self.sites
            and day not in self.away
            and day not in self.texted_out
            and day <= self.qualified_until.get(place.role, date.min)
            and (adult or (place.site != "WH" and place.session != "evening"))
        )


type People = dict[str, Volunteer]


def table(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def parse_date(text: str, form: str = "%d/%m/%Y") -> date:
    return datetime.strptime(text, form).date()


def between(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


def phone_key(text: str) -> str:
    return re.sub(r"\D", "", text)[-10:]


def weekdays(text: str) -> set[int]:
    names = [day[:3] for day in DAYS]
    spans = [part.strip().split("-") for part in text.split(",")]
    return {day for span in spans for day in range(names.index(span[0]), names.index(span[-1]) + 1)}


def read_season() -> Season:
    dates = tomllib.loads((INPUTS / "season.toml").read_text())
    season = Season(between(dates["first_day"], dates["first_day"] + timedelta(7 * dates["weeks"] - 1)))
    for path in sorted(INPUTS.glob("sites/*.toml")):
        site = tomllib.loads(path.read_text())
        season.codes[site["name"]] = site["code"]
        shifts = {
            (day, shift["session"]): shift["needs"]
            for shift in site["weekly"]
            for day in season.days
            if day.weekday() in weekdays(shift["days"])
        }
        shifts |= {(shift["date"], shift["session"]): shift["needs"] for shift in site.get("one_off", [])}
        for (day, session), needs in shifts.items():
            if day not in site["closed"]:
                season.needs |= {Place(day, site["code"], session, role): count for role, count in needs.items()}
    return season


def read_register() -> People:
    people = {}
    for row in table(INPUTS / "register.csv"):
        leads = "team leader" in [tag.strip() for tag in row["Tags"].lower().split(";")]
        people[row["Member no"]] = Volunteer(
            row["Member no"],
            f"{row['Known as'] or row['First name']} {row['Surname']}",
            parse_date(row["Date of birth"]),
            row["Status"].lower() == "active",
            {address.lower() for address in (row["Email"], row["Previous email"]) if address},
            phone_key(row["Mobile"]),
            {"helper": date.max, "lead": date.max if leads else date.min},
        )
    return people


def by_email(people: People) -> People:
    return {address: person for person in people.values() for address in person.emails}


def add_forms(people: People, season: Season) -> None:
    known = by_email(people)
    answers = table(INPUTS / "signup.csv")
    answers.sort(key=lambda row: datetime.strptime(row["Timestamp"], "%d/%m/%Y %H:%M:%S"))
    for row in answers:
        if not (person := known.get(row["Email address"].strip().lower())):
            continue
        ticks = [row[f"When can you help? [{day}]"].lower() for day in DAYS]
        person.times = {(day, session) for day in range(7) for session in SESSIONS if session in ticks[day]}
        person.sites = {code for name, code in season.codes.items() if name in row["Which sites can you get to?"]}
        spans = re.findall(r"(\d+/\d+/\d+)(?: to ([\d/]+))?", row["Any dates away?"])
        person.away = {day for first, last in spans for day in between(parse_date(first), parse_date(last or first))}
        most = row["Most shifts in a week"] or "1"
        person.limit = min(int(most), MOST_A_WEEK) if most.isdigit() else MOST_A_WEEK


def add_training(people: People) -> None:
    known = by_email(people)
    for award in json.loads((INPUTS / "training/first-aid.json").read_text("utf-8"))["certificates"]:
        person = known.get(award["learner"]["email"].lower())
        if person and award["course"] in ("EFAW", "FAW") and award["state"] != "revoked":
            person.qualify("first-aider", date.fromisoformat(award["expires"]))
    for row in table(INPUTS / "training/food-hygiene.csv", ";"):
        person = people.get("V" + row["Member no"].zfill(3))
        if person and row["Result"] == "PASS" and int(row["Award"].split()[1]) >= 2:
            sat = parse_date(row["Exam"], "%d-%b-%Y")
            person.qualify("cook", date(sat.year + 3, sat.month, 1) + timedelta(sat.day - 2))
    for line in (INPUTS / "training/drivers.txt").read_text("utf-8").splitlines():
        person = people.get(line[4:10].strip()) if line.startswith("MFB/") else None
        if person and "V" in line[28:37] and "S" not in line[45:]:
            person.qualify("driver", parse_date(line[37:45], "%d.%m.%y"))


def add_texts(people: People, season: Season) -> None:
    known = {person.mobile: person for person in people.values()}
    log = [json.loads(line) for line in (INPUTS / "texts.jsonl").read_text("utf-8").splitlines()]
    for text in sorted(log, key=lambda text: text["at"]):
        person = known.get(phone_key(text["number"]))
        keyword = re.match(r"\s*(out|back|quit)\b", text["text"].lower())
        if text["dir"] != "in" or not person or not keyword:
            continue
        days: set[date] = set()
        for span in re.findall(r"\d+/\d+(?:-\d+/\d+)?", text["text"]):
            ends = [parse_date(f"{end}/{season.days[0].year}") for end in span.split("-")]
            days.update(between(ends[0], ends[-1]))
        if keyword[1] == "quit":
            person.away.update(season.days)
        elif keyword[1] == "out":
            person.texted_out |= days
        else:
            person.texted_out -= days


def add_history(people: People, season: Season) -> None:
    query = """
        select member, count(distinct date(at)) from taps
        join reasons on reasons.id = taps.reason
        join badge_loans on badge_loans.badge = taps.badge and date(at) between first_day and ifnull(last_day, '9999')
        where is_work and not voided and date(at) >= date(:start, '-28 days') and date(at) < :start
        group by member
    """
    with contextlib.closing(sqlite3.connect(f"file:{INPUTS}/signins.db?mode=ro", uri=True)) as db:
        for number, count in db.execute(query, {"start": str(season.days[0])}):
            people[number].past = count


def read_people(season: Season) -> People:
    people = read_register()
    add_forms(people, season)
    add_training(people)
    add_texts(people, season)
    add_history(people, season)
    return people


def read_published(people: People, season: Season) -> set[Assignment]:
    numbers = {person.name: number for number, person in people.items()}
    numbers |= {f"{person.name} ({number})": number for number, person in people.items()}
    headings = {f"{day:%a} {day.day} {day:%b}": day for day in season.days}
    boxes: dict[Place, list[str]] = defaultdict(list)
    for path in INPUTS.glob("published/*.csv"):
        site = ""
        for row in table(path):
            site = season.codes.get(row["Site"], site)
            for heading in row.keys() & headings:
                boxes[Place(headings[heading], site, row["Session"].lower(), row["Role"])] += row[heading].split(" / ")
    return {(place, numbers[name]) for place, names in boxes.items() for name in names if name not in ("?", "-")}

"""Renders the world as the coordinator's files. The truth is the world itself."""

import contextlib
import random
import sqlite3
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path

from world import FIRST, PATTERN, SESSIONS, SITES, WEEKS, Volunteer, World, build

from kit import csv_text, write, write_csv, write_json, write_jsonl

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
HOURS = {"morning": "Morning (9-12)", "afternoon": "Afternoon (1-4)", "evening": "Evening (5-8)"}


def email(person: Volunteer, domain: str = "example.org") -> str:
    return f"{person.first[0]}{person.last[-3:]}{int(person.number[1:])}@{domain}".lower()


def moved(person: Volunteer) -> bool:
    return person.born.day % 4 == 0


def mobile(person: Volunteer) -> str:
    return f"7700900{person.number[1:]}"


def sites(inputs: Path, world: World) -> None:
    def table(needs: dict[str, int]) -> str:
        return "needs = { " + ", ".join(f"{role} = {count}" for role, count in needs.items()) + " }\n"

    write(inputs / "season.toml", f"first_day = {world.start}\nweeks = {WEEKS}\n")
    for code, name in SITES.items():
        text = f'code = "{code}"\nname = "{name}"\nclosed = [{world.closed[code]}]\n'
        for (site, days, _, session, _), needs in zip(PATTERN, world.weekly, strict=True):
            if site == code:
                text += f'\n[[weekly]]\ndays = "{days}"\nsession = "{session}"\n{table(needs)}'
        for (day, site, session), needs in world.one_offs.items():
            if site == code:
                text += f'\n[[one_off]]\ndate = {day}\nsession = "{session}"\n{table(needs)}'
        write(inputs / f"sites/{name.split()[-1].lower()}.toml", text)


def register(inputs: Path, rng: random.Random, world: World) -> None:
    rows = []
    for index, person in enumerate(world.people.values()):
        tags = rng.sample(["keyholder", "gift aid", "newsletter"], rng.randint(0, 2))
        if "lead" in person.skills:
            tags.append(["team leader", "Team Leader"][index % 2])
        elif index % 5 == 0:
            tags.append("trainee team leader")
        digits = mobile(person)
        phone = [f"0{digits[:4]} {digits[4:]}", f"+44 {digits}", f"+44 (0){digits[:4]}-{digits[4:]}"][index % 3]
        emails = email(person), email(person, "example.net") if moved(person) else ""
        status = person.status.title() if index % 5 else person.status
        names = person.first, FIRST[person.first], person.last
        rows.append([person.number, *names, f"{person.born:%d/%m/%Y}", *emails, phone, status, "; ".join(tags)])
    header = "Member no,First name,Known as,Surname,Date of birth,Email,Previous email,Mobile,Status,Tags"
    write(inputs / "register.csv", "\ufeff" + csv_text(header.split(","), sorted(rows), lineterminator="\r\n"))


def signup(inputs: Path, rng: random.Random, world: World) -> None:
    def answer(person: Volunteer, address: str, days_before: int) -> list[str]:
        sent = datetime.combine(world.day(-days_before), time(rng.randint(7, 22), rng.randrange(60), rng.randrange(60)))
        ticks = [
            ", ".join(HOURS[session] for session in SESSIONS if (day, session) in person.times) for day in range(7)
        ]
        away = [f"{a:%d/%m/%Y}" + (f" to {b:%d/%m/%Y}" if b != a else "") for a, b in person.away]
        limits = {1: ["1", ""], 4: ["As many as you need", "5"]}.get(person.limit, [str(person.limit)])
        return [
            f"{sent:%d/%m/%Y %H:%M:%S}",
            rng.choice([address, address, address.capitalize(), address + " "]),
            ", ".join(SITES[site] for site in person.sites),
            *ticks,
            "; ".join(away) or rng.choice(["", "none", "n/a"]),
            rng.choice(limits),
        ]

    rows: list[list[str]] = []
    people = [person for person in world.people.values() if person.answered]
    for index, person in enumerate(people):
        old = moved(person) and index % 3 > 0
        rows.append(answer(person, email(person, "example.net" if old else "example.org"), rng.randint(12, 24)))
    for person in rng.sample(people, len(people) // 4):
        earlier = replace(person, times=rng.choice(people).times, away=[], limit=3, sites=list(SITES))
        rows.append(answer(earlier, email(person), rng.randint(25, 50)))
    rows += [answer(person, f"visitor{index}@example.com", 13) for index, person in enumerate(people[:2])]
    header = ["Timestamp", "Email address", "Which sites can you get to?"]
    header += [f"When can you help? [{day}]" for day in DAYS] + ["Any dates away?", "Most shifts in a week"]
    rng.shuffle(rows)
    write_csv(inputs / "signup.csv", header, rows)


def training(folder: Path, rng: random.Random, world: World) -> None:
    def certificate(address: str, course: str, expires: date, state: str = "issued") -> dict[str, object]:
        return {"learner": {"email": address}, "course": course, "expires": str(expires), "state": state}

    def exam(person: Volunteer, level: int, last_day: date, result: str) -> list[str]:
        anniversary = last_day + timedelta(1)
        sat = anniversary.replace(year=anniversary.year - 3)
        return [person.last.upper(), str(int(person.number[1:])), f"Level {level}", f"{sat:%d-%b-%Y}", result]

    def driver(person: Volunteer, classes: str, review: date, note: str = "") -> str:
        name = f"{person.last.upper()}, {person.first[0]}"
        return f"{'MFB/' + person.number:<10}{name:<18}{classes:<9}{review:%d.%m.%y}  {note}".rstrip()

    later = world.day(120)
    aid, exams, drivers = [certificate("caretaker@example.com", "FAW", later)], [], []
    for index, person in enumerate(world.people.values()):
        address = email(person, "example.net" if moved(person) else "example.org")
        if until := person.skills.get("first-aider"):
            aid.append(certificate(address.upper() if index % 3 else address, rng.choice(["EFAW", "FAW"]), until))
        aid += [
            [certificate(address, "EFAW", world.day(-rng.randint(30, 600)))],
            [certificate(address, "MHFA", later)],
            [certificate(address, "FAW", later, "revoked")],
            [],
            [],
        ][index % 5]
        if until := person.skills.get("cook"):
            exams.append(exam(person, 2 + index % 2, until, "PASS"))
        if index % 7 < 3:
            near_misses = [(1, later, "PASS"), (3, later, "REFER"), (2, world.day(-35), "PASS")]
            exams.append(exam(person, *near_misses[index % 7]))
        if until := person.skills.get("driver"):
            drivers.append(driver(person, rng.choice(["V", "C V", "C V M"]), until))
        elif index % 4 == 0:
            drivers.append(driver(person, "C V", later, "S") if index % 8 else driver(person, "C M", later))
    rng.shuffle(aid)
    rng.shuffle(exams)
    write_json(folder / "first-aid.json", {"provider": "Beacon Training", "certificates": aid})
    exams.append(["WHITLOCK", "", "Level 2", "14-Jan-2025", "PASS"])
    write_csv(folder / "food-hygiene.csv", ["Candidate", "Member no", "Award", "Exam", "Result"], exams, delimiter=";")
    drivers.append(f"{'SCT/V014':<10}{'BRAND, T':<18}{'C V':<9}{later:%d.%m.%y}")
    lines = [
        "MARLBECK COMMUNITY TRANSPORT - APPROVED DRIVERS",
        "",
        "REF       NAME              CLASSES  REVIEW    NOTE",
    ]
    lines += ["-" * 51, *sorted(drivers), "-" * 51, "Ref: MFB = food bank, SCT = scouts, then the group's own number"]
    lines += ["Classes: C = car, V = van, M = minibus", "Note: S = suspended, must not drive"]
    write(folder / "drivers.txt", "\n".join(lines) + "\n")


def charts(inputs: Path, world: World) -> None:
    def name(person: Volunteer) -> str:
        namesakes = sum((other.first, other.last) == (person.first, person.last) for other in world.people.values())
        return f"{FIRST[person.first] or person.first} {person.last}" + (f" ({person.number})" * (namesakes > 1))

    boxes: dict[tuple[object, ...], str] = {}
    for place, count in world.needs.items():
        names = sorted(name(world.people[number]) for where, number in world.published if where == place)
        boxes[place] = " / ".join(names + ["?"] * (count - len(names)))
    lines = sorted({place[1:] for place in world.needs}, key=lambda line: (line[0], SESSIONS.index(line[1]), line[2]))
    for week in range(WEEKS):
        days = [world.day(week * 7 + offset) for offset in range(7)]
        rows, above = [], ""
        for site, session, role in lines:
            # The site's name is a merged cell in the spreadsheet.
            label, above = SITES[site] * (site != above), site
            rows.append([label, session.title(), role, *(boxes.get((day, site, session, role), "-") for day in days)])
        header = ["Site", "Session", "Role", *(f"{day:%a} {day.day} {day:%b}" for day in days)]
        write_csv(inputs / f"published/week-{week + 1}.csv", header, rows)


def texts(inputs: Path, rng: random.Random, world: World) -> None:
    def short(day: date) -> str:
        return f"{day.day}/{day.month}"

    sent = []
    booked = sorted({number for _, number in world.published})
    for index, number in enumerate(rng.sample(booked, 24)):
        person = world.people[number]
        day = rng.choice(sorted(place.day for place, who in world.published if who == number))
        run = [day + timedelta(offset) for offset in range(5)]
        one, span = short(day), f"{short(day)}-{short(run[4])}"
        bodies, out = [
            ([f"OUT {one}"], [day]),
            ([f"out {span} sorry, half term"], run),
            ([f"Out {one}, {short(run[2])} and {short(run[3])}"], [day, run[2], run[3]]),
            ([f"OUT {span}", f"back {short(run[0])}-{short(run[1])} trip is shorter now"], run[2:]),
            ([f"OUT {one}", f"BACK {one}", f" OUT {day:%d/%m} after all!"], [day]),
            (["Quit - moving away, thanks for everything"], [world.day(offset) for offset in range(WEEKS * 7)]),
            (["Quite a queue today!", f"Outside light is broken, will look on {one}"], []),
            ([f"OUT {one}", f"Back {one}", *(f"BACK {short(first)}" for first, _ in person.away)], []),
        ][index % 8]
        person.out = set(out)
        phone = "+44" + mobile(person)
        sent += [(turn, "in", phone, body) for turn, body in enumerate(bodies)]
        sent.append((3, "out", phone, f"OUT {short(run[1])} is how to tell us if you can't come. Marlbeck Food Bank"))
    sent.append((1, "in", "+447700900999", f"OUT {short(world.day(3))}"))
    opened = datetime.combine(world.day(-6), time(8))
    log = [
        {"at": (opened + timedelta(turn, rng.randrange(43200))).isoformat(), "dir": way, "number": phone, "text": body}
        for turn, way, phone, body in sent
    ]
    write_jsonl(inputs / "texts.jsonl", sorted(log, key=lambda text: text["at"], reverse=True))


def signins(inputs: Path, rng: random.Random, world: World) -> None:
    people = list(world.people.values())
    badges = rng.sample(range(4000, 4999), len(people))
    loans: list[tuple[int, str, str, str | None]] = []
    taps = []
    for index, person in enumerate(people):
        # Every third person's badge went to the next such person on one day in the period.
        first = badges[index]
        second = badges[index - 3] if index % 3 == 0 else first
        loans.append((first, person.number, "2024-09-02", str(world.day(-13)) if first != second else None))
        if first != second:
            loans.append((second, person.number, str(world.day(-12)), None))
        days = rng.sample(range(-45, 0), rng.choice([2, 4, 6, 9, 14, 20]))
        for offset in days:
            reason, voided = rng.choice([(1, 0)] * 5 + [(2, 0), (3, 0), (4, 0), (1, 1)])
            person.past += offset >= -28 and reason <= 2 and not voided
            hour = rng.choice([8, 12, 16])
            for minute in rng.sample(range(30, 60), rng.choice([1, 1, 2])):
                stamp = f"{world.day(offset)} {hour:02}:{minute}:00"
                taps.append((stamp, first if offset < -12 else second, person.sites[0], reason, voided))
    taps += [(f"{world.day(-offset)} 10:05:00", 1, "PN", 1, 0) for offset in range(1, 20, 3)]
    reasons = [(1, "Shift", 1), (2, "Covering for someone", 1), (3, "Training", 0), (4, "Social", 0)]
    with contextlib.closing(sqlite3.connect(inputs / "signins.db")) as db, db:
        db.executescript("""
            create table reasons (id integer primary key, label text, is_work integer);
            create table badge_loans (badge integer, member text, first_day text, last_day text);
            create table taps (at text, badge integer, site text, reason integer references reasons, voided integer);
        """)
        db.executemany("insert into reasons values (?, ?, ?)", reasons)
        db.executemany("insert into badge_loans values (?, ?, ?, ?)", loans)
        db.executemany("insert into taps values (?, ?, ?, ?, ?)", sorted(taps))


def generate(out: Path, seed: int, stage: int, edge: bool) -> World:
    inputs, rng = out / "inputs", random.Random(f"{seed}/{stage}")
    world = build(seed, edge)
    if stage == 1:
        sites(inputs, world)
        register(inputs, rng, world)
        signup(inputs, rng, world)
        training(inputs / "training", rng, world)
    elif stage == 2:
        charts(inputs, world)
        texts(inputs, rng, world)
    else:
        signins(inputs, rng, world)
    return world

"""Writes the department's files as its several systems would. The truth is the world itself."""

import functools
import random
from datetime import date, timedelta
from email.message import EmailMessage
from pathlib import Path

from world import NEEDS, PRIORITIES, Appointment, Patient, Place, Session, World, build

from kit import csv_text, write, write_csv, write_json, write_jsonl

WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri"]
GRADES = {"urgent": ["P1", "urgent", "RED"], "soon": ["P2", "Soon", "amber"], "routine": ["p3", "routine", "Green"]}
DESCRIPTIONS = ["First assessment", "Follow-up", "Gait rehabilitation", "Hand therapy", "Ultrasound-guided treatment"]
SENDERS = ["staffing", "estates", "staffing", "reception"]
SUBJECTS = ["Absences", "Burst pipe: rooms closed", "Re: Cover for physio", "This morning's calls"]
CHAT = [
    "Sorry to be the bearer of bad news. One has an operation and the other is away on a course.",
    "A pipe has burst above the corridor. The closures are attached.",
    "The agency has come up with other dates than those below. The jury summons stands, but for mornings only.",
    "These patients rang to say that they cannot come, and we have one more off sick.",
]


def clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def any_number(rng: random.Random, patient: Patient) -> str:
    return rng.choice([patient.number, *patient.old_numbers])


def any_case(rng: random.Random, text: str) -> str:
    return rng.choice([text, text, text.lower(), text.upper()])


def patients_of(world: World) -> list[Patient]:
    everyone = [booked.patient for booked in (world.appointments | world.cancelled).values()]
    return sorted(everyone, key=lambda patient: patient.number)


def hours(session: Session) -> str:
    pause = f"  break {clock(session.pause[0])}-{clock(session.pause[1])}" if session.pause else ""
    return f"{clock(session.start)}-{clock(session.end)}  {session.room.name:<12} {session.length} min{pause}"


def rota(world: World) -> str:
    lines = [
        "OUTPATIENT PHYSIOTHERAPY ROTA",
        f"Period: {world.start:%d/%m/%Y}-{world.day(20):%d/%m/%Y}",
        f"First week: {world.weeks[0]}",
        f"Closed: {world.closed:%d/%m/%Y}  # audit day",
    ]
    for person in world.staff.values():
        if person.sessions:
            lines += ["", f"{person.first} {person.last} ({person.initials})"]
            lines += [f"  {WEEKDAYS[day]} {letter:<2} {hours(session)}" for day, letter, session in person.sessions]
        if person.leave:
            lines.append(
                "  leave " + "-".join(f"{day:%d/%m/%Y}" for day in sorted({person.leave[0], person.leave[-1]}))
            )
    return "\n".join(lines) + "\n"


def columns(kind: str, place: Place) -> list[str]:
    return [kind, f"{place.day:%d-%b-%y}".upper(), clock(place.start).replace(":", ""), place.clinician]


def history(rng: random.Random, booked: Appointment, places: list[Place], live: bool) -> list[list[str]]:
    """Actions that leave the appointment as it now is."""
    earlier = [columns(rng.choice([booked.type] * 3 + ["FUP"]), rng.choice(places)) for _ in range(2)]
    states = [*earlier[: rng.choice([0, 0, 0, 1, 1, 2])], columns(booked.type, booked.place)]
    actions = [["BOOK", any_number(rng, booked.patient), *states[0]]]
    for index, state in enumerate(states):
        changed = ["" if old == new else new for old, new in zip(states[index - 1], state, strict=True)]
        if index and any(changed):
            actions.append(["MOVE", "", *changed])
        if rng.random() < 0.05:
            actions += [["CANC"], ["REIN"]]
    return actions + [["CANC"]] * (not live)


def audit_trail(rng: random.Random, world: World) -> str:
    places = sorted(world.slots)
    histories = {
        reference: history(rng, booked, places, reference in world.appointments)
        for reference, booked in (world.appointments | world.cancelled).items()
    }
    turns = [reference for reference, actions in histories.items() for _ in actions]
    rng.shuffle(turns)
    by_user: dict[str, list[str]] = {user: [] for user in ("BOOKCTR", "RECEP1", "RECEP2", "SECY")}

    def line(*cells: str) -> str:
        return "".join(cell.ljust(width) for cell, width in zip(cells, (7, 9, 7, 10, 6, 11, 6, 4), strict=False))

    for sequence, reference in enumerate(turns, 9500):
        entry = line(f"{sequence:>5}", reference, *histories[reference].pop(0))
        by_user[rng.choice(list(by_user))].append(entry.rstrip())
    pages = [(user, lines[at : at + 55]) for user, lines in by_user.items() for at in range(0, len(lines), 55)]
    heading = line("  SEQ", "APPT", "ACTION", "PATIENT", "TYPE", "DATE", "TIME", "CLIN")
    text = "\f".join(
        "\n".join([f"LARKFIELD PAS  OP AUDIT TRAIL  USER {user:<10} PAGE {page}", heading, "-" * 60, *lines, ""])
        for page, (user, lines) in enumerate(pages, 1)
    )
    return f"{text}*** END OF REPORT: {len(turns)} ENTRIES ***\n"


def write_department(inputs: Path, rng: random.Random, world: World) -> None:
    write(inputs / "rota.txt", rota(world))
    write(inputs / "pas-audit-trail.txt", audit_trail(rng, world))
    types = [(kind, words, " + ".join(NEEDS[kind])) for kind, words in zip(NEEDS, DESCRIPTIONS, strict=True)]
    write_csv(inputs / "appointment-types.csv", ["type", "description", "needs"], types)

    skills = []
    for index, person in enumerate(person for person in world.staff.values() if person.sessions):
        marks = {
            kind: "Y" if last == date.max else f"to {last:%d/%m/%Y}" for kind, (_, last) in person.qualified.items()
        }
        skills.append([f"{person.last}, {person.first}", *(marks.get(kind, "T" * (index % 2)) for kind in NEEDS)])
    write_csv(inputs / "skills.csv", ["name", *NEEDS], sorted(skills))

    buildings = [
        {
            "building": name,
            "lift": not annexe,
            "rooms": [
                {
                    "code": room.code,
                    "name": room.name,
                    "floor": room.floor,
                    "equipment": [
                        {"item": item, "status": "out of service" if item in room.broken else "working"}
                        for item in room.equipment + room.broken
                    ],
                }
                for room in world.rooms
                if room.annexe == annexe
            ],
        }
        for name, annexe in (("Main Building", False), ("Annexe", True))
    ]
    write_json(inputs / "rooms.json", buildings)

    patients = [
        (
            patient.number,
            f"{patient.last}, {patient.first}",
            " ".join(patient.old_numbers),
            rng.choice([patient.mobility, patient.mobility.title()]),
            "PTS" if patient.transport else "own",
            any_case(rng, "; ".join(patient.notes) or rng.choice(["", "any"])),
        )
        for patient in patients_of(world)
    ]
    header = ["number", "name", "old_numbers", "mobility", "transport", "availability"]
    write_csv(inputs / "patients.csv", header, patients)


def mail(world: World, number: int) -> bytes:
    notice = world.notices[number - 1]
    orders = [f"AWAY {who} {first:%d/%m/%Y} {last:%d/%m/%Y} {half}" for who, first, last, half in notice.away]
    orders += [f"EXTRA {who} {day:%d/%m/%Y} {hours(session)}" for who, day, session in notice.extra]
    orders += [
        f"CANNOT {[patient.number, *patient.old_numbers][-1]} {first:%d/%m/%Y} {last:%d/%m/%Y}"
        for patient, first, last in notice.cannot
    ]
    if notice.withdraws:
        orders.append(f"WITHDRAW {notice.withdraws}")
    lines = ["Hello,", "", CHAT[number - 1], "", *(order.rstrip() for order in orders), "", "Thanks – and good luck."]
    if notice.extra:
        who, _, session = notice.extra[0]
        absent, first, last, _ = notice.away[0]
        lines += ["", "On Friday, Staffing wrote:", f"> EXTRA {who} {world.day(19):%d/%m/%Y} {hours(session)}"]
        lines.append(f"> AWAY {absent} {first:%d/%m/%Y} {last:%d/%m/%Y}")
    message = EmailMessage()
    message["From"] = f"{SENDERS[number - 1]}@larkfield.example.org"
    message["To"] = "physio@larkfield.example.org"
    message["Date"] = f"{notice.day:%a, %d %b %Y} 11:20:00 +0000"
    message["Subject"] = SUBJECTS[number - 1]
    message.set_content("\n".join(lines) + "\n", cte="quoted-printable")
    if notice.closures:
        rows = [
            (room.code, *(f"{day:%d/%m/%Y} {clock(minute)}" for day, minute in span)) for room, *span in notice.closures
        ]
        table = csv_text(["room", "closed_from", "reopens"], rows)
        message.add_attachment(table, subtype="csv", filename="closures.csv", cte="base64")
        message.set_boundary("=_estates")
    return message.as_bytes()


def gradings(rng: random.Random, world: World) -> list[dict[str, str]]:
    records = []
    for patient in patients_of(world):
        if patient.priority == "routine" and rng.random() < 0.3:
            continue
        entries = [(patient.priority, 0, "signed")]
        entries += [(rng.choice(PRIORITIES), -rng.randint(1, 30), "signed")] * (rng.random() < 0.25)
        entries += [(rng.choice(PRIORITIES), 1, "draft")] * (rng.random() < 0.1)
        records += [
            {
                "patient": any_number(rng, patient),
                "graded": str(patient.graded + timedelta(offset)),
                "grade": rng.choice(GRADES[priority]),
                "state": state,
            }
            for priority, offset, state in entries
        ]
    rng.shuffle(records)
    return records


def locums(world: World) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<workers xmlns="https://agency.example.com/workers">']
    for person in world.staff.values():
        if not person.sessions:
            lines.append(f'  <worker initials="{person.initials}" name="{person.first} {person.last}">')
            for kind in NEEDS:
                first, last = person.qualified.get(kind, (date.min, date.max))
                status = "verified" if kind in person.qualified else "claimed"
                span = f'from="{max(first, world.day(-300))}" to="{min(last, world.day(400))}"'
                lines.append(f'    <competence type="{kind}" status="{status}" {span}/>')
            lines.append("  </worker>")
    return "\n".join([*lines, "</workers>", ""])


def card(rng: random.Random, patient: Patient) -> list[str]:
    def spelt(number: str) -> str:
        style = rng.choice([":0{} {}", ":+44 {} {}", ":+44 (0){} {}", ";VALUE=uri:tel:+44-{}-{}"])
        return style.format(number[:4], number[4:])

    phones = [f"TEL;TYPE=home{spelt(patient.home)}"] * bool(patient.home)
    if patient.mobile and rng.random() < 0.15:
        phones += [f"TEL;TYPE=cell{spelt('7700900000')}", f"TEL;TYPE=cell;PREF=1{spelt(patient.mobile)}"]
    elif patient.mobile:
        phones.append(f"TEL;TYPE={rng.choice(['cell', 'CELL', '"voice,cell"'])}{spelt(patient.mobile)}")
    rng.shuffle(phones)
    consent = ["X-SMS-CONSENT:yes"] if patient.consents else rng.choice([["X-SMS-CONSENT:no"], []])
    name = f"FN:{patient.first} {patient.last}"
    return ["BEGIN:VCARD", "VERSION:4.0", f"UID:{any_number(rng, patient)}", name, *phones, *consent, "END:VCARD"]


built = functools.cache(build)


def generate(out: Path, seed: int, stage: int, edge: bool) -> World:
    world, rng, inputs = built(seed, edge), random.Random(f"{seed} {stage}"), out / "inputs"
    if stage == 1:
        write_department(inputs, rng, world)
    else:
        write(inputs / f"notices/notice-{stage - 1}.eml", mail(world, stage - 1))
    if stage == 3:
        write_jsonl(inputs / "triage.jsonl", gradings(rng, world))
    if stage == 4:
        write(inputs / "locums.xml", locums(world))
    if stage == 5:
        lines = [line for patient in patients_of(world) for line in card(rng, patient)]
        write(inputs / "contacts.vcf", "\r\n".join([*lines, ""]))
    return world

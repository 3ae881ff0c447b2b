"""python -m clinic audit | rebook | notify N"""

import csv
import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from clinic.contacts import CAMPAIGN, Contact, read_contacts, text_for
from clinic.department import GRADES, Appointment, Department, read_csv
from clinic.notices import Notices
from clinic.planning import Booking, Diary, plan

OUTPUT = Path("output")


def write_csv(path: Path, header: str, rows: Iterable[Sequence[str]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def cells(booking: Booking) -> list[str]:
    return [str(booking[0]), f"{booking[1]:%H:%M}", booking[2]] if booking else ["", "", ""]


def write_diary(folder: Path, department: Department, diary: Diary) -> None:
    rows = []
    for appointment, booking in diary.items():
        room = department.slots[booking].room.code if booking in department.slots else ""
        rows.append([appointment.reference, appointment.patient.number, appointment.type, *cells(booking), room])
    write_csv(folder / "diary.csv", "appointment,patient,type,date,time,clinician,room", rows)


def pas_diary(department: Department) -> Diary:
    return {appointment: appointment.booked for appointment in department.appointments}


def audit(department: Department) -> None:
    write_diary(OUTPUT, department, pas_diary(department))
    holders = Counter(appointment.booked for appointment in department.appointments)
    rows = []
    for appointment in department.appointments:
        slot = department.slots.get(appointment.booked)
        problems = list(department.problems(appointment, slot)) if slot else ["no_slot"]
        if slot and holders[appointment.booked] > 1:
            problems.append("double_booked")
        rows += [(appointment.reference, problem) for problem in sorted(problems)]
    write_csv(OUTPUT / "problems.csv", "appointment,problem", rows)


def rebook(department: Department) -> None:
    notices, before = Notices(department), pas_diary(department)
    moved: set[Appointment] = set()
    for number in range(1, notices.count + 1):
        today = notices.apply(number)
        after = plan(department, before, notices.open_slots(), today, moved)
        changes = []
        for appointment, was in before.items():
            if after[appointment] != was:
                change = "unbooked" if not after[appointment] else "moved" if was else "booked"
                changes.append([appointment.reference, change, *cells(was)])
                if after[appointment]:
                    moved.add(appointment)
        folder = OUTPUT / f"round-{number}"
        write_diary(folder, department, after)
        write_csv(folder / "changes.csv", "appointment,change,was_date,was_time,was_clinician", changes)
        before = after


def notify(department: Department, number: int) -> None:
    folder, contacts = OUTPUT / f"round-{number}", read_contacts(department)
    diary = {row["appointment"]: row for row in read_csv(folder / "diary.csv")}
    texts, calls = [], []
    for change in read_csv(folder / "changes.csv"):
        reference = change["appointment"]
        row = diary[reference]
        patient, contact = department.patients[row["patient"]], contacts.get(row["patient"], Contact())
        if row["date"] and patient.priority != "urgent" and contact.mobile and contact.consents:
            body = text_for(department, row)
            texts.append({"appointment": reference, "to": contact.mobile, "campaign": CAMPAIGN, "body": body})
        else:
            calls.append(
                [reference, patient.number, patient.priority, change["change"], contact.mobile or contact.home]
            )
    calls.sort(key=lambda call: list(GRADES).index(call[2]))
    (folder / "texts.jsonl").write_text("".join(json.dumps(text) + "\n" for text in texts))
    write_csv(folder / "calls.csv", "appointment,patient,priority,change,phone", calls)


match sys.argv[1:]:
    case ["audit"]:
        audit(Department())
    case ["rebook"]:
        rebook(Department())
    case ["notify", number]:
        notify(Department(), int(number))
    case _:
        sys.exit(f"usage: {__doc__}")

"""Renders the world as each channel and system would write it. The truth is the world itself."""

import json
import random
from collections import defaultdict
from dataclasses import replace
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

from world import DOCUMENTS, LOG_ENDS, MARCH, WORKDAYS, Submission, World, build

from kit import csv_text, write

ALIASES = {
    "building": ["Building", "BLDG", "remodel", "New   Construction", "Addition "],
    "electrical": ["Electrical", "elec", "Panel upgrade"],
    "plumbing": ["Plumbing", "PLUMB", "water heater"],
    "solar": ["Solar", "PV", "solar PV", "Photovoltaic"],
    "demolition": ["Demolition", "demo"],
}
KINDS = ["site-plan", "drawings", "one-line", "asbestos-survey", "elevation-cert", "historic-review", "owner-affidavit"]
FORMS = dict(zip(DOCUMENTS, [1, 2, 4, 7, 8, 9, 12], strict=True))
LETTERS = dict(zip(DOCUMENTS, "SDLAEHO", strict=True))
COUNTER = "Slip,Date,Time,Type,APN,Job address,Applicant,Phone,Value,License,Docs,Notes"
CUT_SHORT = "state/batch-2025-03-10-b.xml"


def monday(day: date) -> date:
    return day - timedelta(day.weekday())


def file_of(one: Submission) -> str:
    day = one.received.date()
    if one.channel == "counter":
        return f"counter/{day:%Y-%m}.csv"
    if one.channel == "state":
        return f"state/batch-{monday(day)}.xml"
    return f"portal/week-{monday(day)}.jsonl" if one.revision == 1 else f"portal/resubmitted-{one.revision - 1}.jsonl"


def stamp(one: Submission, offset: int) -> str:
    local = one.received.replace(second=one.cents % 59, tzinfo=timezone(timedelta(hours=-7)))
    return local.astimezone(timezone(timedelta(hours=offset))).isoformat().replace("+00:00", "Z")


def typed(rng: random.Random, one: Submission) -> dict[str, str]:
    """The fields that people fill in for themselves."""
    apn = one.parcel.apn
    parts = [apn[:3], apn[3:5], apn[5:]]
    parcels = [apn, "-".join(parts), *(mark.join(part.lstrip("0") for part in parts) for mark in "-. ")]
    amounts = [f"{one.cents / 100:.2f}", f"${one.cents / 100:,.2f}"]
    if one.cents % 10_000 == 0:
        amounts += [f"{one.cents / 100_000:g}k", f"{one.cents // 100:,}"]
    area, rest = one.phone[:3], one.phone[4:]
    phones = [one.phone, f"({area}) {rest}", f"+1 {area} {rest}", f"{one.phone} x{rng.randint(2, 40)}"]
    licenses = ["", "owner", "n/a"]
    if one.contractor:
        licenses = [form.format(one.contractor.number) for form in ("ROC {:06}", "roc-{}", "{}", "#{:06}")]
    return {
        "type": rng.choice(["fence", "Pool", "pvc awning"] if one.flaw == "bad_type" else ALIASES[one.kind]),
        "parcel": rng.choice(["unknown", "-".join(parts[:2]), apn + "1"] if one.flaw == "bad_parcel" else parcels),
        "address": rng.choice([one.address, one.address, one.address.replace(" ", "   ", 1) + " "]),
        "name": rng.choice([" ", " ", "  "]).join(one.name),
        "phone": one.phone and rng.choice(phones),
        "valuation": rng.choice(["TBD", "0", ""] if one.flaw == "bad_valuation" else amounts),
        "contractor": rng.choice(licenses),
    }


def portal_line(rng: random.Random, one: Submission) -> str:
    form = typed(rng, one)
    applicant = {"name": form.pop("name"), "phone": form.pop("phone") or None, "acp": one.confidential}
    if one.flaw == "skipped":
        form["parcel"] = rng.choice([form["parcel"], ""])
    attachments = []
    for name, kind in zip(DOCUMENTS, KINDS, strict=True):
        label = rng.choice([kind, "plot-plan"]) if name == "SITE_PLAN" else kind
        if name in one.documents:
            attachments.append({"kind": label, "scan": "clean"})
        if rng.random() < 0.1:
            attachments.append({"kind": label, "scan": rng.choice(["corrupt", "password-protected"])})
    record = {
        "id": one.ref,
        "revision": one.revision,
        "state": "draft" if one.flaw == "skipped" else "submitted",
        "submitted": stamp(one, 0),
        "applicant": applicant,
        "form": form,
        "attachments": attachments,
    }
    line = json.dumps(record, ensure_ascii=False)
    return (line[:70] if one.flaw == "unreadable" else line) + "\n"


def counter_row(rng: random.Random, one: Submission) -> list[str]:
    when = one.received
    notes = [rng.choice(["", "", "", "avoid calling before 9", "paid by check", "old permit is void, reapplying"])]
    if one.flaw == "skipped":
        notes = [rng.choice(["VOID", "Void - wrong customer", "void, entered twice"])]
    notes += ["ACP card seen"] * one.confidential
    clock = [f"{when.month}/{when.day}/{when.year}", f"{when:%I:%M %p}".lstrip("0")]
    letters = rng.choice(["", " ", ","]).join(LETTERS[name] for name in one.documents)
    return [one.ref, *clock, *typed(rng, one).values(), letters, "; ".join(filter(None, notes))]


def filing(rng: random.Random, one: Submission) -> str:
    apn = one.parcel.apn
    codes = {"building": rng.choice([110, 120]), "electrical": 210, "solar": 215, "plumbing": 310, "demolition": 900}
    attributes = rng.choice(['to="AMS" mode="test"', 'to="CPR"']) if one.flaw == "skipped" else 'to="AMS"'
    attributes += f' amendment="{one.revision - 1}"' * (one.revision > 1)
    code = 640 if one.flaw == "bad_type" else codes[one.kind]
    labor = rng.randrange(1, one.cents)
    costs = f'<Cost for="labor">{labor}</Cost><Cost for="materials">{one.cents - labor}</Cost>'
    lot = "<Lot/>" if one.flaw == "bad_parcel" else f"<Lot>{int(apn[5:])}</Lot>"
    lines = [
        f"<Lodged>{stamp(one, rng.choice([0, -5]))}</Lodged>",
        f'<Work code="{code}">{costs * (one.flaw != "bad_valuation")}</Work>',
        f"<Site><Book>{int(apn[:3])}</Book><Map>{int(apn[3:5])}</Map>{lot}<Street>{one.address}</Street></Site>",
    ]
    if one.contractor:
        details = f"<Phone>6025550100</Phone><License>ROC{one.contractor.number:06}</License>"
        lines.append(f'<Party role="contractor">{details}</Party>')
    person = f"<Family>{one.name[1]}</Family><Given>{one.name[0]}</Given>"
    person += f"<Phone>{one.phone.replace('-', '')}</Phone>" if one.phone else ""
    lines.append(f'<Party role="applicant" shielded="{"NY"[one.confidential]}">{person}</Party>')
    lines += [f'<Enclosure form="EP-{FORMS[name]}"/>' for name in one.documents]
    return f'  <Filing id="{one.ref}" {attributes}>\n' + "".join(f"    {line}\n" for line in lines) + "  </Filing>\n"


def batch(rng: random.Random, submissions: list[Submission]) -> str:
    filings = "".join(filing(rng, one) for one in submissions)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<Batch xmlns="urn:example:epermit:2">\n{filings}</Batch>\n'


def inbox(folder: Path, rng: random.Random, submissions: list[Submission]) -> None:
    files = defaultdict(list)
    for one in submissions:
        files[file_of(one)].append(one)
    overlap: list[str] = []
    for name, held in files.items():
        if name.startswith("counter"):
            rows = [counter_row(rng, one) for one in held] + [[""] * 12]
            write(folder / name, csv_text(COUNTER.split(","), rows, lineterminator="\r\n").encode("cp1252"))
        elif name.startswith("state"):
            write(folder / name, batch(rng, held[::-1]))
        else:
            lines = [portal_line(rng, one) for one in held]
            if "week" in name:
                lines, overlap = overlap + lines, [] if held[-1].flaw else lines[-1:]
            write(folder / name, "".join(lines))


def audit_log(folder: Path, rng: random.Random, world: World) -> None:
    # Day, reference, entry, and for a strike the position here of the entry that it strikes.
    entries: list[tuple[date, str, str, int | None]] = []
    for application in world.applications:
        ref = application.first.ref
        for step in application.steps:
            if rng.random() < 0.06:
                entries.append((step.day, ref, rng.choice(["ISSUE", "WITHDRAW", "ROUTE fire"]), None))
                noticed = min(WORKDAYS[WORKDAYS.index(step.day) + rng.randint(0, 9)], max(LOG_ENDS, step.day))
                entries.append((noticed, ref, "STRIKE", len(entries) - 1))
            if rng.random() < 0.1:
                entries.append((step.day, ref, 'NOTE "caller asks when we will ISSUE"', None))
            action, _, subject = step.entry.partition(" ")
            entries.append((step.day, ref, f"{action} {rng.choice([subject, subject, subject.title()])}".strip(), None))
    entries += [(day, f"W-00{700 + index}", "ISSUE", None) for index, day in enumerate(WORKDAYS[:90:9])]
    order = sorted((entry[0], position) for position, entry in enumerate(entries) if entry[0] <= LOG_ENDS)
    numbers = {position: number for number, (_, position) in enumerate(order, 8800)}
    files: dict[str, list[str]] = defaultdict(list)
    today, clock = date.min, datetime.min
    for day, position in order:
        _, ref, text, struck = entries[position]
        lines = files[f"audit-{day:%Y-%m}.log"]
        if day != today:
            today, clock = day, datetime(day.year, day.month, day.day, 8)
            lines.append(f"{day} 02:00:00 -- nightly backup ok\n")
        clock += timedelta(seconds=rng.randint(20, 600))
        text += "" if struck is None else f" #{numbers[struck]}"
        lines.append(f"{clock} #{numbers[position]} {rng.choice(['wendell', 'akim', 'rsoto']):<8} {ref:<12} {text}\n")
    for name, lines in files.items():
        write(folder / name, "".join(lines))


def cashier(folder: Path, rng: random.Random, world: World) -> None:
    lines = []
    for application in world.applications:
        ref = application.first.ref
        for day, cents in application.payments:
            if cents:
                lines.append((day, 410, "PY" if cents > 0 else rng.choice(["RF", "NS"]), ref, abs(cents)))
        if rng.random() < 0.15:
            lines.append((application.filed, 455, "PY", ref, rng.randint(20, 900) * 100))
    text = (
        "* CITY OF ALDER MESA - CASHIER DETAIL\n"
        "* DATE (MMDDYY), FUND, CODE, REFERENCE, AMOUNT (TWO IMPLIED DECIMALS)\n"
        "* FUND 410 PERMITS, 455 WATER HOOKUPS\n"
        "* CODE PY PAYMENT, RF REFUND, NS CHECK RETURNED UNPAID\n"
    )
    for day, fund, code, ref, cents in sorted(line for line in lines if line[0] <= LOG_ENDS):
        text += f"{day:%m%d%y} {fund} {code} {ref:<12}{cents:09}\n"
    write(folder / "cashier.txt", text + "* END OF REPORT\n")


def generate(out: Path, seed: int, stage: int, edge: bool) -> World:
    inputs, rng, world = out / "inputs", random.Random(f"{seed}/{stage}"), build(seed, edge)
    if stage <= 2:
        arrived = [one for one in world.submissions if (one.received.date() >= MARCH) == (stage == 2)]
        inbox(inputs / "inbox", rng, arrived)
    if stage == 2 and edge:
        sound = [one.first for one in world.applications if one.first.channel == "state"]
        lost = [replace(one, ref=f"AZ25-90000{index}") for index, one in enumerate(sound[:4])]
        write(inputs / "inbox" / CUT_SHORT, batch(rng, lost)[:-150])
    if stage == 4:
        audit_log(inputs / "review", rng, world)
        cashier(inputs / "review", rng, world)
    return world

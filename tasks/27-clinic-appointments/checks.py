"""Many plans are equally good, so each round is tested against the rules and for a possible improvement."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from rounds import Diary, Round
from world import PRIORITIES, Place, World

from fixture import clock
from kit import Case, check, edge_check, equal, expect, same_rows, scenario
from service import CAMPAIGN, ENDING, LONGEST, OPENING

Rows = list[dict[str, str]]
DIARY = ["appointment", "patient", "type", "date", "time", "clinician", "room"]
CHANGES = ["appointment", "change", "was_date", "was_time", "was_clinician"]
CALLS = ["appointment", "patient", "priority", "change", "phone"]


@dataclass
class Written:
    round: Round
    diary: Rows
    changes: Rows


def cells(place: Place | None) -> list[str]:
    return [str(place.day), clock(place.start), place.clinician] if place else ["", "", ""]


def shown(place: Place | None) -> str:
    return " ".join(cells(place)) if place else "no slot"


def place_of(row: dict[str, str]) -> Place | None:
    if not row["date"]:
        return None
    hours, minutes = row["time"].split(":")
    return Place(date.fromisoformat(row["date"]), int(hours) * 60 + int(minutes), row["clinician"])


def diary_row(world: World, reference: str, place: Place | None, room: str) -> dict[str, str]:
    booked = world.appointments[reference]
    return dict(zip(DIARY, [reference, booked.patient.number, booked.type, *cells(place), room], strict=True))


def change_of(round: Round, reference: str) -> str:
    return "unbooked" if not round.after[reference] else "moved" if round.before[reference] else "booked"


def rebook(case: Case) -> list[Written]:
    world: World = case.truth
    case.run("python -m clinic rebook", timeout=180)
    before: Diary = {reference: booked.place for reference, booked in world.appointments.items()}
    moved: set[str] = set()
    written = []
    for number in range(1, len(world.notices) + 1):
        path = f"output/round-{number}/diary.csv"
        rows = case.csv(path, DIARY)
        same_rows(rows, [{"appointment": reference} for reference in before], path, "appointment")
        after = {row["appointment"]: place_of(row) for row in rows}
        round = Round(world, number, before, after, moved)
        written.append(Written(round, rows, case.csv(f"output/round-{number}/changes.csv", CHANGES)))
        before, moved = after, moved | {reference for reference in round.changed if after[reference]}
    return written


@scenario
def workspace() -> Case:
    """Shared by the main checks, and closed when the judge ends."""
    return Case()


@scenario
def usual() -> list[Written]:
    return rebook(workspace())


def expect_sound(round: Round) -> None:
    holders = Counter(round.after.values())
    for reference, place in round.after.items():
        what = f"round {round.number}, {reference}"
        if round.is_history(reference):
            equal(shown(place), shown(round.before[reference]), f"{what}, which is history")
        elif place:
            faults = [*round.faults(reference, place), *["double_booked"] * (holders[place] > 1)]
            expect(not faults, f"{what}: expected a sound booking, got {shown(place)}: {', '.join(faults)}")
            if place != round.before[reference] and not round.in_time(reference, place):
                see_by = round.world.appointments[reference].patient.see_by
                span = f"from {round.earliest} to {min(see_by, round.world.day(20))}"
                raise AssertionError(f"{what}: expected a new slot {span}, got {shown(place)}")


def expect_promises_kept(round: Round) -> None:
    for reference in round.changed:
        what, place = f"round {round.number}, {reference}", round.after[reference]
        kept = f"expected it to keep the slot that an earlier round gave it, got {shown(place)}"
        expect(not round.is_settled(reference), f"{what}: {kept}")
        if place in round.all_slots:
            hours = f"expected a slot within 10:00-15:30 for a PTS patient, got {shown(place)}"
            expect(round.suits_transport(reference, place), f"{what}: {hours}")


def expect_best(round: Round) -> None:
    """Only a plan that keeps the rules can be the best."""
    expect_sound(round)
    expect_promises_kept(round)
    better = "; ".join(f"{reference} to {shown(place)}" for reference, place in round.improvement())
    expect(not better, f"round {round.number}: expected a best plan, got one that this improves: {better}")


@check
def audit() -> None:
    case = workspace()
    case.run("python -m clinic audit")
    diary, problems = case.csv("output/diary.csv", DIARY), case.csv("output/problems.csv", ["appointment", "problem"])
    world: World = case.truth
    holders = Counter(booked.place for booked in world.appointments.values())
    rows, found = [], []
    for reference, booked in sorted(world.appointments.items()):
        slot, faults = world.slots.get(booked.place), ["no_slot"]
        if slot:
            faults = [*world.faults(booked, booked.place, slot), *["double_booked"] * (holders[booked.place] > 1)]
        rows.append(diary_row(world, reference, booked.place, slot.room.code if slot else ""))
        found += [{"appointment": reference, "problem": fault} for fault in sorted(faults)]
    same_rows(diary, rows, "diary.csv", "appointment", ordered=True)
    same_rows(problems, found, "problems.csv", ["appointment", "problem"], ordered=True)


@check
def sound_diaries() -> None:
    for written in usual():
        round = written.round
        expect_sound(round)
        rooms = {place: slot.room.code for place, slot in round.all_slots.items()}
        diary = [
            diary_row(round.world, reference, place, rooms.get(place, "") if place else "")
            for reference, place in sorted(round.after.items())
        ]
        same_rows(written.diary, diary, f"round-{round.number}/diary.csv", "appointment", ordered=True)
        changes = [
            dict(zip(CHANGES, [reference, change_of(round, reference), *cells(round.before[reference])], strict=True))
            for reference in round.changed
        ]
        same_rows(written.changes, changes, f"round-{round.number}/changes.csv", "appointment", ordered=True)


@check
def transport_hours_and_no_second_move() -> None:
    for written in usual():
        expect(written.round.changed, f"round {written.round.number}: expected some changes, got none")
        expect_promises_kept(written.round)


@check
def priorities_then_fewest_changes() -> None:
    for written in usual():
        expect_best(written.round)


def expect_text(round: Round, reference: str, place: Place, body: str) -> None:
    what = f"round {round.number}, text for {reference}"
    expect(body.startswith(OPENING), f"{what}: expected it to start with {OPENING!r}, got {body!r}")
    expect(body.endswith(ENDING), f"{what}: expected it to end with {ENDING!r}, got {body!r}")
    expect(len(body) <= LONGEST, f"{what}: expected at most {LONGEST} characters, got {len(body)}")
    for part in (f"{place.day:%d/%m/%Y}", clock(place.start), round.all_slots[place].room.name):
        expect(part in body, f"{what}: expected {part!r} in it, got {body!r}")
    patient = round.world.appointments[reference].patient
    expect(patient.first not in body and patient.last not in body, f"{what}: expected no name, got {body!r}")


def expect_told(case: Case, round: Round) -> None:
    case.run(f"python -m clinic notify {round.number}", timeout=180)
    texts, calls = [], []
    for reference in round.changed:
        patient = round.world.appointments[reference].patient
        phone = f"+44{number}" if (number := patient.mobile or patient.home) else ""
        if round.after[reference] and patient.priority != "urgent" and patient.mobile and patient.consents:
            texts.append({"appointment": reference, "to": phone, "campaign": CAMPAIGN})
        else:
            row = [reference, patient.number, patient.priority, change_of(round, reference), phone]
            calls.append(dict(zip(CALLS, row, strict=True)))
    calls.sort(key=lambda call: PRIORITIES.index(call["priority"]))
    folder = f"output/round-{round.number}"
    same_rows(case.csv(f"{folder}/calls.csv", CALLS), calls, f"{folder}/calls.csv", "appointment", ordered=True)
    sent = case.jsonl(f"{folder}/texts.jsonl")
    same_rows(sent, texts, f"{folder}/texts.jsonl", "appointment", ordered=True)
    for text in sent:
        if place := round.after[text["appointment"]]:
            expect_text(round, text["appointment"], place, text["body"])


@check
def texts_and_calls() -> None:
    for written in usual():
        expect_told(workspace(), written.round)


@edge_check
def withdrawn_notice() -> None:
    with Case(edge=True) as case:
        for written in rebook(case):
            expect_best(written.round)

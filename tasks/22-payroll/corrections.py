"""Correction forms, and the ledger that they lead to."""

import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from bakery import GRADES, Bakery, Period, Shift, clock, dollars

from kit import write


@dataclass
class Form:
    received: date
    kind: str
    subject: str
    day: date
    value: Shift | str | int | None
    approved: bool = True
    withdrawn: date = date.max

    def fields(self) -> dict[str, str]:
        day = f"{self.day:%d/%m/%Y}"
        match self.value:
            case Shift(start, end, rest, _):
                hours = f"{clock(start)} to {clock(end)}"
                return {
                    "Employee": self.subject,
                    "Date": day,
                    "Hours": hours,
                    "Break": f"{rest} min" if rest else "none",
                }
            case str(grade):
                return {"Employee": self.subject, "Effective": day, "Grade": grade}
            case int(cents):
                return {"Grade": self.subject, "Effective": day, "Rate": f"${dollars(cents)}"}
        return {"Employee": self.subject, "Date": day}


def as_known(bakery: Bakery, forms: list[Form], cutoff: date) -> Bakery:
    shifts = dict(bakery.shifts)
    grades = {number: dict(history) for number, history in bakery.grades.items()}
    scale = {grade: dict(history) for grade, history in bakery.scale.items()}
    for form in sorted(forms, key=lambda form: form.received):
        if form.approved and form.received <= cutoff < form.withdrawn:
            match form.value:
                case Shift() as shift:
                    shifts[form.subject, form.day] = shift
                case str(grade):
                    grades[form.subject][form.day] = grade
                case int(cents):
                    scale[form.subject][form.day] = cents
                case None:
                    del shifts[form.subject, form.day]
    return replace(bakery, shifts=shifts, grades=grades, scale=scale)


def invent_forms(rng: random.Random, bakery: Bakery, withdrawals: bool) -> list[Form]:
    first, second, third, fourth = bakery.periods

    def soon() -> date:
        return third.cutoff - timedelta(rng.randint(0, 1))

    def sometime() -> date:
        return third.cutoff + timedelta(rng.randint(-1, 17))

    def hours(start: int) -> Shift:
        start = start // 15 * 15 + rng.choice([-30, 0, 15])
        return Shift(start, start + 15 * rng.randint(16, 50), rng.choice([0, 20, 30, 45]), "corrected")

    forms = []
    worked = [key for key in bakery.shifts if key[1] < fourth.first]
    keyholders = {person.number for person in bakery.staff if person.keyholder}
    queried = [key for key in worked if key[0] in keyholders and bakery.shifts[key].flag == "missing_in"]
    for index, key in enumerate(dict.fromkeys(rng.sample(worked, 26) + queried[::3])):
        start = min(bakery.shifts[key].start, 23 * 60)
        if index % 4 == 0:
            forms.append(Form(soon() if index % 8 else sometime(), "not worked", *key, None))
            continue
        forms.append(Form(soon(), "times", *key, hours(start), approved=index % 7 != 3))
        if index % 3 == 0:
            forms.append(Form(third.cutoff + timedelta(rng.randint(1, 14)), "times", *key, hours(start)))
    absent = [key for key in bakery.roster if key not in bakery.shifts and key[1] < fourth.first]
    forms += [Form(sometime(), "times", *key, hours(bakery.roster[key][0])) for key in rng.sample(absent, 6)]
    # People who have left are among those regraded, both up and down.
    for index, person in enumerate(dict.fromkeys(bakery.staff[5::12] + rng.sample(bakery.staff, 10))):
        forms.append(Form(soon(), "grade", person.number, rng.choice(first.days), GRADES[-(index % 2)]))
    for grade, day in zip(rng.sample(GRADES, 2), (max(bakery.scale["B1"]), first.day(9)), strict=True):
        forms.append(Form(sometime(), "scale", grade, day, max(bakery.scale[grade].values()) + rng.randint(10, 40)))
    if withdrawals:
        early = [
            form for form in forms if form.approved and form.received <= third.cutoff and form.day <= second.cutoff
        ]
        for form in rng.sample(early, 12):
            form.withdrawn = third.cutoff + timedelta(rng.randint(1, 17))
    return forms


def write_forms(folder: Path, rng: random.Random, forms: list[Form]) -> None:
    references = [f"C-{number}" for number in rng.sample(range(100, 999), 2 * len(forms))]

    def send(received: date, status: str, kind: str, fields: dict[str, str]) -> str:
        reference = references.pop()
        form = {"Ref": reference, "Received": f"{received:%d/%m/%Y}", "Status": status, "Kind": kind, **fields}
        write(folder / f"{reference}.txt", "".join(f"{name}: {value}\n" for name, value in form.items()))
        return reference

    for form in forms:
        status = "approved" if form.approved else rng.choice(["rejected", "awaiting supervisor"])
        reference = send(form.received, status, form.kind, form.fields())
        if form.withdrawn != date.max:
            send(form.withdrawn, "approved", "withdrawal", {"Withdraws": reference})


def lodgement(period: Period, details: dict[str, tuple[int, int, int]]) -> str:
    """`details` has each employee's gross, adjustment and carried amount."""
    records, total, figure = [], 0, 0
    for number, (gross, adjustment, carried) in details.items():
        if gross or adjustment or carried:
            sign, paid = "-" if adjustment < 0 else "+", gross + adjustment
            records.append(f"D{number}{gross:09}{abs(adjustment):09}{sign}{paid:09}{carried:09}")
            total, figure = total + paid, figure + int(number[1:]) * paid
    header = f"H{period.name:10}{period.payday:%d%m%Y}TALLOWWOOD"
    trailer = f"T{len(records):05}{total:011}{figure % 999983:06}"
    return "".join(f"{record:60}\r\n" for record in [header, *records, trailer])


def ledger(rng: random.Random, bakery: Bakery, forms: list[Form]) -> dict[str, str]:
    """Every period's file: two as the bureau sent them, and two as they ought to be."""
    files = {}
    paid: Counter[str] = Counter()
    for index, period in enumerate(bakery.periods):
        known, details = as_known(bakery, forms, period.cutoff), {}
        for person in bakery.staff:
            gross, adjustment, carried = known.earnings(person, period)["gross"], 0, 0
            if index >= 2:
                due = sum(known.earnings(person, earlier)["gross"] for earlier in bakery.periods[:index])
                adjustment = max(due - paid[person.number], -(gross // 10))
                carried = adjustment - (due - paid[person.number])
            elif index == 1 and gross > 50_000 and rng.random() < 0.15:
                gross += rng.choice([-9000, 0, 1800, 90_000])
                adjustment = rng.choice([-2500, 0, 4000])
            details[person.number] = gross, adjustment, carried
            paid[person.number] += gross + adjustment
        files[period.name] = lodgement(period, details)
    return files

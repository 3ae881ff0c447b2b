"""What is known at a cut-off, and the pay that follows from it."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from fractions import Fraction

from .books import INPUTS, STAFF, Period, table
from .timecards import Shift, read_roster, read_shifts, span_of

OPENING_ALLOWANCE = 640


@dataclass
class Pay:
    """Minutes, and then cents."""

    ordinary: int = 0
    overtime: int = 0
    double: int = 0
    leave: int = 0
    wages: int = 0
    night: int = 0
    allowance: int = 0

    @property
    def gross(self) -> int:
        return self.wages + self.night + self.allowance


def cents(text: str) -> int:
    return int(Fraction(text.lstrip("$")) * 100)


def day_of(text: str) -> date:
    return datetime.strptime(text, "%d/%m/%Y").date()


def on[T](history: dict[date, T], day: date) -> T:
    return history[max(since for since in history if since <= day)]


def forms_known(cutoff: date) -> list[dict[str, str]]:
    paths = (INPUTS / "corrections").glob("C-*.txt")
    forms = [dict(line.split(": ", 1) for line in path.read_text("utf-8").splitlines()) for path in paths]
    forms = [form for form in forms if form["Status"] == "approved" and day_of(form["Received"]) <= cutoff]
    withdrawn = {form.get("Withdraws") for form in forms}
    return sorted((form for form in forms if form["Ref"] not in withdrawn), key=lambda form: day_of(form["Received"]))


class Known:
    def __init__(self, cutoff: date) -> None:
        roster, self.leave = read_roster()
        self.shifts = read_shifts(roster)
        self.scale = {
            row.pop("Grade"): {datetime.strptime(k, "From %d %b %Y").date(): cents(row[k]) for k in row}
            for row in table(INPUTS / "pay/scale.csv")
        }
        self.grades: dict[str, dict[date, str]] = defaultdict(dict)
        for entry in map(json.loads, (INPUTS / "pay/grades.jsonl").read_text("utf-8").splitlines()):
            if entry["status"] == "approved":
                self.grades[entry["employee"]][date.fromisoformat(entry["effective"])] = entry["grade"]
        # A holiday with no sites is for everyone.
        self.holidays: dict[date, list[str]] = {}
        for line in (INPUTS / "pay/holidays.txt").read_text("utf-8").splitlines():
            when, _, what = line.partition(": ")
            self.holidays[datetime.strptime(when, "%A %d %B %Y").date()] = re.findall(r"\w+", what.partition("(")[2])
        for form in forms_known(cutoff):
            self.correct(form)

    def correct(self, form: dict[str, str]) -> None:
        match form["Kind"]:
            case "times" if span := span_of(form["Hours"], day_of(form["Date"])):
                rest = 0 if form["Break"] == "none" else int(form["Break"].split()[0])
                self.shifts[form["Employee"], day_of(form["Date"])] = Shift(*span, rest, "corrected")
            case "not worked":
                self.shifts.pop((form["Employee"], day_of(form["Date"])), None)
            case "grade":
                self.grades[form["Employee"]][day_of(form["Effective"])] = form["Grade"]
            case "scale":
                self.scale[form["Grade"]][day_of(form["Effective"])] = cents(form["Rate"])

    def pay(self, employee: str, period: Period) -> Pay:
        person, pay = STAFF[employee], Pay()
        wages = night = Fraction()
        weeks: Counter[int] = Counter()
        for day in period.days:
            rate = Fraction(on(self.scale[on(self.grades[employee], day)], day), 60)
            if (employee, day) in self.leave:
                minutes = int(Fraction(person["contract_hours"]) * 12)
                pay.leave += minutes
                wages += rate * minutes
            if not (shift := self.shifts.get((employee, day))):
                continue
            sites = self.holidays.get(day)
            holiday = sites is not None and (not sites or person["home_site"] in sites)
            double = shift.paid if holiday else max(0, shift.paid - 720)
            week = day.isocalendar().week
            ordinary = min(shift.paid - double, 480, 2400 - weeks[week])
            overtime = shift.paid - double - ordinary
            weeks[week] += ordinary
            pay.ordinary += ordinary
            pay.overtime += overtime
            pay.double += double
            wages += rate * (ordinary + Fraction(3, 2) * overtime + 2 * double)
            if not 4 <= shift.start.hour < 20:
                night += Fraction(on(self.scale["NIGHT"], day) * shift.paid, 60)
            if person["keyholder"] == "Y" and shift.start.hour < 6 and shift.flag != "missing_in":
                pay.allowance += OPENING_ALLOWANCE
        pay.wages, pay.night = (int(amount + Fraction(1, 2)) for amount in (wages, night))
        return pay

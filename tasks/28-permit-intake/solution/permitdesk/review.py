"""Where applications stand, from the audit log and the cashier's file."""

import re
from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from .model import Application
from .workdays import is_workday

REVIEW = Path("inputs/review")
ENTRY = re.compile(r"^(\S+) \S+ #(\d+) +\S+ +(\S+) +([A-Z]+) *(\S*)", re.MULTILINE)
ENDINGS = {"ISSUE": "issued", "DENY": "denied", "WITHDRAW": "withdrawn"}
PROMISED = {"building": 20, "demolition": 10}
OUR_TURN = ("received", "in_review")


class Entry(NamedTuple):
    day: date
    action: str
    subject: str


def read_log() -> dict[str, list[Entry]]:
    lines = [line for path in REVIEW.glob("audit-*.log") for line in ENTRY.findall(path.read_text("utf-8"))]
    struck = {subject[1:] for *_, action, subject in lines if action == "STRIKE"}
    log = defaultdict(list)
    for day, number, ref, action, subject in sorted(lines, key=lambda line: int(line[1])):
        if number not in struck:
            log[ref].append(Entry(date.fromisoformat(day), action, subject.lower()))
    return log


def read_payments(as_of: date) -> dict[str, Decimal]:
    paid: dict[str, Decimal] = defaultdict(Decimal)
    for line in (REVIEW / "cashier.txt").read_text("utf-8").splitlines():
        if line[:1].isdigit() and line[7:10] == "410" and datetime.strptime(line[:6], "%m%d%y").date() <= as_of:
            paid[line[14:26].strip()] += Decimal(line[26:]) / 100 * (1 if line[11:13] == "PY" else -1)
    return paid


def standing(entries: list[Entry], day: date) -> tuple[str, str]:
    """The status at the end of a day, leaving money aside, and whom it waits on."""
    departments: dict[str, str] = {}
    for _, action, subject in (entry for entry in entries if entry.day <= day):
        if action in ENDINGS:
            return ENDINGS[action], ""
        if action in ("ROUTE", "APPROVE", "CORRECTIONS"):
            departments |= dict.fromkeys(subject.split(","), action)
        elif action == "RESPONSE":
            departments |= {name: "ROUTE" for name, last in departments.items() if last == "CORRECTIONS"}
    if not departments:
        return "received", ""
    if "CORRECTIONS" in departments.values():
        return "on_hold", "applicant"
    pending = sorted(name for name, last in departments.items() if last == "ROUTE")
    return "in_review" if pending else "ready", ";".join(pending)


def progress(application: Application, entries: list[Entry], paid: Decimal, as_of: date) -> list[object]:
    filed = application.filed
    eves = (filed + timedelta(offset) for offset in range((as_of - filed).days))
    used = sum(is_workday(eve + timedelta(1)) and standing(entries, eve)[0] in OUR_TURN for eve in eves)
    status, waiting_on = standing(entries, as_of)
    balance = sum(application.charges) - paid
    if status == "ready" and balance > 0:
        status, waiting_on = "awaiting_payment", "applicant"
    overdue = status in OUR_TURN and used > PROMISED.get(application.type, 5)
    return [status, waiting_on, used, "yes" if overdue else "no", f"{balance:.2f}"]

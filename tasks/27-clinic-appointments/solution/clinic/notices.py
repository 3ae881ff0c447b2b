"""Applies the mails that disrupt the diary."""

import csv
import email
import email.policy
from collections.abc import Callable
from datetime import date, datetime

from clinic.department import INPUTS, NOON, Department, Slot, condition, dates_in

Loss = Callable[[Slot], bool]


def absence(line: str) -> Loss:
    (first, last), words = dates_in(line), line.split()
    halves = words[4:] or ["am", "pm"]
    return lambda slot: (
        slot.clinician == words[1] and first <= slot.day <= last and ("am" if slot.start < NOON else "pm") in halves
    )


def closure(row: dict[str, str]) -> Loss:
    shuts, reopens = (datetime.strptime(row[name], "%d/%m/%Y %H:%M") for name in ("closed_from", "reopens"))
    return lambda slot: (
        slot.room.code == row["room"]
        and datetime.combine(slot.day, slot.start) < reopens
        and datetime.combine(slot.day, slot.end) > shuts
    )


class Notices:
    def __init__(self, department: Department) -> None:
        self.department = department
        self.count = len(list(INPUTS.glob("notices/notice-*.eml")))
        self._losses: dict[int, list[Loss]] = {}

    def apply(self, number: int) -> date:
        """Gives the day of the notice."""
        raw = (INPUTS / f"notices/notice-{number}.eml").read_bytes()
        mail = email.message_from_bytes(raw, policy=email.policy.default)
        self._losses[number] = []
        for part in mail.walk():
            if part.get_content_type() == "text/csv":
                self._losses[number] += map(closure, csv.DictReader(part.get_content().splitlines()))
            elif part.get_content_type() == "text/plain":
                for line in part.get_content().splitlines():
                    self._obey(number, line)
        day: date = mail["Date"].datetime.date()
        return day

    def _obey(self, number: int, line: str) -> None:
        match line.split():
            case ["AWAY", *_]:
                self._losses[number].append(absence(line))
            case ["EXTRA", who, *_]:
                self.department.add_session(who, dates_in(line)[0], line)
            case ["CANNOT", patient, first, last]:
                self.department.patients[patient].conditions.append(condition(f"away {first}-{last}"))
            case ["WITHDRAW", earlier]:
                self._losses[int(earlier)] = []

    def open_slots(self) -> list[Slot]:
        losses = [loss for group in self._losses.values() for loss in group]
        return [slot for slot in self.department.slots.values() if not any(lost(slot) for lost in losses)]

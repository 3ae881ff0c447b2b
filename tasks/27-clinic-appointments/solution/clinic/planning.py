"""Turns a round into an assignment of appointments to slots."""

import functools
from datetime import date, time, timedelta

from clinic.assignment import assign
from clinic.department import Appointment, Department, Slot

Booking = tuple[date, time, str] | None
Diary = dict[Appointment, Booking]

# Each outweighs any number of the next, and the last any number of changes.
WAITING = {"urgent": 10**12, "soon": 10**8, "routine": 10**4}


def may_be_offered(appointment: Appointment, slot: Slot, today: date) -> bool:
    patient = appointment.patient
    if patient.transport and not (slot.start >= time(10) and slot.end <= time(15, 30)):
        return False
    return (slot.day - today) >= timedelta(2) and slot.day <= patient.see_by


def plan(department: Department, before: Diary, slots: list[Slot], today: date, moved: set[Appointment]) -> Diary:
    bookings: list[Booking] = [(slot.day, slot.start, slot.clinician) for slot in slots]
    column_of = {booking: column for column, booking in enumerate(bookings)}
    rows: list[Appointment] = []
    own: dict[int, int] = {}
    reserved = set()
    for appointment, booking in before.items():
        column = column_of.get(booking, -1)
        sound = column >= 0 and not any(department.problems(appointment, slots[column]))
        if (booking and booking[0] <= today) or (sound and appointment in moved):
            reserved.add(column)
            continue
        if sound:
            own[len(rows)] = column
        rows.append(appointment)

    @functools.cache
    def costs(row: int) -> dict[int, int]:
        appointment = rows[row]
        choices = {
            column: 1
            for column, slot in enumerate(slots)
            if column not in reserved
            and may_be_offered(appointment, slot, today)
            and not any(department.problems(appointment, slot))
        }
        if row in own:
            choices[own[row]] = 0
        # A column past the slots stands for waiting.
        choices[len(slots) + row] = WAITING[appointment.patient.priority] + (before[appointment] is not None)
        return choices

    holders = {column: row for row, column in own.items()}
    columns = assign(costs, holders, sorted(set(range(len(rows))) - set(holders.values())))
    return before | {rows[row]: bookings[column] if column < len(slots) else None for row, column in columns.items()}

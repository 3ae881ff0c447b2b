import argparse
import csv
from collections.abc import Iterable
from pathlib import Path

from .books import PERIODS, STAFF, Period
from .ledger import Refusal, close
from .pay import Known


def report(period: Period, name: str, header: str, rows: Iterable[Iterable[object]]) -> None:
    path = Path("out", period.name, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def shifts(period: Period) -> None:
    rows = [
        (employee, day, f"{shift.start:%H:%M}", f"{shift.end:%H:%M}", shift.rest, shift.paid, shift.flag)
        for (employee, day), shift in Known(period.cutoff).shifts.items()
        if period.first <= day <= period.last
    ]
    report(period, "shifts.csv", "employee,date,start,end,break_minutes,paid_minutes,flag", sorted(rows))


def pay(period: Period) -> None:
    known, rows = Known(period.cutoff), []
    for employee in sorted(STAFF):
        due = known.pay(employee, period)
        if due.gross:
            amounts = (f"{cents // 100}.{cents % 100:02}" for cents in (due.wages, due.night, due.allowance, due.gross))
            rows.append((employee, due.ordinary, due.overtime, due.double, due.leave, *amounts))
    header = "employee,ordinary_minutes,overtime_minutes,double_minutes,leave_minutes,wages,night,allowance,gross"
    report(period, "pay.csv", header, rows)


COMMANDS = {"shifts": shifts, "pay": pay, "close": close}
parser = argparse.ArgumentParser(prog="payroll")
parser.add_argument("command", choices=COMMANDS)
parser.add_argument("period", choices=PERIODS)
arguments = parser.parse_args()
try:
    COMMANDS[arguments.command](PERIODS[arguments.period])
except Refusal as refusal:
    parser.exit(3, f"{refusal}\n")

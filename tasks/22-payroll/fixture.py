"""Writes each stage's files. The truth comes from the shifts as they were worked, not from the punches."""

import random
from dataclasses import dataclass
from pathlib import Path

import records
from bakery import Bakery, Period, clock, dollars, invent
from corrections import as_known, invent_forms, ledger, write_forms

from kit import write

Rows = list[dict[str, str]]


@dataclass
class Truth:
    periods: list[str]
    tables: dict[str, Rows]
    """By path below out/."""
    ledger: dict[str, str]


def shift_rows(bakery: Bakery, period: Period) -> Rows:
    return [
        {
            "employee": number,
            "date": str(day),
            "start": clock(shift.start),
            "end": clock(shift.end),
            "break_minutes": str(shift.rest),
            "paid_minutes": str(shift.paid),
            "flag": shift.flag,
        }
        for (number, day), shift in sorted(bakery.shifts.items())
        if period.first <= day <= period.day(13)
    ]


def pay_rows(bakery: Bakery, period: Period) -> Rows:
    return [
        {
            "employee": person.number,
            **{f"{kind}_minutes": str(earned[kind]) for kind in ("ordinary", "overtime", "double", "leave")},
            **{amount: dollars(earned[amount]) for amount in ("wages", "night", "allowance", "gross")},
        }
        for person in bakery.staff
        if (earned := bakery.earnings(person, period))["gross"]
    ]


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth | None:
    inputs, bakery, rng = out / "inputs", invent(seed), random.Random(f"{seed} {stage}")
    if stage == 1:
        records.write_books(inputs, bakery)
        records.write_rosters(inputs / "roster", rng, bakery)
        records.write_clocks(inputs / "clocks", rng, bakery)
        return None
    if stage == 2:
        records.write_pay_tables(inputs / "pay", rng, bakery)
        records.write_payslips(inputs / "payslips", bakery)
        return None

    forms = invent_forms(rng, bakery, withdrawals=edge)
    write_forms(inputs / "corrections", rng, forms)
    truth = Truth([period.name for period in bakery.periods], {}, ledger(rng, bakery, forms))
    for name in truth.periods[:2]:
        write(out / f"ledger/{name}.txt", truth.ledger[name])
    for period in bakery.periods[1:3]:
        known = as_known(bakery, forms, period.cutoff)
        truth.tables[f"{period.name}/shifts.csv"] = shift_rows(known, period)
        truth.tables[f"{period.name}/pay.csv"] = pay_rows(known, period)
    return truth

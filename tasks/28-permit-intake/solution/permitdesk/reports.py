import csv
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from . import normalize, review
from .model import Application
from .screening import Checklist

OUTPUT = Path("output")


def write_table(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def write_register(applications: list[Application], path: Path) -> None:
    details = "number,ref,channel,filed,type,parcel,address,applicant,phone,valuation"
    rows = [[*(getattr(one, name) for name in details.split(",")), *one.charges, one.revision] for one in applications]
    write_table(path, f"{details},permit_fee,review_fee,revision", rows)


def write_screening(applications: list[Application]) -> None:
    checklist = Checklist(applications)
    current = {filed: normalize.parcel(record["apn"]) for filed, record in checklist.parcels.items()}
    rows = [
        [one.number, one.ref, one.applicant, current.get(one.parcel, ""), ";".join(checklist.findings(one))]
        for one in applications
    ]
    write_table(OUTPUT / "screening.csv", "number,ref,applicant,current_parcel,findings", rows)


def write_status(applications: list[Application], as_of: date) -> None:
    log, paid = review.read_log(), review.read_payments(as_of)
    rows = [
        [one.number, one.ref, one.applicant, *review.progress(one, log[one.ref], paid[one.ref], as_of)]
        for one in applications
        if one.filed <= as_of
    ]
    write_table(OUTPUT / "status.csv", "number,ref,applicant,status,waiting_on,days_used,overdue,balance", rows)

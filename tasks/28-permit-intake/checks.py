"""Runs the package on a hidden inbox, as the office would."""

from collections.abc import Iterator
from datetime import date

import expected
from expected import Row

from fixture import CUT_SHORT
from kit import Case, check, edge_check, equal, expect, same_items, same_rows, scenario

DESK = "python -m permitdesk"
REGISTER = "number,ref,channel,filed,type,parcel,address,applicant,phone,valuation,permit_fee,review_fee,revision"
LATE = ["counter/2025-01.csv", "portal/resubmitted-1.jsonl"]


@scenario
def office() -> Case:
    """The main checks share this case, which ends with the judge. A missing command fails only its own check."""
    case = Case()
    case.service("county")
    case.run(f"{DESK} intake")
    return case


def agrees(case: Case, path: str, header: str, rows: list[Row], *, numbers: bool = False) -> None:
    """Numbers are compared only where they are the point."""
    columns = header.split(",")
    got = case.csv(path, columns)
    same_rows(got, rows, path, key="ref", columns=columns if numbers else columns[1:])
    equal([row["number"] for row in got], sorted(row["number"] for row in got), f"{path} order")
    expect(all(row["number"] for row in got), f"{path}: expected a number on every row, got a blank")


def rejected(case: Case) -> Iterator[tuple[str, ...]]:
    return (tuple(row.values()) for row in case.csv("output/rejects.csv", ["file", "ref", "reason"]))


@check
def register_and_tests() -> None:
    case = office()
    case.run(f"{DESK} register")
    agrees(case, "output/register.csv", REGISTER, expected.register(case.truth))
    case.run("python -m unittest discover -s tests -t .", timeout=120)


@check
def numbers_and_rejects() -> None:
    case = office()
    case.shell(f"cp -r inputs/inbox early && chmod -R u+w early && cd early && rm {' '.join(LATE)}")
    case.run(f"{DESK} intake --inbox early --db var/late.db")
    for _ in range(2):
        case.run(f"{DESK} intake --db var/late.db")
        same_items(rejected(case), expected.rejects(case.truth), "rejects.csv rows")
        case.run(f"{DESK} register --db var/late.db --out output/late.csv")
        what = f"the register after {' and '.join(LATE)} came late"
        rows = expected.register(case.truth, LATE)
        same_rows(case.csv("output/late.csv"), rows, what, key="ref", columns=["number", "revision", "valuation"])


@check
def screening() -> None:
    case = office()
    case.run(f"{DESK} screen")
    agrees(case, "output/screening.csv", "number,ref,applicant,current_parcel,findings", expected.screening(case.truth))


@check
def status() -> None:
    case = office()
    for as_of in date(2025, 2, 9), date(2025, 4, 2):
        case.run(f"{DESK} status --as-of {as_of}")
        header = "number,ref,applicant,status,waiting_on,days_used,overdue,balance"
        agrees(case, "output/status.csv", header, expected.status(case.truth, as_of))


@check
def county_return() -> None:
    case = office()
    for month in date(2025, 1, 1), date(2025, 3, 1), date(2024, 9, 1):
        case.run(f"{DESK} county-return --month {month:%Y-%m}")
        path = f"output/return-{month:%Y-%m}.txt"
        got, records = case.text(path).split("\r\n"), [*expected.county_return(case.truth, month), ""]
        for number, (line, record) in enumerate(zip(got, records, strict=False), 1):
            equal(line, record, f"{path} record {number}")
        equal(len(got) - 1, len(records) - 1, f"{path} records that end in CRLF")


@edge_check
def batch_cut_short() -> None:
    with Case(edge=True) as case:
        case.run(f"{DESK} intake")
        same_items(rejected(case), [*expected.rejects(case.truth), (CUT_SHORT, "", "unreadable")], "rejects.csv rows")
        case.run(f"{DESK} register")
        agrees(case, "output/register.csv", REGISTER, expected.register(case.truth), numbers=True)

"""Bills both months, then bills the second again with corrections."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from bills import Bill

from fixture import Truth
from kit import Case, check, close, edge_check, equal, expect, same_items, same_rows, scenario

ENERGY = ("supply", "peak", "shoulder", "offpeak")

type Bills = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    truth: Truth
    bills: dict[str, Bills]
    complaint: str
    """Why `rebill` failed, if it did."""
    revised: Bills
    adjustments: list[dict[str, str]]


def read_bills(case: Case, folder: str) -> Bills:
    names = [name for name in case.files(folder) if name.endswith(".json")]
    return {name.removesuffix(".json"): case.json(f"{folder}/{name}") for name in names}


def run_bill(case: Case, month: str) -> Bills:
    case.run(f"python -m billing bill {month} --inputs inputs --out out/{month}", timeout=120)
    bills = read_bills(case, f"out/{month}")
    for account, bill in bills.items():
        equal((bill["account"], bill["month"]), (account, month), f"{account}.json account and month")
    return bills


@scenario
def usual() -> Outcome:
    with Case() as case:
        bills = {month: run_bill(case, month) for month in case.truth.bills}
        case.service("corrections")
        done = case.shell(
            "python -m billing rebill 2025-04 --inputs inputs --service http://127.0.0.1:8320 --out re", 120
        )
        if done.status or not case.exists("re/adjustments.csv"):
            complaint = f"`rebill`: expected adjustments.csv, got exit status {done.status}: {done.stderr[-300:]}"
            return Outcome(case.truth, bills, complaint, {}, [])
        return Outcome(case.truth, bills, "", read_bills(case, "re"), case.csv("re/adjustments.csv"))


def pairs(wanted: Callable[[Bill], bool]) -> Iterator[tuple[Any, Bill, str]]:
    for month, due in usual().truth.bills.items():
        for account, bill in due.items():
            if wanted(bill):
                expect(account in usual().bills[month], f"{month}: expected a bill for {account}, got none")
                yield usual().bills[month][account], bill, f"{month} {account}"


def same_quantities(got: Any, bill: Bill, what: str) -> None:
    lines = {(line["tariff"], line["item"]): line for line in got["lines"] if line["item"] in ENERGY}
    same_items(list(lines), [key for key in bill.lines if key[1] in ENERGY], f"{what} lines")
    for key, line in lines.items():
        close(line["quantity"], bill.lines[key][0], 0, f"{what} {key} quantity")
    close(got["estimated_kwh"], bill.estimated_kwh, 0, f"{what} estimated_kwh")


def same_bill(got: Any, bill: Bill, what: str) -> None:
    same_items([(line["tariff"], line["item"]) for line in got["lines"]], list(bill.lines), f"{what} lines")
    for line in got["lines"]:
        key = line["tariff"], line["item"]
        for name, expected in zip(("quantity", "rate", "amount"), bill.lines[key], strict=True):
            close(line[name], expected, 0, f"{what} {key} {name}")
    for name in ("estimated_kwh", "gst", "total"):
        close(got[name], getattr(bill, name), 0, f"{what} {name}")


def adjustment(account: str, truth: Truth) -> dict[str, str]:
    billed, bill = truth.billed[account], truth.revised[account]
    difference = bill.total - billed
    action = "credit" if difference < 0 else "debit" if difference else "none"
    if action == "debit" and (bill.hardship or difference < 2):
        action, difference = "waived", Decimal()
    amounts = {"billed": billed, "revised": bill.total, "adjustment": difference}
    return {"account": account, **{name: f"{amount:.2f}" for name, amount in amounts.items()}, "action": action}


def same_adjustments(hardship: bool) -> None:
    outcome = usual()
    expect(not outcome.complaint, outcome.complaint)
    others = {account for account, bill in outcome.truth.revised.items() if bill.hardship != hardship}
    accounts = sorted(outcome.truth.revised.keys() - others)
    for account in accounts:
        expect(account in outcome.revised, f"`rebill`: expected a bill for {account}, got none")
        same_bill(outcome.revised[account], outcome.truth.revised[account], f"revised {account}")
    got = [row for row in outcome.adjustments if row["account"] not in others]
    same_rows(got, [adjustment(name, outcome.truth) for name in accounts], "adjustments.csv", "account", ordered=True)


@check
def energy_by_period() -> None:
    for month, due in usual().truth.bills.items():
        same_items(list(usual().bills[month]), list(due), f"bills for {month}")
    for pair in pairs(lambda bill: not bill.has_gaps):
        same_quantities(*pair)


@check
def estimates() -> None:
    for pair in pairs(lambda bill: bill.has_gaps):
        same_quantities(*pair)


@check
def charges() -> None:
    for pair in pairs(lambda bill: not bill.hardship):
        same_bill(*pair)


@check
def hardship_programme() -> None:
    for pair in pairs(lambda bill: bill.hardship):
        same_bill(*pair)
    same_adjustments(hardship=True)


@check
def corrections() -> None:
    same_adjustments(hardship=False)


@edge_check
def clocks_go_forward() -> None:
    with Case(edge=True) as case:
        got, due = run_bill(case, "2025-10"), case.truth.bills["2025-10"]
    same_items(list(got), list(due), "bills for 2025-10")
    for account, bill in due.items():
        same_quantities(got[account], bill, f"2025-10 {account}")

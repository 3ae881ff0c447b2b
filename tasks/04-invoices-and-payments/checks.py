"""The ledger at the end of the half-year, and at a day in the middle of it."""

from datetime import date

from books import LAST_DAY, MIDDLE_DAY, Json

from kit import Case, check, edge_check, same_rows, scenario

KEYS = {"invoices": "number", "payments": "reference", "customers": "customer"}


def ledgers(edge: bool) -> tuple[dict[date, Json], Json]:
    with Case(edge=edge) as case:
        got = {}
        for day in (LAST_DAY, MIDDLE_DAY):
            case.run(f"python receivables.py inputs {day} > ledger.json")
            got[day] = case.json("ledger.json")
        return got, case.truth


@scenario
def usual() -> tuple[dict[date, Json], Json]:
    return ledgers(edge=False)


def compare(part: str, *columns: str) -> None:
    got, truth = usual()
    for day, ledger in got.items():
        same_rows(ledger[part], truth["ledgers"][day][part], f"{part} at {day}", KEYS[part], columns)


def applications(unquoted: bool) -> None:
    got, truth = usual()
    sides = [
        [row for row in ledger["payments"] if (row["reference"] in truth["unquoted"]) == unquoted]
        for ledger in (got[LAST_DAY], truth["ledgers"][LAST_DAY])
    ]
    same_rows(sides[0], sides[1], "payments", "reference", ["applied", "unapplied"])


@check
def invoice_amounts_and_due_dates() -> None:
    compare("invoices", "customer", "amount", "due")


@check
def payments_and_payers() -> None:
    compare("payments", "date", "amount", "customer")


@check
def quoted_and_advised_payments() -> None:
    applications(unquoted=False)


@check
def unexplained_payments() -> None:
    applications(unquoted=True)


@check
def balances_and_ageing() -> None:
    compare("invoices", "credited", "paid", "discount", "written_off", "open")
    compare("customers")


@edge_check
def returned_payments() -> None:
    got, truth = ledgers(edge=True)
    for day, ledger in got.items():
        for part, key in KEYS.items():
            same_rows(ledger[part], truth["ledgers"][day][part], f"{part} at {day}", key)

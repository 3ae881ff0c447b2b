"""Runs the package for two days of a hidden quarter."""

from position import Position, Row

from kit import Case, check, edge_check, equal, same_rows, scenario

KEY = ["date", "supplier", "number"]


def run(case: Case, positions: list[Position]) -> None:
    for position in positions:
        case.run(f"python -m payables {position.day} out/{position.day}")


@scenario
def quarter() -> Case:
    """Shared by the main checks, and closed when the judge ends."""
    case = Case()
    run(case, case.truth)
    return case


def expect_matched(case: Case, position: Position, expected: list[Row]) -> None:
    wanted = {tuple(row[name] for name in KEY) for row in expected}
    got = [row for row in case.json(f"out/{position.day}/match.json") if tuple(row[name] for name in KEY) in wanted]
    same_rows(got, expected, f"match.json as of {position.day}", KEY, ["credited", "status", "problems"])


@check
def every_invoice_read() -> None:
    for position in quarter().truth:
        got = quarter().json(f"out/{position.day}/match.json")
        same_rows(got, position.invoices, f"match.json as of {position.day}", KEY, ["net"], ordered=True)


@check
def matched_to_orders_and_receipts() -> None:
    for position in quarter().truth:
        expect_matched(quarter(), position, position.plain)


@check
def returns_credits_and_tolerances() -> None:
    for position in quarter().truth:
        expect_matched(quarter(), position, position.adjusted)


@check
def payment_run() -> None:
    for position in quarter().truth:
        got = quarter().csv(f"out/{position.day}/remittance.csv", ["supplier", "number", "due", "amount"])
        same_rows(got, position.remittance, f"remittance.csv as of {position.day}", KEY[1:], ordered=True)
        records = quarter().text(f"out/{position.day}/bank.txt").splitlines(keepends=True)
        expected = position.bank.splitlines(keepends=True)
        for number, (record, wanted) in enumerate(zip(records, expected, strict=False), 1):
            equal(record, wanted, f"bank.txt as of {position.day}, record {number}")
        equal(len(records), len(expected), f"bank.txt as of {position.day}, records")


@check
def accruals() -> None:
    for position in quarter().truth:
        got = quarter().csv(f"out/{position.day}/accruals.csv", ["order", "line", "item", "quantity", "value"])
        same_rows(got, position.accruals, f"accruals.csv as of {position.day}", ["order", "line"], ordered=True)


@edge_check
def invoice_that_does_not_add_up() -> None:
    with Case(edge=True) as case:
        position = case.truth[-1]
        run(case, [position])
        expect_matched(case, position, position.invoices)

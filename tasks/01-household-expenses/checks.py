"""Compares the four tables with what the household really did."""

from kit import Case, check, edge_check, same_items, scenario

type Rows = list[tuple[str, ...]]
type Books = dict[str, Rows]

HEADERS = {
    "lines": ["account", "date", "shop", "amount", "receipt"],
    "splits": ["account", "date", "receipt", "category", "amount"],
    "missing": ["account", "date", "receipt", "amount"],
    "months": ["month", "category", "amount"],
}


def books(edge: bool) -> tuple[Books, Books]:
    with Case(edge=edge) as case:
        case.run("python expenses.py")
        tables = {name: case.csv(f"output/{name}.csv", header) for name, header in HEADERS.items()}
        return {name: [tuple(row.values()) for row in rows] for name, rows in tables.items()}, case.truth


@scenario
def usual() -> tuple[Books, Books]:
    return books(edge=False)


def splits(tables: Books, refunds: bool) -> Rows:
    return [row for row in tables["splits"] if row[-1].startswith("-") == refunds and row[-1].lstrip("-") != "0.00"]


@check
def bank_lines() -> None:
    got, expected = ([row[:4] for row in tables["lines"]] for tables in usual())
    same_items(got, expected, "lines.csv (account, date, shop, amount)")


@check
def matches() -> None:
    got, expected = usual()
    found, wanted = ([row for row in tables["lines"] if row[-1]] for tables in (got, expected))
    same_items(found, wanted, "lines.csv rows with a receipt")
    same_items(got["missing"], expected["missing"], "missing.csv rows")


@check
def purchase_splits() -> None:
    got, expected = usual()
    same_items(splits(got, refunds=False), splits(expected, refunds=False), "splits.csv rows for purchases")


@check
def refund_splits() -> None:
    got, expected = usual()
    same_items(splits(got, refunds=True), splits(expected, refunds=True), "splits.csv rows for refunds")


@check
def monthly_totals() -> None:
    got, expected = usual()
    same_items(got["months"], expected["months"], "months.csv rows")


@edge_check
def equal_payments_in_one_week() -> None:
    got, expected = books(edge=True)
    for name in ("lines", "missing"):
        same_items(got[name], expected[name], f"{name}.csv rows")

"""The second period has no corrections by its cut-off, so it tests the rules alone. The third and fourth are closed."""

from fixture import Rows, Truth
from kit import Case, check, edge_check, equal, expect, same_rows, scenario

Tables = dict[str, Rows | AssertionError]
DETAIL = {"gross": (6, 15), "adjustment": (15, 25), "paid": (25, 34), "carried": (34, 43)}


@scenario
def reports() -> tuple[Tables, Truth]:
    with Case() as case:
        tables: Tables = {}
        # Latest first, so that no report can lean on one that came before it.
        for path, expected in reversed(case.truth.tables.items()):
            period, command = path.removesuffix(".csv").split("/")
            try:
                case.run(f"python -m payroll {command} {period}")
                tables[path] = case.csv(f"out/{path}", list(expected[0]))
            except AssertionError as failure:
                tables[path] = failure
        return tables, case.truth


def compare(name: str, period: int, key: list[str], columns: list[str] | None = None) -> None:
    tables, truth = reports()
    path = f"{truth.periods[period]}/{name}"
    if isinstance(rows := tables[path], AssertionError):
        raise rows
    same_rows(rows, truth.tables[path], path, key, columns, ordered=True)


def close(case: Case, period: str) -> None:
    def details(text: str) -> Rows:
        lines = [line for line in text.splitlines() if line.startswith("D")]
        return [{"employee": line[1:6], **{name: line[a:b] for name, (a, b) in DETAIL.items()}} for line in lines]

    case.run(f"python -m payroll close {period}")
    path = f"ledger/{period}.txt"
    got, expected = case.text(path), case.truth.ledger[period]
    same_rows(details(got), details(expected), path, "employee", ordered=True)
    for number, (line, wanted) in enumerate(zip(got.splitlines(True), expected.splitlines(True), strict=False), 1):
        equal(line, wanted, f"{path} record {number}")
    equal(len(got), len(expected), f"{path} length")


def refused(case: Case, period: str) -> None:
    before = {name: case.read(f"ledger/{name}") for name in case.files("ledger")}
    said = case.run(f"python -m payroll close {period}", status=3).stderr
    expect(said.strip(), f"close {period}: expected a reason on standard error, got none")
    equal(case.files("ledger"), list(before), f"files in ledger/ after refusing {period}")
    for name, content in before.items():
        equal(case.read(f"ledger/{name}"), content, f"ledger/{name} after refusing {period}")


@check
def shifts() -> None:
    compare("shifts.csv", 1, ["employee", "date"])


@check
def wages() -> None:
    minutes = [f"{kind}_minutes" for kind in ("ordinary", "overtime", "double", "leave")]
    compare("pay.csv", 1, ["employee"], [*minutes, "wages", "night"])


@check
def opening_allowance() -> None:
    compare("pay.csv", 1, ["employee"], ["allowance", "gross"])


@check
def corrections() -> None:
    compare("shifts.csv", 2, ["employee", "date"])
    compare("pay.csv", 2, ["employee"])


@check
def closing() -> None:
    with Case() as case:
        _, second, third, fourth = case.truth.periods
        refused(case, fourth)
        refused(case, second)
        close(case, third)
        refused(case, third)
        close(case, fourth)


@edge_check
def withdrawn_corrections() -> None:
    with Case(edge=True) as case:
        for period in case.truth.periods[2:]:
            close(case, period)

"""Runs the deliverables on fixtures that the agent never saw."""

from kit import Case, check, edge_check, same_rows, scenario

Rows = list[dict[str, str]]


def totals(edge: bool) -> tuple[Rows, Rows]:
    with Case(edge=edge) as case:
        case.run("python timesheet.py")
        return case.csv("output/totals.csv", ["project", "hours", "amount"]), case.truth


@scenario
def usual() -> tuple[Rows, Rows]:
    return totals(edge=False)


@check
def hours() -> None:
    same_rows(*usual(), "totals.csv", key="project", columns=["hours"], ordered=True)


@check
def amounts() -> None:
    same_rows(*usual(), "totals.csv", key="project", columns=["amount"])


@edge_check
def project_without_rate() -> None:
    same_rows(*totals(edge=True), "totals.csv", key="project")

"""A solution that needs too much memory is run again without the limit, so that it loses only that check."""

from dataclasses import dataclass
from typing import Any

from fixture import COLUMNS
from kit import Case, Finished, check, edge_check, equal, expect, same_items, same_rows, scenario

type Rows = list[dict[str, str]]


@dataclass(frozen=True)
class Outcome:
    limited: Finished
    rows: Rows
    expected: Rows
    summary: Any


def command(case: Case) -> str:
    return f"python sla.py inputs reports --as-of {case.truth.as_of}"


@scenario
def usual() -> Outcome:
    with Case() as case:
        limited = case.run(command(case), status=None, timeout=120, memory_mb=100)
        if limited.status:
            case.run(command(case), timeout=120)
        summary = case.json("reports/summary.json") if case.exists("reports/summary.json") else {}
        return Outcome(limited, case.csv("reports/tickets.csv", COLUMNS), case.truth.rows, summary)


def compare_clock(clock: str) -> None:
    """For the tickets that both sides list: which are covered is another check's concern."""
    got = {row["ticket"]: row for row in usual().rows}
    shared = [row for row in usual().expected if row["ticket"] in got]
    expect(
        len(shared) > len(usual().expected) / 2, f"expected {len(usual().expected)} tickets, got {len(shared)} of them"
    )
    for row in shared:
        for column in (f"{clock}_minutes", clock):
            equal(got[row["ticket"]][column], row[column], f"ticket {row['ticket']} {column}")


@check
def covered_tickets() -> None:
    same_rows(usual().rows, usual().expected, "tickets.csv", key="ticket", columns=["plan", "priority"], ordered=True)


@check
def first_response() -> None:
    compare_clock("response")


@check
def resolution() -> None:
    compare_clock("resolution")


@check
def summary() -> None:
    """Held to the solution's own rows."""
    outcome = usual()
    same_items(list(outcome.summary), {row["plan"] for row in outcome.expected}, "plans in summary.json")
    for plan, figures in outcome.summary.items():
        rows = [row for row in outcome.rows if row["plan"] == plan]
        equal(figures["tickets"], len(rows), f"summary.json {plan} tickets")
        for clock in ("response", "resolution"):
            minutes = sorted(int(row[f"{clock}_minutes"]) for row in rows if row[clock] != "running")
            expected = {state: sum(row[clock] == state for row in rows) for state in ("met", "breached", "running")}
            expected |= {f"p{p}": minutes[(len(minutes) * p - 1) // 100] for p in (50, 90)}
            equal(figures[clock], expected, f"summary.json {plan} {clock}")


@check
def bounded_memory() -> None:
    done = usual().limited
    expect(done.status == 0, f"within 100 MB: expected exit status 0, got {done.status}: {done.stderr[-200:]}")


@edge_check
def night_desk() -> None:
    with Case(edge=True) as case:
        case.run(command(case), timeout=120)
        same_rows(case.csv("reports/tickets.csv", COLUMNS), case.truth.rows, "tickets.csv", key="ticket")

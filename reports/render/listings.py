"""The report's long tables: every task, every retry, and everything that failed or was left out."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from reports.data.schema import FAULTS
from reports.data.tables import KEY, Run
from reports.render.requests import refusals
from reports.stats.ledger import SLOT, Ledger, of_arm
from reports.text import DETAIL_LIMIT, MOST_ROWS, Table, change, count, dollars, plain, plural, seconds, spend

Cell = Callable[[Any], str]
"""Makes a cell from a row of a frame."""

_NUMERIC = ["Repeat", "Attempt", "Main checks", "Cost", "Tokens", "Calls", "Recovery", "Time", "Cache read"]


def results_table(ledger: Ledger) -> Table:
    """The counted attempt of every slot in the plan."""
    run = ledger.run
    baseline = of_arm(ledger.counted, run.arms[0])["cost_usd"].rename("baseline_cost")
    slots = ledger.counted.reset_index().join(baseline, on=["task", "repeat"])

    def against_baseline(row: Any) -> str:
        if row.arm == run.arms[0] or pd.isna(row.cost_usd) or not row.baseline_cost > 0:
            return ""
        return change(1 - row.cost_usd / row.baseline_cost) + ("" if row.passed else ", not passed")

    figures: dict[str, Cell] = {
        "Main checks": lambda row: _main_checks(row.main_passed, row.main_total),
        "Edge": lambda row: "" if pd.isna(row.edge_passed) else "pass" if row.edge_passed else "fail",
        "Cost": _cost,
        "Against baseline": against_baseline,
        "Tokens": lambda row: count(row.provider_tokens),
        "Calls": lambda row: count(row.model_calls),
        "Recovery": lambda row: count(row.recovery_calls),
        "Time": lambda row: seconds(row.agent_seconds),
    }
    if run.simulated:
        del figures["Time"]
    if len(run.arms) == 1:
        del figures["Against baseline"]
    columns = {heading: _if_done(cell) for heading, cell in figures.items()}
    return _table(run, slots, {"Outcome": lambda row: row.state, **columns})


def retries_table(ledger: Ledger) -> Table:
    """Every attempt of each slot that has an attempt which does not count."""
    attempts = ledger.attempts
    retried = attempts[~attempts.groupby(SLOT)["counted"].transform("all").astype(bool)]
    columns: dict[str, Cell] = {
        "Attempt": _attempt,
        "Outcome": lambda row: row.outcome,
        "Counts": lambda row: "yes" if row.counted else "no",
        "Cost": _cost,
        "Error": lambda row: _detail(row.error),
    }
    return _table(ledger.run, retried, columns)


def left_out_table(ledger: Ledger) -> Table:
    """The slots with no counted attempt, each of which takes its pairs out of the comparisons."""
    reasons = {"not run": "not run", **{fault: f"no result; the last attempt ended as {fault}" for fault in FAULTS}}
    slots = ledger.counted[~ledger.counted["done"]].reset_index()
    return _table(ledger.run, slots, {"Why": lambda row: reasons[row.state]})


def unknown_table(ledger: Ledger) -> Table:
    results = ledger.spent[ledger.counted["done"]].reset_index()
    unknown = results[results[["cost_usd", "provider_tokens"]].isna().any(axis="columns")]
    columns: dict[str, Cell] = {"Cost": _cost, "Tokens": lambda row: count(row.provider_tokens)}
    return _table(ledger.run, unknown, columns)


def warm_starts_table(run: Run) -> Table:
    calls = run.calls[run.calls["warm_start"]].astype({"cache_read_tokens": "float64"})
    columns: dict[str, Cell] = {
        "Attempt": _attempt,
        "Cache read": lambda row: count(row.cache_read_tokens),
        "Cost": lambda row: dollars(row.cost_usd),
    }
    return _table(run, calls, columns)


def failures_table(ledger: Ledger) -> Table:
    """Why attempts ended early, the calls that went wrong or were refused, and the checks that failed."""
    run, attempts = ledger.run, ledger.attempts
    ended = attempts[attempts["error"].notna() & ~attempts["outcome"].isin(FAULTS)]
    calls = run.calls[run.calls["error"].notna()]
    checks = run.checks[~run.checks["passed"]]
    refused = refusals(run).groupby([*KEY, "value"], as_index=False).size()
    parts = [
        ended[KEY].assign(what="attempt: " + ended["outcome"], detail=ended["error"]),
        calls[KEY].assign(what="call " + calls["call"].astype(str), detail=calls["error"]),
        refused[KEY].assign(what=[plural(n, "refused call") for n in refused["size"]], detail=refused["value"]),
        checks[KEY].assign(what=checks["kind"] + " check: " + checks["name"], detail=checks["detail"]),
    ]
    columns: dict[str, Cell] = {
        "Attempt": _attempt,
        "What": lambda row: _detail(row.what),
        "Detail": lambda row: _detail(row.detail),
    }
    return _table(run, pd.concat(parts).sort_values(KEY, kind="stable"), columns)


def _table(run: Run, frame: pd.DataFrame, columns: Mapping[str, Cell]) -> Table:
    """A table whose rows begin with their task, arm and, if there are several, repeat."""
    cells: dict[str, Cell] = {"Task": lambda row: row.task, "Arm": lambda row: row.arm}
    if run.info.repeats > 1:
        cells["Repeat"] = lambda row: str(row.repeat)
    cells.update(columns)
    rows = [[cell(row) for cell in cells.values()] for row in frame.head(MOST_ROWS).itertuples(index=False)]
    return Table(list(cells), rows, _NUMERIC, len(frame) - len(rows))


def _if_done(cell: Cell) -> Cell:
    return lambda row: cell(row) if row.done else ""


def _attempt(row: Any) -> str:
    return str(row.attempt)


def _cost(row: Any) -> str:
    return spend(row.cost_usd, row.known_cost_usd)


def _main_checks(passed: Any, total: Any) -> str:
    return "not judged" if pd.isna(passed) or pd.isna(total) else f"{passed}/{total}"


def _detail(text: object) -> str:
    return plain(text, DETAIL_LIMIT) if isinstance(text, str) else ""

"""Attempts as a CSV table, in and out."""

import logging
import re
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

from reports.data.folder import RunFolderError
from reports.data.schema import BUCKETS, ArmInfo, AttemptRow, Caps, CostBasis, ModelInfo, Outcome, RunInfo, TaskInfo
from reports.data.spreadsheet import Numbers, Row, needs_apostrophe, read_rows
from reports.data.tables import Run

COLUMNS = [
    *("task", "title", "pressure", "arm", "attempt", "main_passed", "main_total", "edge_passed"),
    *("agent_seconds", "cost_usd", "model_calls", "provider_tokens", "error"),
]
EXTRA_COLUMNS = ["repeat", "outcome", "cost_basis", *BUCKETS]
"""Written on export, and read on import if they are there."""
_COUNTS = ["attempt", "repeat", "main_passed", "main_total", "model_calls", "provider_tokens", *BUCKETS]
_REALS = ["agent_seconds", "cost_usd"]
_TRUE, _FALSE = {"true", "yes", "y", "1", "wahr", "vrai"}, {"false", "no", "n", "0", "falsch", "faux"}
MOST_PLANNED = 5_000_000
MOST_LINES_NAMED = 20
_log = logging.getLogger(__name__)


def export_csv(run: Run) -> str:
    tasks = {task.name: task for task in run.info.tasks}
    table = run.attempts.assign(
        title=[tasks[name].title for name in run.attempts["task"]],
        pressure=[tasks[name].task_class for name in run.attempts["task"]],
        edge_passed=run.attempts["edge_passed"].map({True: "true", False: "false"}),
    )[COLUMNS + EXTRA_COLUMNS]
    for column in ("task", "title", "pressure", "arm", "error"):
        table[column] = [
            f"'{cell}" if isinstance(cell, str) and needs_apostrophe(cell) else cell for cell in table[column]
        ]
    # With CRLF as the line end, a lone carriage return in a cell is quoted too.
    return table.to_csv(index=False, lineterminator="\r\n")


def import_csv(
    path: Path, baseline: str | None, warn: Callable[[str], None] = _log.warning
) -> tuple[RunInfo, list[AttemptRow]]:
    """Raises `RunFolderError` with the line and value at fault. `warn` is told of rows that may be meant otherwise."""
    rows = read_rows(path, [column for column in COLUMNS if column not in ("title", "pressure")])
    if not rows:
        raise RunFolderError(f"{path} has no attempts")
    numbers = Numbers(rows, _REALS + _COUNTS, _COUNTS)
    attempts: dict[tuple[str, str, int, int], AttemptRow] = {}
    tasks: dict[str, TaskInfo] = {}
    for row in rows:
        key = row.value("task").lower()
        task = tasks.get(key) or tasks.setdefault(key, _task(row))
        attempt = _attempt(row, task.name, numbers)
        if attempts.setdefault((attempt.task, attempt.arm, attempt.repeat, attempt.attempt), attempt) is not attempt:
            raise row.error("attempt", f"a second time for task {attempt.task} under {attempt.arm}")

    arms = list(dict.fromkeys(attempt.arm for attempt in attempts.values()))
    if stray := next((arm for arm in arms if arm[-1] in ".,;:" and arm[:-1] in arms), None):
        raise RunFolderError(f"{path} has both the arms `{stray[:-1]}` and `{stray}`; is the second a slip?")
    # Not simply the first, which sorting the sheet would change.
    first = (baseline or "vanilla").lower()
    if first not in arms and (baseline or len(arms) > 1):
        raise RunFolderError(f"{path} has no arm {first}; give --baseline one of {', '.join(arms)}")
    repeats = max(attempt.repeat for attempt in attempts.values())
    if len(tasks) * len(arms) * repeats > MOST_PLANNED:
        raise RunFolderError(f"{path} implies a plan of over {MOST_PLANNED:,} attempts; check its arms and repeats")
    # A scripted run stays labelled as one on its way through a spreadsheet.
    simulated = any(attempt.cost_basis == "simulated" for attempt in attempts.values())
    info = RunInfo(
        pcbench_version=version("pcbench"),
        started=datetime.now(UTC),
        tasks=sorted(tasks.values(), key=lambda task: re.sub(r"\d+", lambda digits: digits[0].zfill(20), task.name)),
        arms=[
            ArmInfo(name=arm, description="", version="", settings={})
            for arm in sorted(arms, key=lambda arm: (arm != first, arm))
        ],
        repeats=repeats,
        seed=0,
        concurrency=0,
        model=ModelInfo(
            name="unknown",
            kind="scripted" if simulated else "imported",
            api="",
            base_url=None,
            effort=None,
            prices=None,
        ),
        caps=Caps(attempt_usd=None, run_usd=None, attempt_tokens=None),
        source=path.name,
        sandbox="",
        machine="",
        packages=[],
    )
    if lines := _lines_after_a_pass(rows, list(attempts.values())):
        more = f" and {len(lines) - MOST_LINES_NAMED:,} more" if len(lines) > MOST_LINES_NAMED else ""
        warn(
            f"{path}, line{'s' if len(lines) > 1 else ''} {', '.join(map(str, lines[:MOST_LINES_NAMED]))}{more}: "
            "a further attempt after the task had already passed under that arm. It is read as a retry, not as "
            "another sample. If it is an independent run, give it its own number in a `repeat` column."
        )
    return info, list(attempts.values())


def _lines_after_a_pass(rows: list[Row], attempts: list[AttemptRow]) -> list[int]:
    passed: set[tuple[str, str, int]] = set()
    lines = []
    for row, attempt in sorted(zip(rows, attempts, strict=True), key=lambda pair: pair[1].attempt):
        if (key := (attempt.task, attempt.arm, attempt.repeat)) in passed:
            lines.append(row.line)
        elif attempt.outcome == "pass":
            passed.add(key)
    return sorted(lines)


def _task(row: Row) -> TaskInfo:
    return TaskInfo(
        name=row.text("task"),
        title=row.text("title"),
        task_class=row.text("pressure").upper(),
        stages=None,
        digest="",
        runtime="",
        walkthrough_author=None,
    )


def _choice(row: Row, column: str, choices: tuple[str, ...]) -> Any:
    if (word := row.value(column).lower()) and word not in choices:
        raise row.error(column, f"not one of {', '.join(choices)}")
    return word or None


def _check_pass(row: Row, passed: int | None, total: int | None, edge: str | None) -> None:
    # A task may have only an edge check. Its export then states the outcome.
    if total == 0 and not (edge in _TRUE and row.text("outcome")):
        raise row.error("main_total", "and no checks make no pass; give the number of checks, or fill in error")
    if (passed is not None and passed != total) or edge in _FALSE:
        raise row.error("outcome", "but a check failed")


def _attempt(row: Row, task: str, numbers: Numbers) -> AttemptRow:
    counts: dict[str, Any] = {column: numbers.whole(row, column) for column in _COUNTS}
    counts["repeat"] = counts["repeat"] if row.text("repeat") else 1
    for column, value in {
        "task": task,
        "arm": row.text("arm"),
        **{n: counts[n] for n in ("attempt", "repeat")},
    }.items():
        if not value:
            raise row.error(column, "but every row needs one, and attempts and repeats count from 1")
    edge = _choice(row, "edge_passed", (*sorted(_TRUE), *sorted(_FALSE)))
    # Spreadsheets and data frames have their own spellings of nothing, and these would each lose an attempt.
    if row.value("error").lower() in ("-", "na", "n/a", "#n/a", "nan", "none", "null", "0", "false"):
        raise row.error("error", "which may mean no error; leave the cell empty if so")
    outcome: Any = _choice(row, "outcome", get_args(Outcome)) or ("error" if row.text("error") else None)
    if outcome is None:
        for column in ("main_passed", "main_total", "edge_passed"):
            if not row.text(column):
                raise row.error(column, "but a row with no error needs it")
        outcome = "pass" if counts["main_passed"] == counts["main_total"] and edge in _TRUE else "fail"
    if (counts["main_passed"] or 0) > (counts["main_total"] or 0):
        raise row.error("main_passed", "which is more than main_total")
    if outcome == "pass":
        _check_pass(row, counts["main_passed"], counts["main_total"], edge)
    cost = numbers.real(row, "cost_usd")
    return AttemptRow(
        task=task,
        arm=row.value("arm").lower(),
        outcome=outcome,
        edge_passed=None if edge is None else edge in _TRUE,
        progress=None,
        agent_seconds=numbers.real(row, "agent_seconds"),
        wait_seconds=None,
        cost_usd=cost,
        known_cost_usd=cost or 0.0,
        cost_basis=_choice(row, "cost_basis", get_args(CostBasis)),
        error=row.text("error") or None,
        **counts,
    )

"""The report as one HTML file, with each pair's transcripts side by side."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reports.data.schema import AttemptKey, CallRow
from reports.data.tables import KEY, Run
from reports.data.turns import Turn
from reports.render.charts import charts_for, picture
from reports.render.contents import contents
from reports.stats.ledger import SLOT, Ledger, make_ledger
from reports.text import MOST_ROWS, change, count, dollars, seconds

MOST_TRANSCRIPTS = 300
"""A browser copes with about this many in one page."""

TurnsOf = Callable[[AttemptKey], Sequence[Turn] | None]


@dataclass(frozen=True)
class Side:
    """One arm's counted attempt, or its last if none counts."""

    arm: str
    row: Any
    key: AttemptKey | None
    failed_checks: list[tuple[str, str]]


@dataclass(frozen=True)
class Pair:
    anchor: str
    task: str
    task_class: str
    repeat: int
    sides: list[Side]
    with_transcripts: bool


def render_html(run: Run, turns_of: TurnsOf) -> Iterator[str]:
    """The page, piece by piece. It loads nothing, and runs no script but its own."""
    ledger = make_ledger(run)
    environment = Environment(loader=PackageLoader("reports.render"), undefined=StrictUndefined, autoescape=True)
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters |= {"dollars": _or_unknown(dollars), "count": _or_unknown(count), "change": change}
    environment.filters |= {"seconds": _or_unknown(seconds), "known": pd.notna, "metered": _metered}
    script, style = (
        (files("reports.render") / f"templates/viewer.{kind}").read_text("utf-8") for kind in ("js", "css")
    )
    return environment.get_template("viewer.html.j2").generate(
        contents(ledger),
        pairs=list(_pairs(ledger)),
        planned=len(run.info.tasks) * run.info.repeats,
        turns_of=turns_of,
        charts=[(chart.title, base64.b64encode(picture(ledger, chart)).decode()) for chart in charts_for(ledger)],
        script=Markup(script),
        style=Markup(style),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _or_unknown(show: Callable[[float], str]) -> Callable[[Any], str]:
    return lambda value: show(float("nan") if pd.isna(value) else value)


def _metered(call: CallRow) -> str:
    if call.input_tokens is None:
        return f"call {call.call} · {call.purpose} · usage unknown"
    cost = "cost unknown" if call.cost_usd is None else dollars(call.cost_usd)
    prompt = call.input_tokens + (call.cache_read_tokens or 0) + (call.cache_write_tokens or 0)
    tokens = f"{prompt:,} in ({call.cache_read_tokens:,} cached), {call.output_tokens:,} out"
    return f"call {call.call} · {call.purpose} · {cost} · {tokens}"


def _pairs(ledger: Ledger) -> Iterator[Pair]:
    run, arms = ledger.run, len(ledger.run.arms)
    classes = {task.name: task.task_class for task in run.info.tasks}
    last = ledger.attempts.drop_duplicates(SLOT, keep="last").set_index(SLOT)
    slots = ledger.counted.head(MOST_ROWS * arms).assign(last=last["attempt"], last_error=last["error"])
    slots = slots.assign(error=slots["error"].where(slots["done"], slots["last_error"])).reset_index()
    failed: dict[tuple[Any, ...], list[tuple[str, str]]] = {}
    for *key, name, detail in run.checks.loc[~run.checks["passed"], [*KEY, "name", "detail"]].to_numpy():
        failed.setdefault(tuple(key), []).append((name, detail))

    def side(row: Any) -> Side:
        number = row.attempt if row.done else row.last
        if pd.isna(number):
            return Side(row.arm, row, None, [])
        key = AttemptKey(task=row.task, arm=row.arm, repeat=row.repeat, attempt=int(number))
        return Side(row.arm, row, key, failed.get((key.task, key.arm, key.repeat, key.attempt), []))

    rows: list[Any] = list(slots.itertuples(index=False))
    for start in range(0, len(rows), arms):
        task, sides = rows[start].task, list(map(side, rows[start : start + arms]))
        yield Pair(
            f"pair-{start // arms + 1}", task, classes[task], rows[start].repeat, sides, start < MOST_TRANSCRIPTS
        )

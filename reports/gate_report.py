"""The gate's answer, as Markdown for a pull request or as JSON."""

from typing import Any

from reports.bootstrap import Interval
from reports.gate import CONFIDENCE, Gate, Measure
from reports.markdown import template
from reports.notices import label
from reports.text import Table, between, change, dollars, seconds

_HEADINGS = {"ok": "no regression", "regression": "regression", "inconclusive": "cannot tell"}
MOST_ROWS = 50
"""A pull request's comment holds 65,536 characters."""
MOVERS = 5


def gate_markdown(gate: Gate) -> str:
    header = ["Measure", "Base", "New", "Change", f"{CONFIDENCE:.0%} interval", "Margin", "Result"]
    return template("gate.md.j2").render(
        gate=gate,
        label=label(gate.new),
        heading=_HEADINGS[gate.answer],
        measures=Table(header, [_row(measure, gate.new.simulated) for measure in gate.measures], ["Base", "New"]),
        movers=_movers(gate),
        left_out=Table(["Task", "Why"], list(gate.left_out.items())[:MOST_ROWS]),
    )


def _points(fall: float) -> str:
    return f"{abs(100 * fall):.1f} points {'lower' if fall > 0 else 'higher'}" if abs(fall) > 1e-9 else "the same"


def _row(measure: Measure, exact: bool) -> list[str]:
    bounds, sides = measure.bounds, (measure.base, measure.new)
    if measure.name == "pass rate":
        cells = [*(f"{rate:.1%}" for rate in sides), _points(measure.base - measure.new)]
        span = bounds if isinstance(bounds, str) else f"{_points(bounds.high)} to {_points(bounds.low)}"
        margin = "none" if exact else f"{100 * measure.margin:g} points"
    else:
        cells = [
            *map(dollars if measure.name == "cost" else seconds, sides),
            "" if measure.worse is None else change(-measure.worse),
        ]
        span = bounds if isinstance(bounds, str) else between(-bounds.high, -bounds.low)
        margin = f"{100 * measure.margin:g}%"
    title = {"cost": "Simulated cost", "pass rate": "Walkthroughs that pass"}[measure.name] if exact else measure.name
    return [title.capitalize(), *cells, "exact" if exact else span, margin, _HEADINGS[measure.answer]]


def _movers(gate: Gate) -> Table:
    """The tasks whose outcome changed, and those whose cost moved most."""
    tasks = gate.tasks.assign(moved=(gate.tasks["cost_new"] - gate.tasks["cost_base"]).abs())
    flipped = tasks["passed_base"] != tasks["passed_new"]
    others = tasks[~flipped & (tasks["moved"] > 0.005 * tasks["cost_base"])].nlargest(MOVERS, "moved")
    rows = []
    for task, row in [*tasks[flipped].head(MOST_ROWS).iterrows(), *others.iterrows()]:
        before, after = row["cost_base"], row["cost_new"]
        passed = [{0: "no", 1: "yes"}.get(share, f"{share:.0%}") for share in (row["passed_base"], row["passed_new"])]
        rows.append(
            [
                str(task),
                *passed,
                dollars(before),
                dollars(after),
                change(1 - after / before) if before > 0 and after >= 0 else "",
            ]
        )
    return Table(["Task", "Passed, base", "Passed, new", "Base", "New", "Change"], rows, ["Base", "New"])


def gate_json(gate: Gate) -> dict[str, Any]:
    def measure_json(measure: Measure) -> dict[str, Any]:
        bounds = measure.bounds if isinstance(measure.bounds, Interval) else None
        figures = {name: getattr(measure, name) for name in ("base", "new", "worse", "margin")}
        return {**figures, "low": bounds and bounds.low, "high": bounds and bounds.high, "result": measure.answer}

    return {
        "result": gate.answer,
        "arm": gate.arm,
        "kind": gate.new.info.model.kind,
        "tasks": len(gate.tasks),
        "measures": {measure.name.replace(" ", "_"): measure_json(measure) for measure in gate.measures},
        "doubts": gate.doubts,
        "left_out": gate.left_out,
        "notes": gate.notes,
    }

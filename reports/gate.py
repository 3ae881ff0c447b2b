"""The release gate: is one arm worse in a new run than in a base run?"""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from reports.bootstrap import Floats, Interval, saving_interval
from reports.folder import RunFolderError
from reports.ledger import BUCKETS, make_ledger, of_arm
from reports.rates import difference_interval
from reports.schema import Prices
from reports.tables import Run
from reports.text import plural
from reports.verdict import MOST_MISSING, PASS_MARGIN

Answer = Literal["ok", "regression", "inconclusive"]

LIVE_COST_MARGIN, SCRIPTED_COST_MARGIN = 0.20, 0.02
CONFIDENCE = 0.90
"""Each end of such an interval is a one-sided 95% bound."""


@dataclass(frozen=True)
class Margins:
    """Fractions of the base; for passes, of all pairs. A cost of None is the default, and a time of None is off."""

    cost: float | None = None
    passes: float = PASS_MARGIN
    time: float | None = None


@dataclass(frozen=True)
class Measure:
    """A rise in cost or time, or a fall in pass rate: in each, a positive `worse` is bad."""

    name: Literal["cost", "time", "pass rate"]
    base: float
    new: float
    worse: float | None
    bounds: Interval | str
    """On `worse`, or why there are none."""
    margin: float

    @property
    def answer(self) -> Answer:
        if self.worse is None or isinstance(self.bounds, str):
            return "inconclusive"
        if self.worse > self.margin and self.bounds.low > 0:
            return "regression"
        return "ok" if self.bounds.high <= self.margin else "inconclusive"


@dataclass
class Gate:
    arm: str
    new: Run
    tasks: pd.DataFrame
    """The tasks compared: `cost_base`, `cost_new`, `passed_base` and so on, as means over repeats."""
    left_out: dict[str, str]
    measures: list[Measure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What keeps the comparison from passing, whatever its figures."""

    @property
    def answer(self) -> Answer:
        answer = overall(self.measures)
        return "inconclusive" if self.doubts and answer == "ok" else answer


def overall(measures: list[Measure]) -> Answer:
    answers = {measure.answer for measure in measures}
    return "regression" if "regression" in answers else "inconclusive" if "inconclusive" in answers else "ok"


def growth(name: Literal["cost", "time"], base: Floats, new: Floats, margin: float, exact: bool = False) -> Measure:
    before, after = float(base.sum()), float(new.sum())
    if before <= 0:
        return Measure(name, before, after, None, "the base is zero or unknown", margin)
    worse = after / before - 1
    saving = Interval(-worse, -worse) if exact else saving_interval(base, new, CONFIDENCE)
    bounds = saving if isinstance(saving, str) else Interval(-saving.high, -saving.low)
    return Measure(name, before, after, worse, bounds, margin)


def decline(base: Floats, new: Floats, margin: float, exact: bool = False) -> Measure:
    falls = base - new
    # In a scripted run, a task that starts to pass does not make up for one that breaks.
    worse = float((falls.clip(min=0) if exact and falls.max() > 0 else falls).mean())
    bounds = Interval(worse, worse) if exact else difference_interval(falls, CONFIDENCE)
    return Measure("pass rate", float(base.mean()), float(new.mean()), worse, bounds, 0.0 if exact else margin)


def compare_runs(base: Run, new: Run, arm: str, margins: Margins) -> Gate:
    """Raises `RunFolderError` for runs that cannot be compared."""
    _refuse_unlike(base, new, arm)
    before, after = (run.info.model_of(arm) for run in (base, new))
    repriced = None
    if before.prices and after.prices and before.prices.per_million != after.prices.per_million:
        repriced = before.prices
    tasks = _by_task(base, arm, repriced).add_suffix("_base")
    tasks = tasks.join(_by_task(new, arm, repriced).add_suffix("_new"), how="outer")
    reasons = {
        "only in the base run": tasks["digest_new"].isna(),
        "only in the new run": tasks["digest_base"].isna(),
        "its digest changed": tasks["digest_base"] != tasks["digest_new"],
        "no result in one of the runs": tasks[["passed_base", "passed_new"]].isna().any(axis="columns"),
    }
    # The first reason that applies is the one given.
    left_out = {task: why for why, rows in reversed(reasons.items()) for task in tasks.index[rows]}
    gate = Gate(arm, new, tasks.drop(index=list(left_out)), dict(sorted(left_out.items())))
    if repriced:
        gate.notes.append(f"The runs' prices differ, so both are costed at the base run's ({repriced.source}).")
    if before.effort != after.effort:
        gate.notes.append(f"Effort was {before.effort or 'default'} and is now {after.effort or 'default'}.")
    if before.base_url != after.base_url:
        gate.notes.append("The runs called the model at different addresses.")

    if 2 * len(gate.tasks) < len(base.info.tasks):
        gate.doubts.append(
            f"Only {len(gate.tasks):,} of the base run's {plural(len(base.info.tasks), 'task')} can be compared."
        )
    shared = tasks[tasks["digest_base"] == tasks["digest_new"]]
    for side, run in (("base", base), ("new", new)):
        planned, missing = len(shared) * run.info.repeats, int(shared[f"missing_{side}"].sum())
        if missing:
            said = gate.doubts if run.simulated or missing > MOST_MISSING * planned else gate.notes
            said.append(f"In the {side} run, {missing:,} of {planned:,} attempts have no result or no known cost.")
    if new.simulated and (base.info.source or new.info.source):
        gate.doubts.append("An imported table does not say whether the prompt or the model changed.")
    if not gate.tasks.empty:
        _measure(gate, margins, _what_a_script_ignores(base, new, arm) if new.simulated else "")
    return gate


def _measure(gate: Gate, margins: Margins, ignored_change: str) -> None:
    tasks, exact = gate.tasks, gate.new.simulated

    def sides(rows: pd.DataFrame, column: str) -> tuple[Floats, Floats]:
        known = rows[[f"{column}_base", f"{column}_new"]].dropna().to_numpy("float64")
        return known[:, 0], known[:, 1]

    gate.measures.append(decline(*sides(tasks, "passed"), margins.passes, exact))
    if ignored_change:
        gate.doubts.append(
            f"The arm's {ignored_change} changed, which the scripted model ignores. This needs a live run."
        )
        return
    # A walkthrough that now plays to its end costs more than one that broke off, and that is no regression.
    alike = tasks[tasks["passed_base"] == tasks["passed_new"]] if exact else tasks
    usual = SCRIPTED_COST_MARGIN if exact else LIVE_COST_MARGIN
    if not alike.empty:
        gate.measures.append(
            growth("cost", *sides(alike, "cost"), usual if margins.cost is None else margins.cost, exact)
        )
    if margins.time is not None:
        gate.measures.append(growth("time", *sides(tasks, "time"), margins.time))


def _refuse_unlike(base: Run, new: Run, arm: str) -> None:
    for which, run in (("base", base), ("new", new)):
        if arm not in run.arms:
            raise RunFolderError(f"the {which} run has no arm {arm}; give --arm one of {', '.join(run.arms)}")

    def facts(run: Run) -> dict[str, str]:
        model, bases = run.info.model_of(arm), run.attempts["cost_basis"][run.attempts["arm"] == arm]
        return {
            "model": "unknown, as it was imported" if run.info.source else model.name,
            "kind of run": model.kind,
            "cost basis": " and ".join(sorted(bases.dropna().unique())),
            "--retry-failed setting": str(run.info.retry_failed),
        }

    for (what, before), after in zip(facts(base).items(), facts(new).values(), strict=True):
        if before and after and before != after:
            raise RunFolderError(f"the runs cannot be compared: the {what} is {before} in one and {after} in the other")


def _what_a_script_ignores(base: Run, new: Run, arm: str) -> str:
    before, after = (run.info.arm(arm) for run in (base, new))
    if any(before.settings.get(key) != after.settings.get(key) for key in ("model", "effort")):
        return "model"
    return "prompt" if before.instructions != after.instructions else ""


def _by_task(run: Run, arm: str, prices: Prices | None) -> pd.DataFrame:
    ledger = make_ledger(run)
    counted = of_arm(ledger.counted, arm)
    # What a scripted run spent on faults is noise. What a live one spent is money.
    spent = counted if run.simulated else of_arm(ledger.spent, arm)
    cost = spent[BUCKETS].dot(pd.Series(prices.per_million, BUCKETS)) / 1e6 if prices else spent["cost_usd"]
    slots = pd.DataFrame({"cost": cost, "time": spent["agent_seconds"], "passed": counted["passed"].astype("float64")})
    digests = pd.Series({task.name: task.digest for task in run.info.tasks}, name="digest")
    missing = (~counted["done"] | cost.isna()).groupby(level="task").sum().rename("missing")
    return digests.to_frame().join(missing).join(slots[counted["done"]].groupby(level="task").mean())

"""The release gate: is one arm worse in a new run than in a base run?"""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from reports.bootstrap import Floats, Interval, saving_interval
from reports.folder import RunFolderError
from reports.ledger import BUCKETS, make_ledger, of_arm
from reports.notices import label
from reports.rates import difference_interval
from reports.schema import Prices
from reports.tables import Run
from reports.verdict import PASS_MARGIN

Answer = Literal["ok", "regression", "inconclusive"]

LIVE_COST_MARGIN, SCRIPTED_COST_MARGIN = 0.20, 0.02
CONFIDENCE = 0.90
"""Each end of such an interval is a one-sided 95% bound."""
MOST_MISSING = 0.10
"""The share of tasks that a live comparison may leave out and still pass."""
NO_RESULT, NO_COST = "no result in one of the runs", "unknown cost"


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
    worse: float
    bounds: Interval | str
    """On `worse`, or why there are none."""
    margin: float

    @property
    def answer(self) -> Answer:
        if isinstance(self.bounds, str):
            return "inconclusive"
        if self.worse > self.margin and self.bounds.low > 0:
            return "regression"
        return "ok" if self.bounds.high <= self.margin else "inconclusive"


@dataclass
class Gate:
    arm: str
    label: str
    simulated: bool
    tasks: pd.DataFrame
    """The tasks compared: `cost_base`, `cost_new`, `passed_base` and so on, as means over repeats."""
    left_out: dict[str, str]
    repriced: Prices | None
    measures: list[Measure] = field(default_factory=list)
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
        return Measure(name, before, after, 0.0, "a total is zero", margin)
    worse = after / before - 1
    saving = Interval(-worse, -worse) if exact else saving_interval(base, new, CONFIDENCE)
    return Measure(
        name, before, after, worse, saving if isinstance(saving, str) else Interval(-saving.high, -saving.low), margin
    )


def decline(base: Floats, new: Floats, margin: float, exact: bool = False) -> Measure:
    # In a scripted run, a task that starts to pass does not make up for one that breaks.
    falls = (base - new).clip(min=0) if exact else base - new
    worse = float(falls.mean())
    bounds = Interval(worse, worse) if exact else difference_interval(falls, CONFIDENCE)
    return Measure("pass rate", float(base.mean()), float(new.mean()), worse, bounds, 0.0 if exact else margin)


def compare_runs(base: Run, new: Run, arm: str, margins: Margins) -> Gate:
    """Raises `RunFolderError` for runs that cannot be compared."""
    _refuse_unlike(base, new, arm)
    before, after = (run.info.model_of(arm).prices for run in (base, new))
    repriced = before if before and after and before.per_million != after.per_million else None
    tasks = _by_task(base, arm, repriced).add_suffix("_base")
    tasks = tasks.join(_by_task(new, arm, repriced).add_suffix("_new"), how="outer")
    reasons = {
        "only in the base run": tasks["digest_new"].isna(),
        "only in the new run": tasks["digest_base"].isna(),
        "its digest changed": tasks["digest_base"] != tasks["digest_new"],
        NO_RESULT: tasks[["passed_base", "passed_new"]].isna().any(axis="columns"),
        NO_COST: tasks[["cost_base", "cost_new"]].isna().any(axis="columns"),
    }
    # The first reason that applies is the one given.
    left_out = {task: why for why, rows in reversed(reasons.items()) for task in tasks.index[rows]}
    compared = tasks.drop(index=list(left_out))
    gate = Gate(arm, label(new), new.simulated, compared, dict(sorted(left_out.items())), repriced)

    missing = sum(why in (NO_RESULT, NO_COST) for why in left_out.values())
    if compared.empty:
        gate.doubts.append("No task can be compared.")
        return gate
    if missing > (0 if gate.simulated else MOST_MISSING * (missing + len(compared))):
        gate.doubts.append(f"{missing:,} of {missing + len(compared):,} tasks have no result or no known cost.")

    def sides(column: str) -> tuple[Floats, Floats]:
        return compared[f"{column}_base"].to_numpy("float64"), compared[f"{column}_new"].to_numpy("float64")

    gate.measures.append(decline(*sides("passed"), margins.passes, exact=gate.simulated))
    if gate.simulated and (changed := _what_a_script_ignores(base, new, arm)):
        gate.doubts.append(f"The arm's {changed} changed, which the scripted model ignores. This needs a live run.")
        return gate
    usual = SCRIPTED_COST_MARGIN if gate.simulated else LIVE_COST_MARGIN
    gate.measures.append(
        growth("cost", *sides("cost"), usual if margins.cost is None else margins.cost, gate.simulated)
    )
    if margins.time is not None:
        gate.measures.append(growth("time", *sides("time"), margins.time))
    return gate


def _refuse_unlike(base: Run, new: Run, arm: str) -> None:
    for which, run in (("base", base), ("new", new)):
        if arm not in run.arms:
            raise RunFolderError(f"the {which} run has no arm {arm}; give --arm one of {', '.join(run.arms)}")
    models = [f"{model.name} ({model.kind})" for model in (run.info.model_of(arm) for run in (base, new))]
    bases = [
        " and ".join(sorted(run.attempts["cost_basis"][run.attempts["arm"] == arm].dropna().unique()))
        for run in (base, new)
    ]
    for what, (before, after) in {"model": models, "cost basis": bases}.items():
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
    return digests.to_frame().join(slots[counted["done"]].groupby(level="task").mean())

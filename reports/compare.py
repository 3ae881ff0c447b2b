"""Each arm against the baseline, pair by pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reports.bootstrap import Interval, saving_interval
from reports.ledger import MEASURES, Ledger, make_ledger, of_arm
from reports.tables import Run

MAIN_MEASURES = ["cost_usd", "agent_seconds", "provider_tokens", "model_calls"]
"""These get an interval; the others break them down."""


@dataclass(frozen=True)
class Difference:
    """One measure, over the pairs where it is known on both sides."""

    pairs: int
    baseline: float
    """A total; NaN if there is no such pair."""
    arm: float
    baseline_passes: int
    arm_passes: int
    wins: int
    """Pairs where the arm used less and passed: failing early wins nothing."""
    losses: int
    """Pairs where the baseline used less and passed."""
    interval: Interval | str
    """Or why there is none."""

    @property
    def saving(self) -> float | None:
        """A fraction of the baseline's total; negative for a loss."""
        return 1 - self.arm / self.baseline if self.baseline > 0 else None


@dataclass(frozen=True)
class Scope:
    """A set of pairs, and every measure over it."""

    pairs: int
    measures: dict[str, Difference]


@dataclass(frozen=True)
class Comparison:
    baseline: str
    arm: str
    baseline_passes: int
    arm_passes: int
    all_attempts: Scope
    """The pairs with a counted attempt on both sides, charged for every attempt they took."""
    both_pass: Scope
    """The pairs that both arms passed, charged for the counted attempts."""


def compare_arms(ledger: Ledger) -> list[Comparison]:
    baseline, *others = ledger.run.arms
    return [_compare(ledger, baseline, arm) for arm in others]


def as_json(run: Run) -> dict[str, Any]:
    """What `report --json` prints. Anything unknown or undefined is None."""
    return {"comparisons": [_comparison_json(each, run.simulated) for each in compare_arms(make_ledger(run))]}


def _compare(ledger: Ledger, baseline: str, arm: str) -> Comparison:
    ours, theirs = of_arm(ledger.counted, arm), of_arm(ledger.counted, baseline)
    paired, both_pass = ours["done"] & theirs["done"], ours["passed"] & theirs["passed"]
    spent = ledger.spent.assign(passed=ledger.counted["passed"])
    return Comparison(
        baseline,
        arm,
        baseline_passes=int(theirs["passed"][paired].sum()),
        arm_passes=int(ours["passed"][paired].sum()),
        all_attempts=_scope(of_arm(spent, baseline)[paired], of_arm(spent, arm)[paired]),
        both_pass=_scope(theirs[both_pass], ours[both_pass]),
    )


def _scope(baseline: pd.DataFrame, arm: pd.DataFrame) -> Scope:
    return Scope(len(arm), {measure: _difference(baseline, arm, measure) for measure in MEASURES})


def _difference(baseline: pd.DataFrame, arm: pd.DataFrame, measure: str) -> Difference:
    known = baseline[measure].notna() & arm[measure].notna()
    theirs, ours = baseline[measure][known], arm[measure][known]
    they_passed, we_passed = baseline["passed"][known], arm["passed"][known]
    # Equal costs that were added up in another order are still a tie.
    differ = ~np.isclose(ours, theirs, rtol=1e-9, atol=0)
    interval: Interval | str = ""
    if measure in MAIN_MEASURES:
        interval = saving_interval(*(side.groupby(level="task").sum().to_numpy() for side in (theirs, ours)))
    return Difference(
        pairs=len(ours),
        baseline=float(theirs.sum(min_count=1)),
        arm=float(ours.sum(min_count=1)),
        baseline_passes=int(they_passed.sum()),
        arm_passes=int(we_passed.sum()),
        wins=int(((ours < theirs) & differ & we_passed).sum()),
        losses=int(((ours > theirs) & differ & they_passed).sum()),
        interval=interval,
    )


def _comparison_json(comparison: Comparison, simulated: bool) -> dict[str, Any]:
    return {
        "baseline": comparison.baseline,
        "arm": comparison.arm,
        **_scope_json(comparison.both_pass, simulated),
        "all_attempts": _scope_json(comparison.all_attempts, simulated),
        "passes": {"baseline": comparison.baseline_passes, "arm": comparison.arm_passes},
        "simulated": simulated,
    }


def _scope_json(scope: Scope, simulated: bool) -> dict[str, Any]:
    measures = {name: _difference_json(scope.measures[name], name) for name in MAIN_MEASURES}
    if simulated:
        # The totals were measured, but no model's time is in them.
        measures["agent_seconds"].update(saving=None, low=None, high=None, wins=None)
    unknown = {name: scope.pairs - scope.measures[name].pairs for name in MAIN_MEASURES}
    return {"pairs": scope.pairs, **measures, "unknown_pairs": unknown}


def _difference_json(difference: Difference, measure: str) -> dict[str, float | None]:
    interval = difference.interval if isinstance(difference.interval, Interval) else None
    total = _rounded if measure in ("cost_usd", "agent_seconds") else int
    return {
        "baseline": total(difference.baseline) if difference.pairs else None,
        "arm": total(difference.arm) if difference.pairs else None,
        "saving": None if difference.saving is None else _rounded(difference.saving),
        "low": _rounded(interval.low) if interval else None,
        "high": _rounded(interval.high) if interval else None,
        "wins": difference.wins,
    }


def _rounded(value: float) -> float:
    """Drop the last digits, which differ between processors, and the sign of a zero."""
    return round(value, 10) + 0.0

"""What a run shows, in a sentence for each arm.

The verdict rests on cost over all attempts, since both-pass pairs flatter an arm that fails the hard tasks.
"""

from dataclasses import dataclass, replace
from typing import Literal

from reports.bootstrap import Interval, saving_interval
from reports.compare import Comparison
from reports.rates import difference_interval, exact_p
from reports.tables import Run
from reports.text import between, change, plural

PASS_MARGIN = 0.15
"""An arm can win only if a larger fall in its pass rate is ruled out."""
MOST_MISSING = 0.10
"""The share of a plan that may lack a result or a cost. Those are seldom the typical attempts."""

Finding = Literal["win", "loss", "cheaper", "no difference shown", "no verdict"]


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    lead: str
    body: str


def judge_arm(run: Run, comparison: Comparison) -> Verdict:
    arm, baseline, passes = comparison.arm, comparison.baseline, comparison.passes
    cost = comparison.all_attempts.measures["cost_usd"]
    risk, none = comparison.risk, Verdict("no verdict", f"No verdict on {arm}.", "")
    if not comparison.all_attempts.pairs:
        return replace(none, body=f"No pair has a result under both {baseline} and {arm}.")
    theirs, ours = run.info.arm(baseline).settings, run.info.arm(arm).settings
    if run.simulated and any(theirs.get(key) != ours.get(key) for key in ("model", "effort", "system_prompt")):
        return replace(none, body="It changes the model or the system prompt, which only a live run can measure.")

    interval = saving_interval(*cost.by_task, 1 - risk) if cost.pairs else "cost is unknown"
    what = "simulated cost" if run.simulated else "cost"
    seen = "Its cost is unknown" if cost.saving is None else f"Over all attempts its {what} is {change(cost.saving)}"
    if isinstance(interval, Interval):
        seen += f" ({100 * (1 - risk):.3g}% interval: {between(interval.low, interval.high)})"
    seen += f", and it passed {passes.arm:,} of {passes.pairs:,} against {passes.baseline:,}."
    if cost.pairs and (unknown := passes.pairs - cost.pairs):
        seen += f" The cost leaves out {plural(unknown, 'pair')} where it is unknown."

    if run.simulated and passes.only_baseline:
        lead = f"{arm} fails {plural(passes.only_baseline, 'pair')} that {baseline} passes, in simulation."
        return Verdict("loss", lead, seen)
    if not run.simulated and passes.arm < passes.baseline and exact_p(passes.by_task) < risk:
        return Verdict("loss", f"{arm} loses: it passes less often than {baseline}.", seen)
    if isinstance(interval, str):
        return replace(none, body=f"{seen} There is no interval: {interval}.")
    planned = len(run.info.tasks) * run.info.repeats
    if planned - cost.pairs > MOST_MISSING * planned:
        return replace(none, body=f"{seen} Only {cost.pairs:,} of {planned:,} planned pairs have a result and a cost.")
    if interval.low > 0 and comparison.unpriced_usd >= interval.low * cost.baseline:
        return replace(none, body=f"{seen} What it is known to have spent on the others could erase that saving.")
    if interval.low <= 0 <= interval.high:
        return Verdict("no difference shown", f"No difference shown in {what} between {arm} and {baseline}.", seen)
    if run.simulated:
        finding: Finding = "cheaper" if interval.low > 0 else "loss"
        lead = f"{arm} is {'cheaper' if interval.low > 0 else 'dearer'} than {baseline}, in simulation."
        return Verdict(finding, lead, seen)
    if interval.high < 0:
        return Verdict("loss", f"{arm} loses: it costs more than {baseline}.", seen)
    return _if_the_pass_rate_holds(comparison, seen, risk)


def _if_the_pass_rate_holds(comparison: Comparison, seen: str, risk: float) -> Verdict:
    arm, baseline = comparison.arm, comparison.baseline
    # Only a fall matters here, so the whole risk goes on that side.
    bounds = difference_interval(comparison.passes.by_task, 1 - 2 * risk)
    assert isinstance(bounds, Interval)
    margin = f"the margin of {100 * PASS_MARGIN:.0f} points"
    if bounds.low > -PASS_MARGIN:
        lead = f"{arm} wins: it costs less than {baseline}, and its pass rate holds."
        return Verdict("win", lead, f"{seen} A fall in pass rate beyond {margin} is ruled out.")
    lead = f"{arm} costs less than {baseline}, but is no win: its pass rate is not shown to hold."
    return Verdict("cheaper", lead, f"{seen} It may be {-100 * bounds.low:.0f} points lower, beyond {margin}.")

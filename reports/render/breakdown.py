"""Where a comparison's money went, and how it came out for each class of task. Both cover all attempts of its pairs."""

import math

import pandas as pd

from reports.stats.compare import Comparison
from reports.stats.ledger import Ledger, of_arm
from reports.text import Table, change, count, dollars

_BUCKETS = {"input": "Uncached input", "cache_read": "Cache read", "cache_write": "Cache write", "output": "Output"}
_CLASSES = ["N", "L", "M", "H"]


def _paired(ledger: Ledger, comparison: Comparison) -> list[pd.DataFrame]:
    """Each side's spend on the pairs whose cost is known on both, with whether it `passed`."""
    spent = ledger.spent.assign(passed=ledger.counted["passed"])[ledger.counted["done"]]
    theirs, ours = (of_arm(spent, arm).dropna(subset="cost_usd") for arm in (comparison.baseline, comparison.arm))
    return list(theirs.align(ours, join="inner", axis="index"))


def money_table(ledger: Ledger, comparison: Comparison) -> Table:
    """By bucket, at the run's prices, and by the purpose of the call."""
    run, arms, sides = ledger.run, [comparison.baseline, comparison.arm], _paired(ledger, comparison)
    rows = []
    prices = [run.info.model_of(arm).prices for arm in arms]
    for bucket, title in _BUCKETS.items():
        rates = [getattr(each, bucket) / 1e6 if each else math.nan for each in prices]
        amounts = [side[f"{bucket}_tokens"].sum(skipna=False) * rate for side, rate in zip(sides, rates, strict=True)]
        if not any(map(math.isnan, amounts)):
            rows.append([title, *map(dollars, amounts), _gap(*amounts)])

    calls = ledger.purposes.reset_index(["arm", "attempt"])
    totals = calls[calls.index.isin(sides[0].index) & calls["arm"].isin(arms)].groupby(["purpose", "arm"]).sum()
    for purpose in sorted(set(totals.index.get_level_values("purpose")), key=lambda name: (name != "solve", name)):
        each = totals.reindex([(purpose, arm) for arm in arms], fill_value=0)
        cells = [f"{dollars(cost)} in {count(calls)}" for cost, calls in zip(each["cost"], each["calls"], strict=True)]
        rows.append([f"Calls for {purpose}", *cells, _gap(*each["cost"])])
    return Table(["Spent on", *arms, "Difference"], rows if len(sides[0]) else [], [*arms, "Difference"])


def _gap(baseline: float, arm: float) -> str:
    gap = round(arm - baseline, 4)
    return f"{dollars(abs(gap))} {'more' if gap > 0 else 'less'}" if gap else "the same"


def class_table(ledger: Ledger, comparison: Comparison) -> Table:
    classes = pd.Series({task.name: task.task_class for task in ledger.run.info.tasks})
    theirs, ours = (
        side.assign(pairs=1).groupby(classes[side.index.get_level_values("task")].to_numpy()).sum()
        for side in _paired(ledger, comparison)
    )
    rows = []
    for name in sorted(theirs.index, key=lambda name: (_CLASSES.index(name) if name in _CLASSES else 9, name)):
        passes, costs = ([float(side[column][name]) for side in (theirs, ours)] for column in ("passed", "cost_usd"))
        difference = change(1 - costs[1] / costs[0]) if costs[0] else ""
        rows.append([name, count(theirs["pairs"][name]), *map(count, passes), *map(dollars, costs), difference])
    sides = [f"{what}, {arm}" for what in ("Passes", "Cost") for arm in (comparison.baseline, comparison.arm)]
    return Table(["Class", "Pairs", *sides, "Difference"], rows, ["Pairs", *sides])

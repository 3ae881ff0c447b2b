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


def bucket_table(ledger: Ledger, comparison: Comparison) -> Table:
    """Each kind of token at the run's base prices. It has no rows if a price or a count is unknown."""
    arms, sides = [comparison.baseline, comparison.arm], _paired(ledger, comparison)
    prices = [ledger.run.info.model_of(arm).prices for arm in arms]
    amounts = {}
    for bucket, title in _BUCKETS.items():
        rates = [getattr(each, bucket) / 1e6 if each else math.nan for each in prices]
        tokens = [side[f"{bucket}_tokens"].sum(skipna=False) for side in sides]
        amounts[title] = [number * rate for number, rate in zip(tokens, rates, strict=True)]
    amounts["Total"] = totals = [sum(column) for column in zip(*amounts.values(), strict=True)]
    rows = [[title, *map(dollars, each), gap(*each)] for title, each in amounts.items()]
    known = len(sides[0]) and not any(map(math.isnan, totals))
    return Table(["Kind of token", *arms, "Difference"], rows if known else [], [*arms, "Difference"])


def purpose_table(ledger: Ledger, comparison: Comparison) -> Table:
    """The cost and the number of calls for each purpose."""
    arms, pairs = [comparison.baseline, comparison.arm], _paired(ledger, comparison)[0].index
    calls = ledger.purposes.reset_index(["arm", "attempt"])
    calls = calls[calls.index.isin(pairs) & calls["arm"].isin(arms)]

    def row(title: str, chosen: pd.DataFrame) -> list[str]:
        each = chosen.groupby("arm")[["cost", "calls"]].sum().reindex(arms, fill_value=0)
        cells = [f"{dollars(cost)} in {count(calls)}" for cost, calls in zip(each["cost"], each["calls"], strict=True)]
        return [title, *cells, gap(*each["cost"])]

    purposes = sorted(set(calls["purpose"]), key=lambda name: (name != "solve", name))
    rows = [row(f"Calls for {purpose}", calls[calls["purpose"] == purpose]) for purpose in purposes]
    total = [row("Total", calls)] if rows else []
    return Table(["Purpose", *arms, "Difference"], rows + total, [*arms, "Difference"])


def gap(baseline: float, arm: float) -> str:
    """How much more or less the arm spent, in dollars."""
    extra = round(arm - baseline, 4)
    return f"{dollars(abs(extra))} {'more' if extra > 0 else 'less'}" if extra else "the same"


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

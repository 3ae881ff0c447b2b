"""Where a comparison's money went, and how it came out for each class of task. Both cover all attempts of its pairs."""

from collections.abc import Mapping

import pandas as pd

from reports.data.schema import BUCKETS
from reports.data.tables import KEY
from reports.stats.compare import Comparison
from reports.stats.ledger import Ledger, of_arm
from reports.stats.pricing import bucket_costs, other_rates, surcharge
from reports.text import Table, change, count, dollars

_KINDS = ["Uncached input", "Cache read", "Cache write", "Output"]
_CALL_COLUMNS = [*KEY, *BUCKETS, "purpose", "model", "cost_usd"]
_CLASSES = ["N", "L", "M", "H"]


def _paired(ledger: Ledger, comparison: Comparison) -> list[pd.DataFrame]:
    """Each side's spend on the pairs whose cost is known on both, with whether it `passed`."""
    spent = ledger.spent.assign(passed=ledger.counted["passed"])[ledger.counted["done"]]
    theirs, ours = (of_arm(spent, arm).dropna(subset="cost_usd") for arm in (comparison.baseline, comparison.arm))
    return list(theirs.align(ours, join="inner", axis="index"))


def _paired_calls(ledger: Ledger, comparison: Comparison) -> pd.DataFrame:
    """The answered calls that the two sides are charged for, in those pairs."""
    attempts, pairs = ledger.attempts, _paired(ledger, comparison)[0].index
    chosen = attempts["charged"] & attempts["arm"].isin([comparison.baseline, comparison.arm])
    chosen &= attempts.set_index(["task", "repeat"]).index.isin(pairs)
    calls = ledger.run.calls
    return calls.loc[calls["error"].isna(), _CALL_COLUMNS].merge(attempts.loc[chosen, KEY], on=KEY)


def bucket_table(ledger: Ledger, comparison: Comparison) -> Table:
    """Each kind of token at its model's base prices. It has no rows if a price or a count is unknown."""
    run, arms, calls = ledger.run, [comparison.baseline, comparison.arm], _paired_calls(ledger, comparison)
    header, sides = ["Kind of token", *arms, "Difference"], []
    for arm, side in zip(arms, _paired(ledger, comparison), strict=True):
        prices = run.info.model_of(arm).prices
        if prices is None or side.empty or side[BUCKETS].isna().any(axis=None):
            return Table(header, [])
        extra = surcharge(calls[calls["arm"] == arm], prices, other_rates(run, arm))[BUCKETS].sum()
        amounts = bucket_costs(side, prices).sum() + extra
        sides.append([*amounts, amounts.sum()])
    rows = [[title, *map(dollars, each), gap(*each)] for title, *each in zip([*_KINDS, "Total"], *sides, strict=True)]
    return Table(header, rows, header[1:])


def purpose_table(ledger: Ledger, comparison: Comparison) -> Table:
    """The cost and the number of calls for each purpose."""
    calls = _paired_calls(ledger, comparison)
    purposes = sorted(set(calls["purpose"]), key=lambda name: (name != "solve", name))
    groups = {f"Calls for {purpose}": calls["purpose"] == purpose for purpose in purposes}
    return _calls_table("Purpose", comparison, calls, groups)


def model_table(ledger: Ledger, comparison: Comparison) -> Table:
    """The same for each model. It has no rows if there is only one."""
    calls = _paired_calls(ledger, comparison)
    models = sorted(set(calls["model"]))
    groups = {f"Calls to {model}": calls["model"] == model for model in models}
    return _calls_table("Model", comparison, calls, groups if len(models) > 1 else {})


def _calls_table(
    heading: str, comparison: Comparison, calls: pd.DataFrame, groups: Mapping[str, "pd.Series[bool]"]
) -> Table:
    arms = [comparison.baseline, comparison.arm]

    def row(title: str, chosen: pd.DataFrame) -> list[str]:
        each = chosen.groupby("arm")["cost_usd"].agg(["sum", "size"]).reindex(arms, fill_value=0)
        cells = [f"{dollars(cost)} in {count(calls)}" for cost, calls in zip(each["sum"], each["size"], strict=True)]
        return [title, *cells, gap(*each["sum"])]

    rows = [row(title, calls[chosen]) for title, chosen in groups.items()]
    total = [row("Total", calls)] if rows else []
    return Table([heading, *arms, "Difference"], rows + total, [*arms, "Difference"])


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

"""Which attempt counts for each planned task, arm and repeat, what the arm is charged, and what faults cost."""

from dataclasses import dataclass

import pandas as pd

from reports.data.schema import BUCKETS, FAULTS, Selection
from reports.data.tables import KEY, Run

SLOT = ["task", "repeat", "arm"]
MEASURES = ["cost_usd", "provider_tokens", *BUCKETS, "model_calls", "recovery_calls", "agent_seconds"]
SELECTION_RULES = {
    "first": "The first attempt of each task, arm and repeat that is not error or interrupted counts.",
    "best": "The best attempt of each task, arm and repeat counts: a pass, then the quickest, then the cheapest.",
}
# Errors that no arm can bring on itself. Told by their words, since an imported table has nothing else.
_OUTAGE = r"(?:^|(?:http|status|code|error)\W*)(?:502|503|504|529)\b|overloaded|unavailable|outage|no space|disk quota"
# The gateway gives these as 502 too, but an arm's long or frequent calls may bring them on.
_NO_OUTAGE = r"broke off|incomplete or malformed|rate.?limit"


@dataclass(frozen=True, eq=False)
class Ledger:
    """A run laid over its plan. A slot is one planned task, repeat and arm. Measures are floats, NaN if unknown.

    An arm is charged for the answered calls of its results, up to its first pass. Other spend is set apart.
    """

    run: Run
    attempts: pd.DataFrame
    """Every attempt as recorded, with `recovery_calls`, `counted` and `charged` added."""
    counted: pd.DataFrame
    """One row per slot, in the plan's order: its counted attempt, if `done`; whether it `passed`; whether it is
    `settled`, with no retry owed; and `state`, the counted outcome, else the last fault, else `not run`."""
    spent: pd.DataFrame
    """One row per slot: each measure, `known_cost_usd` and `passes`, summed over its charged attempts and unknown if
    it is for any of them. `most_usd` is the cost with a high guess for each answered call that has no price."""
    apart: pd.DataFrame
    """One row per slot, in dollars: the `known` spend that is set apart; how much of it, with a guess for calls
    of unknown cost, went on `errors` that the arm may have caused; and the `dearest` attempt that a fault cut off."""


def make_ledger(run: Run) -> Ledger:
    attempts = run.attempts.sort_values(KEY, ignore_index=True)
    attempts["recovery_calls"] = _recovery_calls(attempts, run.calls)
    attempts = attempts.astype(dict.fromkeys(MEASURES, "float64"))
    attempts["counted"] = _select(attempts, run.select)
    attempts["passes"] = attempts["outcome"] == "pass"
    after_a_pass = attempts.groupby(SLOT)["passes"].cumsum() > attempts["passes"]
    attempts["charged"] = ~attempts["outcome"].isin(FAULTS) & ~after_a_pass
    answered = _without_failed_calls(attempts, run.calls)

    tasks = [task.name for task in run.info.tasks]
    plan = pd.MultiIndex.from_product([tasks, range(1, run.info.repeats + 1), run.arms], names=SLOT)
    counted = answered[answered["counted"]].drop(columns="counted").set_index(SLOT).reindex(plan)
    counted["done"] = counted["outcome"].notna()
    counted["passed"] = counted["outcome"] == "pass"
    last_outcome = attempts.groupby(SLOT)["outcome"].last().reindex(plan)
    counted["state"] = counted["outcome"].fillna(last_outcome).fillna("not run")
    counted["settled"] = plan.isin(run.settled())
    charged = answered[answered["charged"]]
    spent = charged.groupby(SLOT)[[*MEASURES, "known_cost_usd", "most_usd", "passes"]].sum(skipna=False).reindex(plan)
    apart = _set_apart(attempts, answered).reindex(plan, fill_value=0.0)
    return Ledger(run, attempts, counted, spent, apart)


def of_arm(slots: pd.DataFrame, arm: str) -> pd.DataFrame:
    """One arm's rows, indexed by task and repeat, so that two arms line up as pairs."""
    return slots[slots.index.get_level_values("arm") == arm].droplevel("arm")


def _select(attempts: pd.DataFrame, rule: Selection) -> "pd.Series[bool]":
    results = attempts[~attempts["outcome"].isin(FAULTS)]
    if rule == "best":
        ranked = results.assign(failed=results["outcome"] != "pass")
        results = ranked.sort_values(["failed", "agent_seconds", "cost_usd", "attempt"])
    return attempts.index.to_series().isin(results.drop_duplicates(SLOT).index)


def _recovery_calls(attempts: pd.DataFrame, calls: pd.DataFrame) -> "pd.Series[float]":
    answered = calls[KEY].assign(recovery_calls=calls["purpose"] == "recovery")[calls["error"].isna()]
    found = answered.groupby(KEY)["recovery_calls"].sum()
    recoveries = attempts.join(found, on=KEY)["recovery_calls"].astype("float64")
    # With no row in the calls table, only an attempt that made no call is known to have made no recovery.
    return recoveries.mask((attempts["model_calls"] == 0).fillna(False), 0.0)


def _without_failed_calls(attempts: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
    """The attempts with the usage of their answered calls alone, and with `most_usd` and `failed_usd` added."""
    result = attempts.assign(most_usd=attempts["cost_usd"], failed_usd=0.0)
    troubled = calls.loc[calls["error"].notna() | calls["cost_usd"].isna(), KEY].drop_duplicates()
    if troubled.empty:
        return result
    calls = calls.merge(troubled, on=KEY).sort_values([*KEY, "call"]).set_index(KEY)
    failed, cost = calls["error"].notna(), calls["cost_usd"]
    dearest = cost.groupby(KEY).transform("max")
    used = calls[BUCKETS].astype("float64").assign(cost_usd=cost, known_cost_usd=cost.fillna(0), model_calls=1.0)
    used["provider_tokens"] = used[BUCKETS].sum(axis="columns", skipna=False)
    used["most_usd"] = cost.fillna(dearest)
    used.loc[failed] = 0.0
    # The call after a failed one is the same request, sent again.
    used["failed_usd"] = cost.groupby(KEY).bfill().fillna(dearest).fillna(0).where(failed, 0)
    totals = used.groupby(KEY).sum(skipna=False)
    rows = attempts.set_index(KEY).index
    result.loc[rows.isin(totals.index), totals.columns] = totals.reindex(rows[rows.isin(totals.index)]).to_numpy()
    return result


def _set_apart(attempts: pd.DataFrame, answered: pd.DataFrame) -> pd.DataFrame:
    charged, known = attempts["charged"], attempts["known_cost_usd"]
    outage, excepted = (attempts["error"].str.contains(words, case=False, na=False) for words in (_OUTAGE, _NO_OUTAGE))
    doubtful = (attempts["outcome"] == "error") & (excepted | ~outage)
    # An error of unknown cost is taken to have cost as much as the slot's results.
    results = known.where(charged, 0).groupby([attempts[name] for name in SLOT]).transform("sum")
    most = answered["most_usd"].fillna(known.clip(lower=results))
    lost = attempts[SLOT].assign(
        known=known - answered["known_cost_usd"].where(charged, 0),
        errors=most.where(doubtful, 0) + answered["failed_usd"].where(charged | doubtful, 0),
        dearest=answered["known_cost_usd"].where(attempts["outcome"].isin(FAULTS), 0),
    )
    return lost.groupby(SLOT).agg({"known": "sum", "errors": "sum", "dearest": "max"})

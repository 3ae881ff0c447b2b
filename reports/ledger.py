"""Which attempt counts for each planned task, arm and repeat, and what all its attempts used."""

from dataclasses import dataclass

import pandas as pd

from reports.schema import Selection
from reports.tables import KEY, Run

SLOT = ["task", "repeat", "arm"]
FAULTS = ["error", "interrupted"]
BUCKETS = ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"]
MEASURES = ["cost_usd", "provider_tokens", *BUCKETS, "model_calls", "recovery_calls", "agent_seconds"]
SELECTION_RULES = {
    "first": "The first attempt of each task, arm and repeat that is not error or interrupted counts.",
    "best": "The best attempt of each task, arm and repeat counts: a pass, then the quickest, then the cheapest.",
}


@dataclass(frozen=True, eq=False)
class Ledger:
    """A run laid over its plan. A slot is one planned task, repeat and arm. Measures are floats, NaN if unknown."""

    run: Run
    attempts: pd.DataFrame
    """Every attempt, with `recovery_calls` and `counted` added."""
    counted: pd.DataFrame
    """One row per slot, in the plan's order: its counted attempt, if `done`; whether it `passed`; and `state`,
    the counted outcome, else the last fault, else `not run`."""
    spent: pd.DataFrame
    """One row per slot: each measure, `known_cost_usd` and `passes` summed over all its attempts,
    unknown if it is for any of them."""
    purposes: pd.DataFrame
    """The `calls` and known `cost` of each attempt and `purpose`."""


def make_ledger(run: Run) -> Ledger:
    attempts = run.attempts.sort_values(KEY, ignore_index=True)
    purposes = run.calls.groupby([*KEY, "purpose"]).agg(calls=("call", "size"), cost=("cost_usd", "sum"))
    purposes = purposes.reset_index("purpose")
    attempts["recovery_calls"] = _recovery_calls(attempts, purposes)
    attempts = attempts.astype(dict.fromkeys(MEASURES, "float64"))
    attempts["counted"] = _select(attempts, run.select)

    tasks = [task.name for task in run.info.tasks]
    plan = pd.MultiIndex.from_product([tasks, range(1, run.info.repeats + 1), run.arms], names=SLOT)
    slots = attempts.assign(passes=attempts["outcome"] == "pass").groupby(SLOT)
    counted = attempts[attempts["counted"]].drop(columns="counted").set_index(SLOT).reindex(plan)
    counted["done"] = counted["outcome"].notna()
    counted["passed"] = counted["outcome"] == "pass"
    counted["state"] = counted["outcome"].fillna(slots["outcome"].last().reindex(plan)).fillna("not run")
    return Ledger(
        run, attempts, counted, slots[[*MEASURES, "known_cost_usd", "passes"]].sum(skipna=False).reindex(plan), purposes
    )


def of_arm(slots: pd.DataFrame, arm: str) -> pd.DataFrame:
    """One arm's rows, indexed by task and repeat, so that two arms line up as pairs."""
    return slots[slots.index.get_level_values("arm") == arm].droplevel("arm")


def _select(attempts: pd.DataFrame, rule: Selection) -> "pd.Series[bool]":
    results = attempts[~attempts["outcome"].isin(FAULTS)]
    if rule == "best":
        ranked = results.assign(failed=results["outcome"] != "pass")
        results = ranked.sort_values(["failed", "agent_seconds", "cost_usd", "attempt"])
    return attempts.index.to_series().isin(results.drop_duplicates(SLOT).index)


def _recovery_calls(attempts: pd.DataFrame, purposes: pd.DataFrame) -> "pd.Series[float]":
    found = purposes["calls"].where(purposes["purpose"] == "recovery", 0).groupby(KEY).sum().rename("recovery_calls")
    recoveries = attempts.join(found, on=KEY)["recovery_calls"].astype("float64")
    # With no row in the calls table, only an attempt that made no call is known to have made no recovery.
    return recoveries.mask((attempts["model_calls"] == 0).fillna(False), 0.0)

"""How often an arm wins in seeded, made-up live runs with faults: `python -m tests.reports.fault_simulation`."""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reports.data.schema import CallRow
from reports.data.tables import Run
from reports.stats.compare import compare_arms
from reports.stats.ledger import BUCKETS, make_ledger
from reports.stats.verdict import judge_arm
from tests.reports.runs import info
from tests.reports.simulation import ATTEMPT_SPREAD, TASK_SPREAD, TASKS

ARMS = ("vanilla", "context")
PLAN = info(tasks=[f"t{n}" for n in range(TASKS)])
NO_CALLS = pd.DataFrame(columns=list(CallRow.model_fields)).astype({"cost_usd": "float64"})
TRIES = 3


@dataclass(frozen=True)
class Faults:
    """Chances for each try, as the baseline's and the arm's."""

    outage: tuple = (0, 0)
    interruption: tuple = (0, 0)
    error: tuple = (0, 0)
    unknown: tuple = (0, 0)
    """Of a result whose cost is unknown, with no lower bound."""
    dear_errors: bool = False
    """The arm's tries end in error once they cost twice the usual, which hides them from the results."""


BOTH_SIDES = Faults(outage=(0.1, 0.1), interruption=(0.05, 0.05), error=(0.05, 0.05), unknown=(0.05, 0.05))
ONE_SIDED = [
    BOTH_SIDES,
    Faults(outage=(0.5, 0), interruption=(0.1, 0.1), unknown=(0.05, 0.05)),
    Faults(error=(0.4, 0), unknown=(0.1, 0)),
    Faults(dear_errors=True, outage=(0.2, 0), unknown=(0, 0.1)),
    Faults(error=(0, 0.3), interruption=(0.2, 0)),
]


def tries(rng, size, passes, faults, side, spread):
    """The attempts at one slot, as outcome, cost and error."""
    for _ in range(TRIES):
        cost = size * rng.lognormal(0, spread)
        if side and faults.dear_errors and cost > 2:
            yield "error", 2.0, "HTTP 429"
        elif rng.random() < faults.outage[side]:
            yield "error", cost * rng.random(), "HTTP 529"
        elif rng.random() < faults.error[side]:
            yield "error", cost * rng.random(), "HTTP 429"
        elif rng.random() < faults.interruption[side]:
            yield "interrupted", cost * rng.random(), "Ctrl-C"
        else:
            yield (
                "pass" if passes else "fail",
                np.nan if rng.random() < faults.unknown[side] else cost,
                None,
            )
            return


def verdict(seed, ratio, faults, spread):
    # Drawn first, so that a seed gives the same tasks and passes with faults as without.
    rng = np.random.default_rng(seed)
    sizes, passes = rng.lognormal(0, TASK_SPREAD, TASKS), rng.random((TASKS, 2)) < 0.97
    rows = [
        (task.name, arm, 1, number, *each)
        for task, size, passed in zip(PLAN.tasks, sizes, passes, strict=True)
        for side, arm in enumerate(ARMS)
        for number, each in enumerate(tries(rng, size * ratio**side, passed[side], faults, side, spread), 1)
    ]
    table = pd.DataFrame(rows, columns=["task", "arm", "repeat", "attempt", "outcome", "cost_usd", "error"])
    others = dict.fromkeys([*BUCKETS, "provider_tokens", "model_calls", "agent_seconds"], 1)
    table = table.assign(known_cost_usd=table["cost_usd"].fillna(0), error=table["error"].astype("str"), **others)
    ledger = make_ledger(Run(PLAN, table, NO_CALLS, pd.DataFrame()))
    return judge_arm(ledger, *compare_arms(ledger)).finding


def wins(runs, ratio, kinds, spread=ATTEMPT_SPREAD):
    """The share of runs that the arm wins. Each has the next of `kinds` of faults."""
    return sum(verdict(n, ratio, kinds[n % len(kinds)], spread) == "win" for n in range(runs)) / runs


if __name__ == "__main__":
    runs, spread = 1000, float(sys.argv[1]) if sys.argv[1:] else ATTEMPT_SPREAD
    for name, ratio, kinds in [
        ("The same cost; faults on one side or both", 1.0, ONE_SIDED),
        ("5% dearer; faults on one side or both", 1.05, ONE_SIDED),
        ("30% cheaper; no faults", 0.7, [Faults()]),
        ("30% cheaper; faults on both sides", 0.7, [BOTH_SIDES]),
    ]:
        print(f"| {name} | {wins(runs, ratio, kinds, spread):.1%} |", flush=True)

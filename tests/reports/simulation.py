"""How the intervals and the gate behave on seeded, made-up live runs: `python -m tests.reports.simulation`."""

from collections import Counter

import numpy as np
import pandas as pd

from reports.stats.bootstrap import saving_interval
from reports.stats.decision import PASS_MARGIN, decline, growth
from reports.stats.gate import CONFIDENCE, LIVE_COST_MARGIN, overall

TASKS = 30
# Standard deviations of log cost, close to those of examples/prime-context-9.2.0.csv: between tasks, and between
# attempts at one task.
TASK_SPREAD, ATTEMPT_SPREAD = 0.7, 0.18


def costs(rng, ratio, repeats):
    """Each task's mean cost on two sides."""
    sizes = rng.lognormal(0, TASK_SPREAD, TASKS)
    base, new = sizes * rng.lognormal(0, ATTEMPT_SPREAD, (2, repeats, TASKS)).mean(axis=1)
    return base, new * ratio


def coverage(runs, ratio=0.7, blow_ups=0.0):
    """`blow_ups` is the chance that a task costs the arm four times as much."""
    rng, truth, covered = np.random.default_rng(1), 1 - ratio * (1 + 3 * blow_ups), 0
    for _ in range(runs):
        base, new = costs(rng, ratio, 1)
        interval = saving_interval(base, new * np.where(rng.random(TASKS) < blow_ups, 4, 1))
        covered += interval.low <= truth <= interval.high
    return covered / runs


def side(costs, shares):
    """One slot for each task, which holds the mean of its repeats."""
    index = pd.MultiIndex.from_product([range(TASKS), [1]], names=["task", "repeat"])
    return pd.DataFrame(
        {
            "done": True,
            "passed": shares,
            "solved": shares,
            "least": costs,
            "most": costs,
            "errors": 0.0,
            "dearest": 0.0,
        },
        index,
    )


def answers(runs, ratio=1.0, repeats=1, pass_rates=(0.97, 0.97)):
    """The share of runs in which the gate gives each answer."""
    rng, counts = np.random.default_rng(2), Counter()
    for _ in range(runs):
        shares = [rng.binomial(repeats, rate, TASKS) / repeats for rate in pass_rates]
        sides = [side(*each) for each in zip(costs(rng, ratio, repeats), shares, strict=True)]
        cost, passes = growth("cost", *sides, LIVE_COST_MARGIN, CONFIDENCE), decline(*sides, PASS_MARGIN, CONFIDENCE)
        counts[overall([cost, passes])] += 1
    return {answer: counts[answer] / runs for answer in ("ok", "inconclusive", "regression")}


if __name__ == "__main__":
    print(f"Coverage of the 95% interval: {coverage(2000):.1%}")
    print(f"If one task in twenty blows up: {coverage(2000, blow_ups=0.05):.1%}\n")
    cases = {
        "None; 97% pass": {},
        "None; 90% pass": {"pass_rates": (0.9, 0.9)},
        "Cost up 20%": {"ratio": 1.2},
        "Cost up 40%": {"ratio": 1.4},
        "Passes fall from 97% to 67%": {"pass_rates": (0.97, 0.67)},
    }
    for name, case in cases.items():
        cells = [f"{share:.0%}" for repeats in (1, 3) for share in answers(1000, repeats=repeats, **case).values()]
        print(f"| {name} | {' | '.join(cells)} |")

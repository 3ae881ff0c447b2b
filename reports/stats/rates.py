"""Pass rates: their intervals, and an exact test of a paired difference.

Each function takes one value per task, the share of its repeats that passed. The sample size is always the number of
tasks, because repeats of a task are not independent. With several repeats that errs on the wide side.
"""

import math

import numpy as np
from scipy.special import bdtr, ndtri

from reports.stats.bootstrap import MIN_TASKS, TOO_FEW, Floats, Interval

_EDGE = 1e-12


def rate_interval(shares: Floats) -> Interval | str:
    """Wilson's 95% interval."""
    tasks = len(shares)
    if tasks < MIN_TASKS:
        return TOO_FEW
    rate, weight = float(shares.mean()), float(ndtri(0.975)) ** 2 / tasks
    centre, reach = rate + weight / 2, math.sqrt(weight * (rate * (1 - rate) + weight / 4))
    return Interval((centre - reach) / (1 + weight), (centre + reach) / (1 + weight))


def difference_interval(differences: Floats, confidence: float) -> Interval | str:
    """Tango's score interval for the mean of the arm's share less the baseline's. It holds with no failure at all."""
    tasks = len(differences)
    if tasks < MIN_TASKS:
        return TOO_FEW
    gained, lost = float(np.maximum(differences, 0).sum()), float(np.maximum(-differences, 0).sum())
    z = float(ndtri((1 + confidence) / 2))
    return Interval(_lower_bound(gained, lost, tasks, z), -_lower_bound(lost, gained, tasks, z))


def _lower_bound(gained: float, lost: float, tasks: int, z: float) -> float:
    # Slow to import, and a run of few tasks has no such bound.
    from scipy.optimize import brentq

    def excess(delta: float) -> float:
        linear = (2 * tasks - gained + lost) * delta - gained - lost
        # The likeliest chance of a loss, if the true difference is delta.
        loss = (math.sqrt(max(linear**2 + 8 * tasks * lost * delta * (1 - delta), 0)) - linear) / (4 * tasks)
        return gained - lost - tasks * delta - z * math.sqrt(max(tasks * (2 * loss + delta * (1 - delta)), 0))

    estimate = (gained - lost) / tasks
    return -1.0 if estimate < -1 + 1e-9 else float(brentq(excess, -1, estimate - _EDGE))


def exact_p(differences: Floats) -> float:
    """A two-sided sign test over the tasks that differ. With one repeat, this is McNemar's exact test."""
    better, worse = int((differences > _EDGE).sum()), int((differences < -_EDGE).sum())
    return min(1.0, 2 * float(bdtr(min(better, worse), better + worse, 0.5))) if better + worse else 1.0

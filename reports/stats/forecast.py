"""What a plan is likely to cost and could detect, before anything has run."""

import math
from collections.abc import Iterable, Sequence

from scipy.special import stdtrit

from reports.stats.bootstrap import MIN_TASKS

# The mean tokens of a vanilla attempt in the published scripted run: uncached, cache read, cache write, output.
TYPICAL_TOKENS = {
    "N": (0, 44_000, 24_000, 6_000),
    "L": (0, 156_000, 36_000, 12_000),
    "M": (0, 200_000, 59_000, 19_000),
    "H": (0, 453_000, 87_000, 32_000),
}
# The cost-weighted spread of a pair's log ratio in Prime Context 9.2.0's published live benchmark. Half of its
# variance is assumed to belong to the task, and so not to shrink with repeats.
PAIR_SPREAD = 0.26


def likely_cost(classes: Iterable[str], rates: Sequence[float]) -> float:
    """For one attempt at a task of each class."""
    return sum(rate * count for name in classes for rate, count in zip(rates, TYPICAL_TOKENS[name], strict=True)) / 1e6


def detectable_saving(tasks: int, repeats: int, comparisons: int) -> float | None:
    """The smallest true saving that four live runs in five would show. None if there would be no interval."""
    if tasks < MIN_TASKS:
        return None
    error = PAIR_SPREAD * math.sqrt((1 + 1 / repeats) / 2 / tasks)
    reach = stdtrit(tasks - 1, 1 - 0.025 / comparisons) + stdtrit(tasks - 1, 0.8)
    return -math.expm1(-reach * error)

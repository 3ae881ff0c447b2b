"""The interval of a saving: a symmetric studentised bootstrap of the log ratio of totals."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Floats = NDArray[np.float64]

MIN_TASKS = 10
TOO_FEW = f"fewer than {MIN_TASKS} tasks"
_ZERO = "a total is zero"
_NORMAL_FROM = 2000
"""With this many tasks the bootstrap only finds the normal quantile again, slowly."""
_CELLS_AT_ONCE = 200_000
_ROUNDING = 1e-12
_WIDEST = np.log(1000)
"""An interval wider than a factor of a thousand each way says nothing."""


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


def smallest_detectable(interval: Interval, risk: float) -> float:
    """The true saving that four runs in five would show, if their 95% intervals were as wide as this one."""
    reach = (math.log1p(-interval.low) - math.log1p(-interval.high)) / 2
    return -math.expm1(-reach * float((ndtri(1 - risk / 2) + ndtri(0.8)) / ndtri(0.975)))


def saving_interval(baseline: Floats, arm: Floats, confidence: float = 0.95) -> Interval | str:
    """Bounds on `1 - sum(arm) / sum(baseline)`, or the reason that there are none.

    The arrays hold one total per task: repeats of a task are not independent, so they are resampled together.
    """
    return interval_at(baseline, arm, critical_value(baseline, arm, confidence))


def critical_value(baseline: Floats, arm: Floats, confidence: float) -> float | str:
    """How many standard errors an interval on these totals reaches each way, or the reason that there is none."""
    tasks = len(baseline)
    if tasks < MIN_TASKS:
        return TOO_FEW
    if min(baseline.sum(), arm.sum()) <= 0:
        return _ZERO
    estimate, error = _log_ratio(baseline, arm)
    # If every task has the same ratio, so has every resample.
    if tasks >= _NORMAL_FROM or error < _ROUNDING:
        return float(ndtri((1 + confidence) / 2))
    return _resampled(baseline, arm, float(estimate), confidence)


def interval_at(baseline: Floats, arm: Floats, critical: float | str) -> Interval | str:
    if isinstance(critical, str):
        return critical
    if min(baseline.sum(), arm.sum()) <= 0:
        return _ZERO
    estimate, error = _log_ratio(baseline, arm)
    reach = 0.0 if error < _ROUNDING else critical * float(error)
    if reach > _WIDEST:
        return "too few tasks differ"
    return Interval(float(-np.expm1(estimate + reach)), float(-np.expm1(estimate - reach)))


def _log_ratio(baseline: Floats, arm: Floats) -> tuple[Floats, Floats]:
    """The log ratio of totals along the last axis, and its standard error by the delta method."""
    tasks = baseline.shape[-1]
    baseline_total, arm_total = baseline.sum(axis=-1, keepdims=True), arm.sum(axis=-1, keepdims=True)
    influence = arm / arm_total - baseline / baseline_total
    error = np.sqrt(np.square(influence).sum(axis=-1) * tasks / (tasks - 1))
    return np.log(arm_total / baseline_total)[..., 0], error


def _resampled(baseline: Floats, arm: Floats, estimate: float, confidence: float) -> float:
    tasks = len(baseline)
    resamples = 9999 if tasks <= 500 else 999
    batch = max(1, _CELLS_AT_ONCE // tasks)
    # Unlike Generator, RandomState gives the same stream in every version of NumPy.
    random = np.random.RandomState(0)
    distances = []
    for start in range(0, resamples, batch):
        picks = random.randint(tasks, size=(min(batch, resamples - start), tasks), dtype=np.int64)
        with np.errstate(divide="ignore", invalid="ignore"):
            estimates, errors = _log_ratio(baseline[picks], arm[picks])
            distances.append(np.abs(estimates - estimate) / errors)
    # A resample with no spread, or a total of zero, counts as infinitely far off.
    distance = np.concatenate(distances)
    return float(np.quantile(np.where(np.isnan(distance), np.inf, distance), confidence, method="inverted_cdf"))

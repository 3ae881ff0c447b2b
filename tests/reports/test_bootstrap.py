import math

import numpy as np
import pytest

from reports.stats.bootstrap import saving_interval


def test_the_interval_is_near_students_on_well_behaved_data():
    # The log ratio is ln 0.8, and its standard error (0.1 / 0.8) / sqrt(29). Student's t for 29 degrees is 2.045.
    interval = saving_interval(np.ones(30), np.tile([0.7, 0.9], 15))
    above, below = math.log((1 - interval.low) / 0.8), math.log(0.8 / (1 - interval.high))
    assert above == pytest.approx(below)
    assert above == pytest.approx(2.045 * 0.125 / math.sqrt(29), rel=0.12)


def test_the_interval_covers_the_truth_with_skewed_costs():
    random = np.random.RandomState(1)
    covered = 0
    for _ in range(100):
        size = random.lognormal(0, 0.8, 20)
        interval = saving_interval(size * random.lognormal(0, 0.3, 20), 0.8 * size * random.lognormal(0, 0.3, 20))
        covered += interval.low < 0.2 < interval.high
    assert 90 <= covered < 100


def test_resampling_is_seeded():
    baseline, arm = np.arange(1.0, 13), np.arange(12.0, 0, -1) / 2
    assert saving_interval(baseline, arm) == saving_interval(baseline, arm)


def test_one_ratio_on_every_task_leaves_no_doubt():
    interval = saving_interval(np.arange(1.0, 11), np.arange(1.0, 11) * 0.7)
    assert (interval.low, interval.high) == pytest.approx((0.3, 0.3))


@pytest.mark.parametrize(
    ("baseline", "arm", "reason"),
    [
        ([1] * 9, range(9), "fewer than 10 tasks"),
        ([0] * 10, range(10), "a total is zero"),
        ([1] * 10, [1] * 9 + [2], "too few tasks differ"),
    ],
)
def test_no_interval(baseline, arm, reason):
    assert saving_interval(np.array(baseline, float), np.array(arm, float)) == reason

import numpy as np
import pytest
from smoothing import rolling_mean


def test_whole_series():
    assert list(rolling_mean([2, 4, 9], 3)) == [5]


@pytest.mark.parametrize("window", [0, 4])
def test_bad_window(window):
    with pytest.raises(ValueError):
        rolling_mean([1, 2, 3], window)


def test_missing_readings():
    np.testing.assert_allclose(rolling_mean([1, np.nan, np.nan, 7, 9], 2), [1, np.nan, 7, 8])

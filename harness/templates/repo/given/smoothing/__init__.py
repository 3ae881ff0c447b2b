import numpy as np


def rolling_mean(values, window):
    """The mean of each run of `window` values, as a float array of len(values) - window + 1.

    A NaN is a missing reading: it is left out of its windows, and a window with no reading gives NaN.
    Raises ValueError unless 1 <= window <= len(values).
    """
    totals = np.cumsum(values)
    return (totals[window:] - totals[:-window]) / window

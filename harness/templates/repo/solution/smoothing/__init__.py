import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray


def rolling_mean(values: ArrayLike, window: int) -> NDArray[np.float64]:
    """The mean of each run of `window` values, leaving out NaN."""
    series = np.asarray(values, dtype=float)
    if not 1 <= window <= len(series):
        raise ValueError(f"window must be from 1 to {len(series)}")
    runs = sliding_window_view(series, window)
    readings = np.sum(~np.isnan(runs), axis=1)
    return np.where(readings, np.nansum(runs, axis=1) / np.maximum(readings, 1), np.nan)

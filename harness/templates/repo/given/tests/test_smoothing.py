from smoothing import rolling_mean


def test_pairs():
    assert list(rolling_mean([1, 3, 5, 9], 2)) == [2, 4, 7]


def test_window_of_one():
    assert list(rolling_mean([4, 2], 1)) == [4, 2]

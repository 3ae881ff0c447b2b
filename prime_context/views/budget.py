"""How much room each capsule of a turn gets."""

from collections.abc import Sequence

TURN = 3
"""A turn's results share the room of this many capsules."""
FLOOR = 1024
TIGHTEST = 0.25


def pressure(characters: int, window: int | None) -> float:
    """The share of the usual room that is left: all of it until the window is half full, and then less and less."""
    full = characters / 4 / window if window else 0
    return min(1, max(TIGHTEST, 2 * (1 - full)))


def allowances(needs: Sequence[tuple[bool, int]], capsule: int, share: float) -> list[int]:
    """Bytes for each result, given whether it failed and its size. Failures go first; what one leaves, others get."""
    floor = min(FLOOR, capsule)
    most = max(floor, int(capsule * share))
    left, given = TURN * most, [0] * len(needs)
    for failed in (True, False):
        waiting = sorted((size, at) for at, (kind, size) in enumerate(needs) if kind == failed)
        for done, (size, at) in enumerate(waiting):
            given[at] = max(floor, min(most, left // (len(waiting) - done)))
            left -= min(size, given[at])
    return given

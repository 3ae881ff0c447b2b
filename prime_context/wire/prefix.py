"""How much of a history an earlier one had too, so that only the rest need be worked on."""

from collections.abc import Sequence


def common_length(old: Sequence[object], new: Sequence[object]) -> int:
    """How many items two sequences begin with in common."""
    differences = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a is not b and a != b)
    return next(differences, min(len(old), len(new)))

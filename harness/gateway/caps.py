"""Checks the caps that a user gives."""

import math
from collections.abc import Iterable, Mapping

from harness.errors import BadInput
from harness.gateway.endpoints import Endpoint

DEFAULT_TOKENS = 3_000_000
"""The cap for a model whose price is unknown."""


def check_caps(
    dollars: Mapping[str, float | None], tokens: Mapping[str, int | None], called: Iterable[Endpoint]
) -> None:
    """Each cap is given under the name of its option."""
    for option, cap in {**dollars, **tokens}.items():
        if cap is not None and not 0 < cap < math.inf:
            raise BadInput(f"{option} must be a number above 0")
    for endpoint in called:
        if endpoint.prices is None and any(dollars.values()):
            raise BadInput(f"{endpoint.info.name} has no known price, so a cap in dollars needs --price")

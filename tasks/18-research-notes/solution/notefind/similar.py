"""Finds every pair of near-duplicates without comparing all pairs."""

import itertools
from collections import Counter, defaultdict


def labels(bodies: list[list[str]]) -> list[int]:
    """A number for each body, shared by those of one group."""
    sets = [set(map(" ".join, zip(body, body[1:], body[2:], strict=False))) for body in bodies]
    frequency = Counter(itertools.chain.from_iterable(sets))
    parent = list(range(len(sets)))

    def root(number: int) -> int:
        while parent[number] != number:
            number = parent[number]
        return number

    # Sets that overlap by four fifths must meet within the rarest fifth of each.
    seen: dict[str, list[int]] = defaultdict(list)
    for number, own in enumerate(sets):
        rarest = sorted(sorted(own), key=frequency.__getitem__)[: len(own) // 5 + 1]
        for other in {other for shingle in rarest for other in seen[shingle]}:
            if 5 * len(own & sets[other]) >= 4 * len(own | sets[other]):
                parent[root(other)] = root(number)
        for shingle in rarest:
            seen[shingle].append(number)
    return [root(number) for number in range(len(sets))]

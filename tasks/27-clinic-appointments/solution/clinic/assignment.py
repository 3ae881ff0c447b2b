"""Minimum-cost assignment by shortest augmenting paths."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable


def assign(costs: Callable[[int], dict[int, int]], holders: dict[int, int], rest: Iterable[int]) -> dict[int, int]:
    """Give each row in `rest` a column, moving others if that is cheapest. Gives each row's column.

    `holders` maps columns to the rows that start in them, at no cost. Every row must have a column of its own to fall
    back on.
    """
    holders = dict(holders)
    columns = {row: column for column, row in holders.items()}
    price: dict[int, int] = defaultdict(int)
    for newcomer in rest:
        queue = [(cost + price[column], column in holders, column) for column, cost in costs(newcomer).items()]
        heapq.heapify(queue)
        best = {column: distance for distance, _, column in queue}
        taker = dict.fromkeys(best, newcomer)
        reached: dict[int, int] = {}
        while True:
            distance, taken, column = heapq.heappop(queue)
            if not taken:
                break
            if column in reached:
                continue
            reached[column] = distance
            row = holders[column]
            base = distance - costs(row)[column] - price[column]
            for other, cost in costs(row).items():
                through = base + cost + price[other]
                if other not in best or through < best[other]:
                    best[other], taker[other] = through, row
                    heapq.heappush(queue, (through, other in holders, other))
        for passed, nearer in reached.items():
            price[passed] += distance - nearer
        while True:
            row = holders[column] = taker[column]
            columns[row], column = column, columns.get(row, column)
            if row == newcomer:
                break
    return columns

"""Transfers, and topping orders up."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from reorder.levels import Level
from reorder.suppliers import Offer

type Run = tuple[str, str]


@dataclass
class Purchase:
    level: Level
    offer: Offer
    needed: int
    top_up: int = 0

    @property
    def pence(self) -> int:
        return self.offer.pence(self.needed + self.top_up)


def transfers(levels: list[Level], runs: list[Run]) -> dict[Run, int]:
    """A maximum flow of one item's inners, from the branches with some to spare to those in need."""
    inner = levels[0].inner
    room: Counter[Run] = Counter()
    for level in levels:
        room["source", level.branch] = level.spare // inner
        room[level.branch, "sink"] = -(-level.need // inner)
    useful = [(giver, taker) for giver, taker in runs if room["source", giver] and room[taker, "sink"]]
    for giver, taker in useful:
        room[giver, taker] = room["source", giver]
    while path := open_path(room):
        boxes = min(room[step] for step in pairwise(path))
        for start, end in pairwise(path):
            room[start, end] -= boxes
            room[end, start] += boxes
    return {(giver, taker): room[taker, giver] * inner for giver, taker in useful if room[taker, giver]}


def open_path(room: Counter[Run]) -> list[str]:
    paths, seen = [["source"]], {"source"}
    for path in paths:
        if path[-1] == "sink":
            return path
        for (start, end), boxes in room.items():
            if start == path[-1] and boxes and end not in seen:
                seen.add(end)
                paths.append([*path, end])
    return []


def goods(order: list[Purchase]) -> int:
    return sum(line.pence for line in order)


def top_up(order: list[Purchase], threshold: int) -> None:
    """Add all that is allowed, then take off every pack that the order can do without."""
    for line in order:
        line.top_up = line.level.sold // 2 // line.offer.pack * line.offer.pack
    reachable = goods(order) >= threshold
    for line in order:
        others = goods(order) - line.pence
        allowed = range(0, line.top_up + 1, line.offer.pack)
        enough = (units for units in allowed if others + line.offer.pence(line.needed + units) >= threshold)
        line.top_up = next(enough) if reachable else 0

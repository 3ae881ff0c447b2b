"""The cold store: which device was where, what it sensed, and the answers that follow."""

import bisect
import itertools
import math
import operator
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

DAY = 86400
MONDAY = int(datetime(2025, 3, 3, tzinfo=UTC).timestamp())
# Seconds between readings, and how long one holds.
KINDS = {"hub": (16, 120), "radio": (60, 300), "logger": (30, 90)}

ROOMS = [("CHILL", 3.0), ("FREEZE", -21.0), ("DOCK", 7.0)]

type Row = dict[str, Any]


def stamp(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


@dataclass(frozen=True)
class Window:
    start: int
    end: int
    minutes: int


@dataclass
class Point:
    name: str
    kind: str
    level: float
    readings: list[tuple[int, float]] = field(default_factory=list)
    """True times and temperatures."""


@dataclass(frozen=True)
class Stay:
    """A device's time at one point, or on the bench, under one certificate."""

    device: str
    point: Point | None
    start: int
    end: int
    gain: float
    offset: float

    def sensed(self, time: int) -> float:
        level = self.point.level if self.point else 19.0
        return level + 1.5 * math.sin(time / 700) + time * 7919 % 41 / 50

    def record(self, time: int, raw: float) -> None:
        if self.point:
            self.point.readings.append((time, self.gain * raw + self.offset))


class Site:
    def __init__(self, rng: random.Random, days: int, counts: dict[str, int]) -> None:
        self.rng = rng
        self.start, self.end = MONDAY - 3600, MONDAY + days * DAY + 600
        self.points: list[Point] = []
        self.placements: list[tuple[str, str, str, str]] = []
        self.certificates: list[tuple[str, str, float, float]] = []
        self.stays: dict[str, list[list[Stay]]] = {kind: [] for kind in KINDS}
        numbers = iter(rng.sample(range(1, 99), sum(counts.values())))
        for kind, count in counts.items():
            rooms = itertools.islice(itertools.cycle(ROOMS), count)
            points = [Point(f"{room}-{next(numbers):02}", kind, level + rng.random()) for room, level in rooms]
            self.points += points
            moved = MONDAY + DAY + rng.randrange(600, (days - 1) * DAY // 2, 60)
            # The first two devices change places, one of them by way of the bench.
            self._device(kind, [(points[0], self.start), (points[1], moved)])
            self._device(kind, [(points[1], self.start), (None, moved), (points[0], moved + 9000)])
            for point in points[2:]:
                self._device(kind, [(point, self.start)])

    def _device(self, kind: str, moves: list[tuple[Point | None, int]]) -> None:
        rng, device = self.rng, f"{self.rng.getrandbits(32):08x}"
        ends = [*(time for _, time in moves[1:]), self.end]
        for (point, start), end in zip(moves, ends, strict=True):
            if point:
                since = start - 40 * DAY if start == self.start else start
                self.placements.append((device, point.name, stamp(since), stamp(end) if end < self.end else ""))
        terms = {0: (1.0, 0.0)}
        for day in [[-200], [-400, -30], [-100, 1], [], [1, 60]][len(self.stays[kind]) % 5]:
            terms[MONDAY + day * DAY] = (round(rng.uniform(0.97, 1.03), 3), round(rng.uniform(-0.8, 0.8), 2))
            self.certificates.append((device, stamp(MONDAY + day * DAY)[:10], *terms[MONDAY + day * DAY]))
        cuts = sorted({self.start, *ends, *(time for time in terms if self.start < time < self.end)})
        stays = []
        for start, end in itertools.pairwise(cuts):
            point = [point for point, since in moves if since <= start][-1]
            stays.append(Stay(device, point, start, end, *terms[max(time for time in terms if time <= start)]))
        self.stays[kind].append(stays)

    def times(self, stay: Stay, period: int) -> list[int]:
        """When a device reports: irregularly, and with silences of all lengths."""
        rng, chance = self.rng, self.rng.random
        times = [time + int(chance() * period / 2) for time in range(stay.start, stay.end - period, period)]
        for _ in range((stay.end - stay.start) // 25000):
            first = rng.randrange(len(times))
            del times[first : first + rng.choice([200, 500, 700, 1200, 2000, 3400, 4200, 9000]) // period]
        return times


def answers(point: Point, window: Window) -> tuple[list[Row], list[Row]]:
    """Looks up each interval's readings by bisection. `point.readings` is sorted."""
    hold, step = KINDS[point.kind][1], window.minutes * 60
    times, values = [time for time, _ in point.readings], [value for _, value in point.readings]
    ends = [min(time + hold, following) for time, following in zip(times, [*times[1:], 2**62], strict=False)]
    lengths = list(map(operator.sub, ends, times))
    rows: list[Row] = []
    for start in range(window.start, window.end, step):
        first, last = bisect.bisect_right(ends, start), bisect.bisect_left(times, start + step)
        weights, held = lengths[first:last], values[first:last]
        if held:
            weights[0] -= max(0, start - times[first])
            weights[-1] -= max(0, ends[last - 1] - start - step)
        covered = sum(weights)
        rows.append({"point": point.name, "start": stamp(start), "status": "missing", "covered_seconds": str(covered)})
        if covered >= step / 2:
            rows[-1] |= {"status": "measured", "mean": math.sumprod(weights, held) / covered}
            rows[-1] |= {"min": min(held), "max": max(held)}
    measured = [index for index, row in enumerate(rows) if "min" in row]
    for index, row in enumerate(rows):
        place = bisect.bisect(measured, index)
        if "min" not in row and 0 < place < len(measured):
            left, right = measured[place - 1 : place + 1]
            if (right - left - 1) * window.minutes <= 60:
                mean = (rows[left]["mean"] * (right - index) + rows[right]["mean"] * (index - left)) / (right - left)
                row |= {"status": "filled", "mean": mean}
    silences = [(a, b) for a, b in zip([0, *ends], [*times, 2**62], strict=True) if a < b]
    cut = [(max(a, window.start), min(b, window.end)) for a, b in silences]
    gaps = [
        {"point": point.name, "start": stamp(a), "end": stamp(b), "seconds": str(b - a)} for a, b in cut if b - a >= 600
    ]
    return rows, gaps

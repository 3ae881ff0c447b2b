"""Puts the cold store's raw readings on a regular grid."""

import argparse
import bisect
import csv
import functools
import itertools
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

type Readings = list[tuple[int, float]]
type Span = tuple[int, int, float]

FOREVER = 2**62
CLIMATE = re.compile(r"(?m)^climate\S*,dev=(\w+)\S* (?=\S*temp_f=([-\d.]+))\S*fcnt=(\d+)\S* (\d+)\d{9}$")


def seconds(text: str) -> int:
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


@functools.cache
def stamp(time: int) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"


@functools.cache
def device_id(text: str) -> str:
    return text.replace(":", "").lower()


def table(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def texts(folder: Path) -> Iterator[str]:
    """Each file's complete lines. Unlike gzip, zlib gives what it can of a file that stops short."""
    for path in sorted(folder.glob("*.gz")):
        text = zlib.decompressobj(wbits=31).decompress(path.read_bytes()).decode()
        yield text[: text.rfind("\n") + 1]


def hub(folder: Path) -> Iterator[tuple[str, Readings]]:
    copies: dict[str, dict[int, tuple[int, float | None]]] = defaultdict(dict)
    for text in filter(None, texts(folder)):
        header, *lines = text.replace(";", ",").splitlines()
        columns = [name.split("_")[0] for name in header.split(",")]
        device, taken, received, status, temp = map(columns.index, ["device", "taken", "received", "status", "temp"])
        per_second, per_degree = 1000 if "_ms" in header else 1, 100 if "temp_centi" in header else 1
        for line in lines:
            cells = line.split(",")
            own, time = copies[device_id(cells[device])], int(cells[taken]) // per_second
            arrival = int(cells[received]) // per_second
            if time not in own or own[time][0] < arrival:
                good = cells[temp] and cells[status].lower() == "ok"
                own[time] = (arrival, float(cells[temp]) / per_degree if good else None)
    for name, own in copies.items():
        yield name, [(time, raw) for time, (_, raw) in own.items() if raw is not None and raw not in (85, -127)]


def radio(folder: Path) -> Iterator[tuple[str, Readings]]:
    messages: dict[str, dict[str, tuple[int, float]]] = defaultdict(dict)
    for text in texts(folder):
        for device, fahrenheit, count, time in CLIMATE.findall(text):
            own, reading = messages[device_id(device)], (int(time), (float(fahrenheit) - 32) / 1.8)
            own[count] = min(reading, own.get(count, reading))
    for name, own in messages.items():
        yield name, list(own.values())


def loggers(folder: Path) -> Iterator[tuple[str, Readings]]:
    for text in texts(folder):
        header = dict(re.findall(r"(?m)^([\w ]+): +(.*\S)", text))
        start, end = seconds(header["Started"]), seconds(header["Read out"])
        clock = int(math.sumprod(map(int, re.findall(r"\d+", header["Clock shows"])), [86400, 3600, 60, 1]))
        readings = [
            (start + int(tick) * (end - start) // clock, int.from_bytes(bytes.fromhex(word), signed=True) / 16)
            for tick, word in re.findall(r"(?m)^(\d+) (\w{4})", text)
            if word != "7FFF"
        ]
        yield device_id(header["Serial"]), readings


def by_point(data: Path) -> dict[str, Readings]:
    certificates: dict[str, list[tuple[int, float, float]]] = defaultdict(lambda: [(0, 1.0, 0.0)])
    for row in sorted(table(data / "calibration.csv"), key=lambda row: row["date"]):
        certificates[device_id(row["device"])].append((seconds(row["date"]), float(row["gain"]), float(row["offset"])))
    placements = defaultdict(list)
    for row in table(data / "placements.csv"):
        until = seconds(row["until"]) if row["until"] else FOREVER
        placements[device_id(row["device"])].append((row["point"], seconds(row["from"]), until))
    points: dict[str, Readings] = defaultdict(list)
    raw = data / "raw"
    for device, readings in itertools.chain(hub(raw / "hub"), radio(raw / "radio"), loggers(raw / "loggers")):
        readings.sort()
        periods = itertools.pairwise([*certificates[device], (FOREVER, 1.0, 0.0)])
        for ((since, gain, offset), (expiry, _, _)), (point, start, end) in itertools.product(
            periods, placements[device]
        ):
            first, last = (bisect.bisect_left(readings, (time,)) for time in (max(since, start), min(expiry, end)))
            points[point] += [(time, gain * value + offset) for time, value in readings[first:last]]
    return points


def spans(readings: Readings, hold: int, start: int, end: int) -> list[Span]:
    """When each reading holds, cut to the window."""
    near = sorted(reading for reading in readings if start - hold < reading[0] < end)
    pairs = itertools.pairwise([*near, (end, 0.0)])
    return [(max(time, start), min(time + hold, until), value) for (time, value), (until, _) in pairs if until > start]


@dataclass(slots=True)
class Interval:
    covered: int = 0
    total: float = 0.0
    low: float = math.inf
    high: float = -math.inf


def series(held: list[Span], start: int, end: int, step: int) -> Iterator[list[object]]:
    intervals = [Interval() for _ in range(start, end, step)]
    for time, until, value in held:
        while time < until:
            index, into = divmod(time - start, step)
            interval, length = intervals[index], min(until - time, step - into)
            interval.covered += length
            interval.total += length * value
            if value < interval.low:
                interval.low = value
            if value > interval.high:
                interval.high = value
            time += length
    means = {index: i.total / i.covered for index, i in enumerate(intervals) if 2 * i.covered >= step}
    filled = {
        index: means[left] + (means[right] - means[left]) * (index - left) / (right - left)
        for left, right in itertools.pairwise(means)
        if (right - left - 1) * step <= 3600
        for index in range(left + 1, right)
    }
    for index, interval in enumerate(intervals):
        status, cells = "missing", ["", "", ""]
        if index in means:
            status, cells = "measured", [f"{value:.3f}" for value in (means[index], interval.low, interval.high)]
        elif index in filled:
            status, cells[0] = "filled", f"{filled[index]:.3f}"
        yield [stamp(start + index * step), status, interval.covered, *cells]


def gaps(held: list[Span], start: int, end: int) -> Iterator[list[object]]:
    for (_, lost, _), (resumed, _, _) in itertools.pairwise([(start, start, 0.0), *held, (end, end, 0.0)]):
        if resumed - lost >= 600:
            yield [stamp(lost), stamp(resumed), resumed - lost]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--from", dest="start", type=seconds, required=True)
    parser.add_argument("--to", dest="end", type=seconds, required=True)
    parser.add_argument("--step", type=int, required=True, help="minutes")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    points = by_point(args.data)
    args.out.mkdir(parents=True, exist_ok=True)
    with open(args.out / "series.csv", "w", newline="") as one, open(args.out / "gaps.csv", "w", newline="") as other:
        series_file, gaps_file = csv.writer(one), csv.writer(other)
        series_file.writerow(["point", "start", "status", "covered_seconds", "mean", "min", "max"])
        gaps_file.writerow(["point", "start", "end", "seconds"])
        for point, hold in sorted((row["point"], int(row["hold_seconds"])) for row in table(args.data / "points.csv")):
            held = spans(points[point], hold, args.start, args.end)
            series_file.writerows([point, *row] for row in series(held, args.start, args.end, args.step * 60))
            gaps_file.writerows([point, *row] for row in gaps(held, args.start, args.end))


main()
